// What the kernels of a product share: out[m, n] is the sum of a[m, k] * b[k, n] over k, for each of
// outers x inners pairs of matrices. An operand's strides are named after these axes, as in a_m.
//
// A deep product is cut into parts along k, each part_depth long. Then out has the parts' totals,
// out_k apart, and parts.cl adds them up.
typedef JOIN(total_t, 4) total4;

typedef struct {
  int outer, inner, part;
  // The first row and column of a tile, and the range of k.
  int top, left, start, end;
} Place;

#define MATRIX(name, place) \
  (name##_at + (place).outer * name##_outer + (place).inner * name##_inner)

// The part and the pair of matrices that have this number.
INLINE Place place_of(uint number, PARAMETERS) {
  Place place;
  place.part = take_digit(&number, parts);
  place.inner = take_digit(&number, inners);
  place.outer = number;
  place.top = place.left = 0;
  place.start = place.part * part_depth;
  place.end = place.start + min(part_depth, k - place.start);
  return place;
}

// This group's tile. Groups go down bands of eight tiles, so those that run together share operands.
INLINE Place tile_of(int rows, int columns, PARAMETERS) {
  const uint down = OVER((uint)m, rows), across = OVER((uint)n, columns);
  uint number = get_group_id(0), tile = take_digit(&number, down * across);
  uint inside = take_digit(&tile, 8 * across);
  Place place = place_of(number, ARGUMENTS);
  place.top = (8 * tile + take_digit(&inside, min(8u, down - 8 * tile))) * rows;
  place.left = inside * columns;
  return place;
}

#if FINISHES
// The user's expression counts the rows of all matrices in one.
INLINE result_t finish(total_t total, Place place, int row, int column, uint *faults, PARAMETERS) {
  const int before = (place.outer * inners + place.inner) * (TRANSPOSED ? n : m);
  return term_at(OPERAND_NAMES, before + (TRANSPOSED ? column : row), TRANSPOSED ? row : column, total, faults);
}
#define FINISH(total, column) finish(total, place, row, column, faults, ARGUMENTS)
#else
#define FINISH(total, column) ((result_t)(total))
#define REPORT(faults)
#endif
#define ELEMENT (MATRIX(out, place) + place.part * out_k + row * out_m + column * out_n)

INLINE void put(total_t total, Place place, int row, int column, uint *faults, PARAMETERS) {
  if (row < m && column < n) STORE(ELEMENT, FINISH(total, column));
}

// Four neighbours in a row, from a column that is a multiple of four.
INLINE void put4(total4 totals, Place place, int row, int column, uint *faults, PARAMETERS) {
#if OUT_RUN == 4
  if (row >= m || column >= n) return;
  STORE4(ELEMENT, ((JOIN(result_t, 4))(
    FINISH(totals.x, column), FINISH(totals.y, column + 1),
    FINISH(totals.z, column + 2), FINISH(totals.w, column + 3))));
#else
  const total_t each[] = {totals.x, totals.y, totals.z, totals.w};
  UNROLLED(i, 4) put(each[i], place, row, column + i, faults, ARGUMENTS);
#endif
}
