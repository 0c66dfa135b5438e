// The term of the greatest rank, or IDENTITY if there is none.

typedef rank_t state_t;
typedef term_t total_t;

static inline state_t empty(void) { return NAN_LOSES ? LOWEST : rank_of(IDENTITY); }
static inline state_t combine(state_t a, state_t b) { return a > b ? a : b; }
static inline state_t append(state_t a, term_t term, index_t k) { return combine(a, rank_of(term)); }
static inline total_t result(state_t a, uint *faults) { return term_of(a); }
