// Each term has a rank, an integer of type `rank_t` that is greatest for the term that is wanted: the
// greatest term, or with WANTS_LEAST the least. -0 is less than 0. NaN beats all, unless NAN_LOSES.
// LOWEST is the least rank.

#define FLIP (WANTS_LEAST ? ~(rank_t)0 : 0)

#if IS_REAL
// The bits of negative numbers count the other way round. This undoes itself.
static inline rank_t in_order(rank_t bits) { return bits ^ ((bits >> (8 * sizeof(rank_t) - 1)) & ~LOWEST); }
static inline rank_t rank_of(term_t term) {
  return term != term ? (NAN_LOSES ? LOWEST : ~LOWEST) : in_order(AS_RANK(term)) ^ FLIP;
}
// Both ends of the ranks are the bits of a NaN.
static inline term_t term_of(rank_t rank) { return AS_TERM(in_order(rank ^ FLIP)); }
#else
static inline rank_t rank_of(term_t term) { return (rank_t)term ^ FLIP; }
static inline term_t term_of(rank_t rank) { return rank ^ FLIP; }
#endif
