// For each term, the number of elements of `sorted` that it `follows`.

kernel SIZED void search_sorted(global stored_t *out, const index_t out_at, global const element_t *sorted,
    const long sorted_at, const long stride, const long count, const index_t length, const index_t chunk, OPERANDS) {
  uint faults = 0;
  sorted += sorted_at;
  const index_t begin = (index_t)get_group_id(0) * chunk, end = begin + min(chunk, length - begin);
  for (index_t at = begin + ME; at < end; at += TILE) {
    // The searches go in step and without a branch, so that their loads overlap.
    term_t terms[ITEMS];
    seen_t seen[ITEMS];
    position_t low[ITEMS];
    EACH(j) terms[j] = term_at(OPERAND_NAMES, min(at + j * GROUP, end - 1), &faults), low[j] = 0;
    for (position_t left = count; left > 0; left /= 2) {
      const position_t step = left - left / 2;
      EACH(j) seen[j] = ELEMENT(sorted, (low[j] + step - 1) * stride);
      // Unrolled, this would become branches on a CPU.
#if GROUP == 1
      #pragma unroll 1
#else
      #pragma unroll
#endif
      for (int j = 0; j < ITEMS; j++) low[j] += follows(terms[j], seen[j], &faults) ? step : 0;
    }
    EACH(j) if (at + j * GROUP < end) put(out + out_at, at + j * GROUP, low[j]);
  }
}
