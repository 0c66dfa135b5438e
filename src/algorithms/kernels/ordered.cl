// Keys are sorted as the unsigned numbers that `ordered` gives. `flip` has the sign bit of a signed
// integer, and is inverted for a descending sort. INFINITE is the bits of infinity, or 0 for integers.

static inline key_t ordered(key_t key, key_t flip) {
  if (INFINITE == 0) return key ^ flip;
  // All NaNs are equal, and greatest.
  const key_t sign = (key_t)1 << (8 * sizeof(key_t) - 1), negative = -(key >> (8 * sizeof(key_t) - 1));
  return ((key & (sign - 1)) > INFINITE ? ~(key_t)0 : key ^ (negative | sign)) ^ flip;
}

// Undoes `ordered`.
static inline key_t key_of(key_t number, key_t flip) {
  const key_t sign = (key_t)1 << (8 * sizeof(key_t) - 1), bits = number ^ flip;
  return INFINITE == 0 ? bits : bits & sign ? bits ^ sign : ~bits;
}
