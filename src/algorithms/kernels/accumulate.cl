// Combines each value with its bin's cell, by `operate`. A cell is a `word_t` to the atomics.

#if GROUP == 1
// Each work-item has a table of its own, `stride` cells from the next.
kernel SIZED void accumulate(global cell_t *cells, const long cells_at, const long stride, const index_t first,
    const index_t length, const index_t chunk, OPERANDS, BINNING) {
  uint faults = 0;
  cells += cells_at + get_group_id(0) * stride;
  EACH_BINNED(CELL(read_values(OPERAND_NAMES, k)), cells[bin] = operate(cells[bin], value, &faults))
  REPORT(faults);
}

#else

#if CELL_BYTES == 8
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define EXCHANGE atom_cmpxchg
#else
#define EXCHANGE atomic_cmpxchg
#endif

typedef union { cell_t cell; word_t word; } either_t;

// The first exchange expects the identity, and so also serves to read the cell.
#define COMBINE_ATOMICALLY(place, value) { \
  either_t seen = { IDENTITY }, expected, next; \
  uint own; \
  do { \
    own = 0, expected = seen; \
    next.cell = operate(expected.cell, value, &own); \
    if (next.word == expected.word) break; \
    seen.word = EXCHANGE(place, expected.word, next.word); \
  } while (seen.word != expected.word); \
  *faults |= own; \
}

static inline void combine_locally(local word_t *place, cell_t value, uint *faults) {
#if ADDS_INTEGERS
  atom_add(place, (word_t)value);
#elif ADDS_IN_PTX
  asm volatile("red.shared.add.f64 [%0], %1;" :: "r"((uint)(size_t)place), "d"(value) : "memory");
#else
  COMBINE_ATOMICALLY(place, value)
#endif
}

static inline void combine_globally(global word_t *place, cell_t value, uint *faults) {
#if ADDS_INTEGERS
  atom_add(place, (word_t)value);
#elif ADDS_IN_PTX
  asm volatile("red.global.add.f64 [%0], %1;" :: "l"(place), "d"(value) : "memory");
#else
  COMBINE_ATOMICALLY(place, value)
#endif
}

// If the bins fit in local memory, a group gathers its chunk there first. Few bins get several copies,
// so that fewer work-items meet at one cell.
kernel SIZED void accumulate(global cell_t *cells, const long cells_at, const index_t first, const index_t length,
    const index_t chunk, OPERANDS, BINNING) {
  local word_t nearby[LOCAL_BINS];
  uint faults = 0;
  cells += cells_at;
  const either_t none = { IDENTITY };
  const int local_bins = bins <= LOCAL_BINS ? bins : 0;
  const int copies = 1 << (31 - clz(min(LOCAL_BINS / max(local_bins, 1), GROUP)));
  for (int k = ME; k < local_bins * copies; k += GROUP) nearby[k] = none.word;
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_BINNED(CELL(read_values(OPERAND_NAMES, k)), {
    if (local_bins > 0) combine_locally(&nearby[bin * copies + (ME & (copies - 1))], value, &faults);
    else combine_globally((global word_t *)cells + bin, value, &faults);
  })
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = ME; bin < local_bins; bin += GROUP) {
    either_t total = none, copy;
    for (int k = 0; k < copies; k++) {
      copy.word = nearby[bin * copies + ((k + bin) & (copies - 1))];
      total.cell = operate(total.cell, copy.cell, &faults);
    }
    if (total.word != none.word) combine_globally((global word_t *)cells + bin, total.cell, &faults);
  }
  REPORT(faults);
}
#endif
