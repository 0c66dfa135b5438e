// What `reduceByKey` makes of each entry: the last of a run writes the run's total, and the first its key.

#define OUTPUTS global bits_t *heads, global stored_t *out, global long *total
#define OUTPUT_NAMES heads, out, total
#define EMITS_AT_EDGES
// Only the total of a whole run must fit, so its faults are held back until it is known to be one.
typedef struct { index_t run; output_t total; uchar faults, is_head; } outcome_t;

static inline outcome_t outcome_of(fold_t before, entry_t entry, fold_t after, uint *faults) {
  uint own = 0;
  const output_t total = finish(result(after.run, &own), 1, &own);
  outcome_t outcome = { after.runs - 1, total, own, entry.is_head };
  return outcome;
}

static inline void emit(OUTPUTS, OPERANDS, index_t line, index_t k, index_t length, outcome_t outcome, uint *faults) {
  if (outcome.is_head) heads[outcome.run] = read_bits(OPERAND_NAMES, line, k);
  if (k == length - 1 || is_head(OPERAND_NAMES, line, k + 1)) {
    put(out, outcome.run, outcome.total);
    *faults |= outcome.faults;
  }
  if (k == length - 1) *total = outcome.run + 1;
}
