// `bin_of` gives the bin of a term, or -1 for none.

#if IS_RANGED
#define BINNING const index_t bins, global const term_t *edges, const term_t lowest, const term_t highest, \
  const float skipped, const scale_t scale, const float doubt
#define BINNING_NAMES bins, edges, lowest, highest, skipped, scale, doubt

// Arithmetic only guesses the bin, since it rounds. Within `doubt` of an edge, the edges decide.
static inline index_t bin_of(term_t term, BINNING, uint *faults) {
  if (!(term >= lowest && term <= highest)) return -1;
  const float guess = skipped + (IS_REAL ? (scale_t)(term - lowest) : (scale_t)((ulong)term - (ulong)lowest)) * scale;
  int bin = guess < bins ? min((int)guess, (int)bins - 1) : bins - 1;
  if (guess - bin > doubt && guess - bin < 1 - doubt) return bin;
  if (term >= edges[bin] && (bin + 1 == bins || term < edges[bin + 1])) return bin;
  bin = 0;
  for (int step = 1 << (31 - clz((int)bins)); step > 0; step /= 2) {
    if (bin + step < bins && term >= edges[bin + step]) bin += step;
  }
  return bin;
}

#else
#define BINNING const long bins
#define BINNING_NAMES bins

// The term is the bin's number. As unsigned numbers, negative ones are out of range too.
static inline long bin_of(term_t term, BINNING, uint *faults) {
  const bool is_in_range = (ulong)term < (ulong)bins;
  *faults |= is_in_range ? 0 : OUT_OF_RANGE;
  return is_in_range ? (long)term : -1;
}
#endif

// Runs `body` with the `bin` and the `value` of each term of this work-group's chunk that is in a bin.
#define EACH_BINNED(VALUE, body) { \
  index_t at = first + (index_t)get_group_id(0) * chunk; \
  const index_t end = at + min(chunk, length - at); \
  for (at += ME; at < end; at += TILE) { \
    term_t terms[ITEMS]; \
    value_t values[ITEMS]; \
    EACH(j) { \
      const index_t k = min(at + j * GROUP, end - 1); \
      terms[j] = term_at(OPERAND_NAMES, k, &faults), values[j] = VALUE; \
    } \
    EACH(j) { \
      const long bin = bin_of(terms[j], BINNING_NAMES, &faults); \
      const value_t value = values[j]; \
      if (bin >= 0 && at + j * GROUP < end) { body; } \
    } \
  } \
}

kernel SIZED void clear(global cell_t *cells, const long cells_at, const long length, const long chunk) {
  const long begin = get_group_id(0) * chunk, end = min(begin + chunk, length);
  for (long k = begin + ME; k < end; k += GROUP) cells[cells_at + k] = (cell_t)(IDENTITY);
}
