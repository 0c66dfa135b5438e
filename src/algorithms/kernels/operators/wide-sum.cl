// A sum of integers in 128 bits, which no buffer is long enough to overflow.

typedef struct { ulong low, high; } state_t;
typedef wide total_t;

static inline state_t empty(void) { state_t none = { 0, 0 }; return none; }

static inline state_t combine(state_t a, state_t b) {
  state_t sum = { a.low + b.low, a.high + b.high + (a.low + b.low < a.low) };
  return sum;
}

static inline state_t append(state_t a, term_t term, index_t k) {
  const wide words = WIDEN(term);
  state_t b = { words.x, words.y };
  return combine(a, b);
}

static inline total_t result(state_t a, uint *faults) { return (wide)(a.low, a.high); }
