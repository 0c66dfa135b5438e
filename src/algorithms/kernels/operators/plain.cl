// The state is just a value, which `operate` combines, starting from IDENTITY.

typedef struct { term_t value; uchar faults; } state_t;
typedef term_t total_t;

static inline state_t empty(void) { state_t none = { IDENTITY, 0 }; return none; }

static inline state_t append(state_t a, term_t term, index_t k) {
  uint faults = a.faults;
  const term_t value = operate(a.value, term, &faults);
  state_t next = { value, faults };
  return next;
}

static inline state_t combine(state_t a, state_t b) {
  state_t first = { a.value, a.faults | b.faults };
  return append(first, b.value, 0);
}

static inline total_t result(state_t a, uint *faults) {
  *faults |= a.faults;
  return a.value;
}
