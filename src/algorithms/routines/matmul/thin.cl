// For products with few rows or columns, which take as long as reading the large operand, and for many
// tiny ones. LANES work-items share COLUMNS sums of one row. Each has RUN loads of each operand under way.
// A load takes STEP elements along k, or with WHOLE_ROWS, all columns of b.
#define SLOTS (GROUP / LANES)
#define STRIDE (LANES * STEP)

INLINE void add_step(total_t *totals, long from_a, long from_b, const long *columns, PARAMETERS) {
#if WHOLE_ROWS
  const total4 row = LOAD4_B(from_b + columns[0]);
  const total_t factor = LOAD_A(from_a), each[] = {row.x, row.y, row.z, row.w};
  UNROLLED(j, 4) totals[j] += factor * each[j];
#elif STEP == 4
  const total4 x = LOAD4_A(from_a);
  UNROLLED(j, COLUMNS) {
    const total4 y = LOAD4_B(from_b + columns[j]);
    totals[j] += x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
  }
#else
  UNROLLED(j, COLUMNS) totals[j] += LOAD_A(from_a) * LOAD_B(from_b + columns[j]);
#endif
}

KERNEL multiply(PARAMETERS) {
  uint faults = 0;
  // Neighbouring work-items read neighbouring elements of the large operand, which is DEEP or not.
  const int lane = DEEP ? ME % LANES : ME / SLOTS, slot = DEEP ? ME / LANES : ME % SLOTS;
  uint number = get_group_id(0) * SLOTS + slot;
  const int left = take_digit(&number, OVER((uint)n, COLUMNS)) * COLUMNS;
  const int row = take_digit(&number, m);
  const Place place = place_of(number, ARGUMENTS);
  const bool wanted = place.outer < outers;

  total_t totals[RUN][COLUMNS];
  UNROLLED(i, RUN) UNROLLED(j, COLUMNS) totals[i][j] = 0;
  if (wanted) {
    const long start = (long)place.start + lane * STEP;
    long from_a = MATRIX(a, place) + row * a_m + start * a_k, from_b = MATRIX(b, place) + start * b_k;
    long columns[COLUMNS];
    UNROLLED(j, COLUMNS) columns[j] = min(left + j, n - 1) * b_n;
#define ADD_STEP(i) \
  add_step(totals[i], from_a + i * STRIDE * a_k, from_b + i * STRIDE * b_k, columns, ARGUMENTS)
    int rest = place.end - start;
    for (; rest > (RUN - 1) * STRIDE; rest -= RUN * STRIDE) {
      UNROLLED(i, RUN) ADD_STEP(i);
      from_a += RUN * STRIDE * a_k;
      from_b += RUN * STRIDE * b_k;
    }
    UNROLLED(i, RUN - 1) if (rest > i * STRIDE) ADD_STEP(i);
  }
  total_t sums[COLUMNS];
  UNROLLED(j, COLUMNS) {
    sums[j] = totals[0][j];
    UNROLLED(i, RUN - 1) sums[j] += totals[i + 1][j];
  }

#if LANES > 1
  // Up to 16 lanes gather the sums of all, and then the first gathers theirs.
  local total_t shares[COLUMNS][GROUP];
  const int apart = DEEP ? 1 : SLOTS;
  UNROLLED(j, COLUMNS) shares[j][ME] = sums[j];
  barrier(CLK_LOCAL_MEM_FENCE);
#if LANES > 16
  if (lane < 16) UNROLLED(j, COLUMNS) {
    UNROLLED(i, LANES / 16 - 1) sums[j] += shares[j][ME + 16 * (i + 1) * apart];
    shares[j][ME] = sums[j];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  if (lane > 0) return;
  UNROLLED(j, COLUMNS) UNROLLED(i, (LANES < 16 ? LANES : 16) - 1) sums[j] += shares[j][ME + (i + 1) * apart];
#endif
  if (wanted) UNROLLED(j, COLUMNS) put(sums[j], place, row, left + j, &faults, ARGUMENTS);
  REPORT(faults);
}
