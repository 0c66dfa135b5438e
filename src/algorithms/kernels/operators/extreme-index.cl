// The first index of the greatest rank. A state's index is 0 until a term beats LOWEST, and if none
// does, the first term is as good as any.

typedef struct { position_t index; rank_t rank; } state_t;
typedef position_t total_t;

static inline state_t empty(void) { state_t none = { 0, LOWEST }; return none; }

// Terms are appended in their order.
static inline state_t append(state_t a, term_t term, index_t k) {
  const rank_t rank = rank_of(term);
  state_t next = { rank > a.rank ? (position_t)k : a.index, rank > a.rank ? rank : a.rank };
  return next;
}

static inline state_t combine(state_t a, state_t b) {
  const bool wins = (b.rank > a.rank) | ((b.rank == a.rank) & (b.index < a.index));
  state_t best = { wins ? b.index : a.index, wins ? b.rank : a.rank };
  return best;
}

static inline total_t result(state_t a, uint *faults) { return a.index; }
