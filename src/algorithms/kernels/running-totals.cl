// What `scan` makes of each entry: its running total, which with IS_EXCLUSIVE leaves the entry out.

#define OUTPUTS global stored_t *out, const index_t out_at
#define OUTPUT_NAMES out, out_at
typedef output_t outcome_t;

static inline outcome_t outcome_of(fold_t before, entry_t entry, fold_t after, uint *faults) {
#if IS_EXCLUSIVE
  return finish(result(run_before(before, entry), faults), 1, faults);
#else
  return finish(result(run_of(after), faults), 1, faults);
#endif
}

static inline void emit(OUTPUTS, OPERANDS, index_t line, index_t k, index_t length, outcome_t outcome, uint *faults) {
  put(out + out_at, place_at(OPERAND_NAMES, line, k), outcome);
}
