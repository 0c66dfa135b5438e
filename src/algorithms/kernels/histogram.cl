// Each work-group counts its chunk in local memory, if the bins fit there, and adds that to the result.

// OpenCL 1.2 has atomics of 32 bits only, so a wider count carries into its second word.
static inline void add(global cell_t *count, uint more) {
  global uint *words = (global uint *)count;
  if (sizeof(cell_t) == 4) atomic_add(words, more);
  else if (atomic_add(words, more) > UINT_MAX - more) atomic_inc(words + 1);
}

kernel SIZED void histogram(global cell_t *cells, const long cells_at, const index_t first,
    const index_t length, const index_t chunk, OPERANDS, BINNING) {
  local uint tallies[LOCAL_BINS];
  uint faults = 0;
  const int local_bins = bins <= LOCAL_BINS ? bins : 0;
  for (int bin = ME; bin < local_bins; bin += GROUP) tallies[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_BINNED(1, {
    if (local_bins == 0) add(cells + cells_at + bin, 1);
    else if (GROUP == 1) tallies[bin]++;
    else atomic_inc(&tallies[bin]);
  })
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = ME; bin < local_bins; bin += GROUP) {
    if (tallies[bin]) add(cells + cells_at + bin, tallies[bin]);
  }
  REPORT(faults);
}
