// What a reduction does with the fold of one part of a line: it keeps it in `folds`, or stores its total.

static inline void keep(global stored_t *out, global ulong *folds, index_t place, fold_t fold,
    index_t divisor, uint *faults) {
  if (folds) ((global fold_t *)folds)[place] = fold;
#if !SCANS
  else put(out, place, finish(result(run_of(fold), faults), divisor, faults));
#endif
}
