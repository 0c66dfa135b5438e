// A sum of real or complex numbers. What each addition rounds away is kept in `low`, which about doubles
// the digits of the sum.

typedef struct { term_t high, low; } state_t;
typedef term_t total_t;

// `value` where x is finite, and else 0.
static inline term_t if_finite(term_t x, term_t value) { return x - x == 0 ? value : (term_t)0; }

static inline state_t empty(void) { state_t none = { (term_t)0, (term_t)0 }; return none; }

// Knuth's two-sum.
static inline state_t append(state_t a, term_t term, index_t k) {
  const term_t high = a.high + term, taken = high - a.high;
  state_t sum = { high, a.low + ((a.high - (high - taken)) + (term - taken)) };
  return sum;
}

// This also moves what it can from low to high, so low stays too small to lose digits of its own.
static inline state_t combine(state_t a, state_t b) {
  const state_t first = { a.high, a.low + b.low }, both = append(first, b.high, 0);
  const term_t low = if_finite(both.high, both.low), high = both.high + low;
  state_t sum = { high, if_finite(high, low - (high - both.high)) };
  return sum;
}

static inline total_t result(state_t a, uint *faults) { return a.high + if_finite(a.high, a.low); }
