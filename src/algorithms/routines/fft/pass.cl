// One pass over memory: transforms of LENGTH elements, LANES of them for each group.
//
// An element has a place along the axis that the user transforms. If that axis is longer than LENGTH, a
// place has several digits, and a pass transforms one of them: its elements are IN_STEP places apart
// when it reads, and OUT_STEP when it writes. Four loops go through the other digits and the batch. Loop
// n moves by IN_PLACEn and OUT_PLACEn places, and by from_n and to_n elements. Lanes run along loop 0.

// The first of VECTOR transforms side by side, or one element of it. `last` is the last that exists.
typedef struct {
  long from, to;
  int in_place, out_place, last;
} Line;

INLINE Line first_line(PARAMETERS) {
  uint i3 = get_group_id(0);
  const int i0 = take_digit(&i3, OVER((uint)count_0, LANES)) * LANES;
  const int i1 = take_digit(&i3, count_1), i2 = take_digit(&i3, count_2);
  Line line;
  line.in_place = i0 * IN_PLACE0 + i1 * IN_PLACE1 + i2 * IN_PLACE2 + i3 * IN_PLACE3;
  line.out_place = i0 * OUT_PLACE0 + i1 * OUT_PLACE1 + i2 * OUT_PLACE2 + i3 * OUT_PLACE3;
  line.from = from_at + i0 * from_0 + i1 * from_1 + i2 * from_2 + i3 * from_3;
  line.to = to_at + i0 * to_0 + i1 * to_1 + i2 * to_2 + i3 * to_3;
  line.last = count_0 - 1 - i0;
  return line;
}

INLINE Line moved(Line line, int lanes, int elements, PARAMETERS) {
  line.from += lanes * from_0 + (long)elements * IN_STEP * from_step;
  line.to += lanes * to_0 + (long)elements * OUT_STEP * to_step;
  line.in_place += lanes * IN_PLACE0 + elements * IN_STEP;
  line.out_place += lanes * OUT_PLACE0 + elements * OUT_STEP;
  line.last -= lanes;
  return line;
}

// These evaluate an expression for `one`, which is each of the lines in turn. The last stands in for
// those that do not exist.
#if VECTOR == 1
#define GATHER(z, value) { const Line one = line; z = value; }
#define SCATTER(z, action) { const Line one = line; const pair_t pair = z; action; }
#define LANE_NUMBERS 0
#else
typedef union {
  pair_t each[VECTOR];
  JOIN(real_t, TWO_VECTORS) all;
} Pairs;
#define EACH_LINE(statement) \
  if (line.last >= VECTOR - 1) UNROLLED(i, VECTOR) { const Line one = moved(line, i, 0, ARGUMENTS); statement; } \
  else UNROLLED(i, VECTOR) { const Line one = moved(line, min(i, line.last), 0, ARGUMENTS); statement; }
#define GATHER(z, value) { \
  Pairs pairs; \
  EACH_LINE(pairs.each[i] = value) \
  z = complex_of(pairs.all.even, pairs.all.odd); }
#define SCATTER(z, action) { \
  Pairs pairs; \
  pairs.all.even = z.x; \
  pairs.all.odd = z.y; \
  EACH_LINE(const pair_t pair = pairs.each[i]; action) }
#define LANE_NUMBERS min((uints)(COUNTING), (uints)line.last)
#endif

// What is given of the element `shift` places from this one. Beyond the given ones, it is zero.
INLINE pair_t given_at(Line one, int shift, PARAMETERS) {
  if (PADS && one.in_place + shift >= given) return 0;
  const long at = one.from + shift * from_step;
  return LOAD;
}

// The second half of a symmetric sequence is not stored.
INLINE pair_t mirrored(Line one, PARAMETERS) {
  const int beyond = min(whole - one.in_place - one.in_place, 0);
  if (one.in_place >= whole) return 0;
  const pair_t z = given_at(one, beyond, ARGUMENTS);
  return (pair_t)(z.x, beyond < 0 ? MIRROR * z.y : z.y);
}

// An element of the spectrum of real numbers, or its partner. The first and the last have no imaginary part.
INLINE pair_t partner(Line one, bool other, PARAMETERS) {
  if (one.in_place >= whole) return 0;
  const pair_t z = given_at(one, other ? whole - one.in_place - one.in_place : 0, ARGUMENTS);
  return (pair_t)(z.x, one.in_place == 0 ? 0 : z.y);
}

// Real numbers are transformed in pairs, as half as many complex ones. This leads from that spectrum to
// twice theirs, and with conjugates, back.
INLINE complex_t untangle(complex_t z, complex_t other, uints place, uint pairs) {
  const complex_t odd = times(complex_of(z.y + other.y, other.x - z.x), root(place, 2 * pairs));
  return complex_of(z.x + other.x + odd.x, z.y - other.y + odd.y);
}

// An inverse transform is the conjugate of the transform of the conjugates, so in_sign is then -1.
INLINE complex_t load(Line line, PARAMETERS) {
  complex_t z;
#if TANGLES
  complex_t other;
  GATHER(z, partner(one, false, ARGUMENTS))
  GATHER(other, partner(one, true, ARGUMENTS))
  const uints place = min((uints)line.in_place + LANE_NUMBERS * IN_PLACE0, (uints)whole);
  z = conjugate(untangle(conjugate(z), conjugate(other), place, whole));
#elif MIRROR
  GATHER(z, mirrored(one, ARGUMENTS))
#else
  GATHER(z, given_at(one, 0, ARGUMENTS))
#endif
#if OPENS
  z.y *= in_sign;
#endif
#if OPENS && CHIRPS
  complex_t factor;
  GATHER(factor, one.in_place < chirp_length ? chirp[chirp_at + one.in_place] : (pair_t)0)
  z = times(z, factor);
#endif
  return z;
}

INLINE void store(Line line, complex_t z, PARAMETERS) {
#if CLOSES && CHIRPS
  complex_t factor;
  GATHER(factor, one.out_place < chirp_length ? chirp[chirp_at + one.out_place] : (pair_t)0)
  z = times(conjugate(z), factor);
#endif
#if CLOSES
  z = complex_of(z.x * scale, z.y * (scale * out_sign));
#endif
  SCATTER(z, const long at = one.to; if (!CROPS || one.out_place < wanted) STORE)
}

// What the lower digits of these lines' places amount to.
INLINE uints lower_digits(Line line) {
  return ((uints)line.in_place + LANE_NUMBERS * IN_PLACE0) % IN_STEP;
}

#if VECTOR == 1
typedef local complex_t *tile_t;
#else
typedef complex_t *tile_t;
#endif
