// Complex numbers, VECTOR at a time: one from each of as many transforms. REAL writes a literal.
typedef JOIN(real_t, 2) pair_t;
#if VECTOR == 1
typedef real_t reals;
typedef pair_t complex_t;
#define VECTOR_OF(type) type
#else
typedef JOIN(real_t, VECTOR) reals;
typedef struct {
  reals x, y;
} complex_t;
#define VECTOR_OF(type) JOIN(type, VECTOR)
#endif
#define CONVERT(type, value) JOIN(convert_, VECTOR_OF(type))(value)
typedef VECTOR_OF(uint) uints;

INLINE complex_t complex_of(reals x, reals y) {
  complex_t z;
  z.x = x;
  z.y = y;
  return z;
}

INLINE complex_t times(complex_t a, complex_t b) {
  return complex_of(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE complex_t conjugate(complex_t z) { return complex_of(z.x, -z.y); }

// exp(-2 pi i index / whole), for an index below whole. Integers take off the nearest quarter turn
// exactly, and Taylor's series do the rest. That is quicker than a table, and than drivers' sinpi.
INLINE complex_t root(uints index, uint whole) {
  const uints quarters = CONVERT(uint, CONVERT(real_t, index) * (REAL(4.0) / whole) + REAL(0.5));
  const reals rest = CONVERT(real_t, JOIN(as_, VECTOR_OF(int))(4 * index - quarters * whole));
  const reals angle = rest * QUARTER_TURN_OVER(whole), square = angle * angle;
  const reals sine = angle + angle * square * SINE_SERIES(square);
  const reals cosine = 1 + square * COSINE_SERIES(square);
  const reals past = CONVERT(real_t, quarters) - 2, x = fabs(past) - 1, y = past * (1 - fabs(x));
  return times(complex_of(cosine, -sine), complex_of(x, y));
}
