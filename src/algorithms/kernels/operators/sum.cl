// A sum in `sum_t`, which is wider than the terms.

typedef sum_t state_t;
typedef sum_t total_t;

static inline state_t empty(void) { return 0; }
static inline state_t append(state_t a, term_t term, index_t k) { return a + term; }
static inline state_t combine(state_t a, state_t b) { return a + b; }
static inline total_t result(state_t a, uint *faults) { return a; }
