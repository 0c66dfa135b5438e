// One stage of Stockham's transform: butterflies of RADIX elements, after stages whose radices multiply
// to SPAN. The FIRST reads global memory and the LAST writes it. Between stages the elements are in a
// tile, whose lines are PITCH apart. A stage of radix 1 only moves them.
#define APART (LENGTH / RADIX)
// A tile has a gap after every so many elements, which spreads a stage's stores over the banks.
#define READ_SLOT(i) ((i) + (i) / READ_BLOCK * READ_GAP)
#define WRITE_SLOT(i) ((i) + (i) / WRITE_BLOCK * WRITE_GAP)

// Multiplies v[t] by root(index * (first + t * step), whole). Few products lie between a root and its use.
INLINE void OF(turn)(complex_t *v, uints index, bool shifted, uint first, uint step, uint whole) {
  complex_t low[4], high = complex_of(1, 0), fourth = high;
  low[0] = root(index * first, whole);
  const complex_t one = root(index * step, whole);
  UNROLLED(t, 3) low[t + 1] = t > 0 || shifted ? times(low[t], one) : one;
  UNROLLED(t, RADIX) {
    if (t == 4) high = fourth = root(index * step * 4, whole);
    else if (t > 4 && t % 16 == 0) high = root(index * step * t, whole);
    else if (t > 4 && t % 4 == 0) high = times(high, fourth);
    if (t % 4 > 0 || shifted) v[t] = times(v[t], t < 4 ? low[t] : times(low[t % 4], high));
    else if (t > 0) v[t] = times(v[t], high);
  }
}

INLINE void OF(read)(complex_t *v, tile_t tile, Line line, uint j, PARAMETERS) {
#if FIRST
  const Line start = moved(line, 0, j, ARGUMENTS);
  UNROLLED(t, RADIX) v[t] = load(moved(start, 0, t * APART, ARGUMENTS), ARGUMENTS);
  if (TURNS_BEFORE) OF(turn)(v, lower_digits(line), true, j, APART, LENGTH * IN_STEP);
#else
  UNROLLED(t, RADIX) v[t] = (tile + READ_SLOT(j))[READ_SLOT(t * APART)];
#if LAST && UNTANGLES
  const complex_t z = v[0], other = tile[READ_SLOT(j > 0 ? LENGTH - j : 0)];
  v[0] = untangle(z, other, j, LENGTH);
  if (j == 0) store(moved(line, 0, LENGTH, ARGUMENTS), complex_of(2 * (z.x - z.y), 0), ARGUMENTS);
#endif
#endif
}

// Does butterfly j, which is number k in its span.
INLINE void OF(write)(complex_t *v, tile_t tile, Line line, uint j, uint k, PARAMETERS) {
  const Line start = moved(line, 0, j, ARGUMENTS);
  if (SPAN > 1) OF(turn)(v, k, false, 0, 1, SPAN * RADIX);
  JOIN(butterfly, RADIX)(v);
#if CONVOLVES
  // This ends one transform and begins the inverse one, with no trip through memory.
  UNROLLED(t, RADIX) {
    const Line line = moved(start, 0, t * APART, ARGUMENTS);
    complex_t factor;
    GATHER(factor, spectrum[spectrum_at + one.in_place])
    v[t] = conjugate(times(v[t], factor));
  }
  JOIN(butterfly, RADIX)(v);
#endif
#if LAST
  if (TURNS_AFTER) OF(turn)(v, lower_digits(line), true, j, APART, LENGTH * IN_STEP);
  UNROLLED(t, RADIX) store(moved(start, 0, t * APART, ARGUMENTS), v[t], ARGUMENTS);
#else
  const uint first = CONVOLVES ? j * RADIX : (j - k) * RADIX + k;
  UNROLLED(t, RADIX) (tile + WRITE_SLOT(first))[t * (CONVOLVES ? 1 : SPAN)] = v[t];
#endif
}

#if VECTOR > 1
// The roots depend on k alone, so the inner loop does not compute them.
INLINE void OF(stage)(tile_t source, tile_t target, Line line, PARAMETERS) {
  for (uint k = 0; k < SPAN; k++) for (uint j = k; j < APART; j += SPAN) {
    complex_t v[RADIX];
    OF(read)(v, source, line, j, ARGUMENTS);
    OF(write)(v, target, line, j, k, ARGUMENTS);
  }
}
#else
// The group holds all elements in its registers, so one tile is both source and target. Neighbouring
// work-items go ACROSS the lanes if those are neighbours in global memory. With `anyway`, one that has no
// butterfly repeats another's: a branch around each load would have it wait for one after the other.
#define EACH_BUTTERFLY(anyway, statement) UNROLLED(c, OVER(LANES * APART, GROUP)) { \
  const uint own = c * GROUP + (uint)ME % GROUP; \
  const uint number = anyway ? min(own, LANES * APART - 1u) : own; \
  const uint lane = LANES == 1 ? 0 : ACROSS ? number % LANES : number / APART; \
  const uint j = LANES == 1 ? number : ACROSS ? number / LANES : number % APART; \
  if (anyway || (number < LANES * APART && (LANES == 1 || !LAST || (int)lane <= first.last))) { \
    const Line line = moved(first, LANES == 1 || LAST ? lane : min((int)lane, first.last), 0, ARGUMENTS); \
    statement; \
  } }

INLINE void OF(stage)(tile_t source, tile_t target, Line first, PARAMETERS) {
  complex_t v[OVER(LANES * APART, GROUP)][RADIX];
  EACH_BUTTERFLY((FIRST && !LAST), OF(read)(v[c], source + lane * PITCH, line, j, ARGUMENTS))
  if (!FIRST && !LAST) barrier(CLK_LOCAL_MEM_FENCE);
  EACH_BUTTERFLY(false, OF(write)(v[c], target + lane * PITCH, line, j, j % SPAN, ARGUMENTS))
  if (!LAST) barrier(CLK_LOCAL_MEM_FENCE | (FIRST ? CLK_GLOBAL_MEM_FENCE : 0));
}
#undef EACH_BUTTERFLY
#endif
#undef APART
#undef READ_SLOT
#undef WRITE_SLOT
