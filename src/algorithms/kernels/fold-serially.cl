// Reductions and scans for CPUs. There are `lines` of `length` entries, each cut into `parts` of `chunk`.
// A work-item takes one part of `width` lines. With IS_ACROSS it takes them side by side, since
// neighbouring elements are in neighbouring lines, and then `width` is at most WIDEST.

typedef struct { index_t line, lines, part, begin, end; } task_t;

static inline task_t task_of(index_t lines, index_t length, index_t parts, index_t chunk, int width) {
  const index_t block = get_group_id(0) / parts, part = get_group_id(0) - block * parts;
  task_t task = { block * width, min((index_t)width, lines - block * width), part, part * chunk, min((part + 1) * chunk, length) };
  return task;
}

static inline fold_t fold_partials(global const ulong *partials, index_t first, index_t count) {
  fold_t total = no_entries();
  for (index_t k = 0; k < count; k++) total = joined(total, ((global const fold_t *)partials)[first + k]);
  return total;
}

// A fold is put aside after so many entries, so that a chain of roundings stays short.
#define STRETCH 256
#define LANES 16
#define ADD_TO_LANES(depth) _Pragma("unroll 1") for (int j = 0; j < LANES; j++) { \
  fold_t lane = lanes[j]; \
  UNROLLED(d, depth) lane = with_entry(lane, entry_at(OPERAND_NAMES, line, at + d * LANES + j, faults), at + d * LANES + j); \
  lanes[j] = lane; \
}

#define ADD_ACROSS(depth) for (index_t j = 0; j < task.lines; j++) { \
  fold_t own = owns[j]; \
  UNROLLED(d, depth) own = with_entry(own, entry_at(OPERAND_NAMES, task.line + j, at + d, &faults), at + d); \
  owns[j] = own; \
}

static inline fold_t fold_line(OPERANDS, index_t line, index_t at, index_t end, uint *faults) {
  fold_t total = no_entries();
#if PICKS_ONE
  // Ranks alone are compared many at a time. So the best rank and its stretch are found first, and then its place.
  index_t chosen = at;
  rank_t best = LOWEST;
  for (; at < end; at += STRETCH) {
    const int count = min(end - at, (index_t)STRETCH);
    rank_t own = LOWEST;
    #pragma unroll 1
    for (int j = 0; j < count; j++) own = max(own, rank_of(entry_at(OPERAND_NAMES, line, at + j, faults)));
    chosen = own > best ? at : chosen, best = max(best, own);
  }
  const int count = min(end - chosen, (index_t)STRETCH);
  int first = count;
  #pragma unroll 1
  for (int j = 0; j < count; j++) first = min(first, rank_of(entry_at(OPERAND_NAMES, line, chosen + j, faults)) == best ? j : count);
  if (first < count) total = with_entry(total, entry_at(OPERAND_NAMES, line, chosen + first, faults), chosen + first);
#elif COMMUTES
  // Independent lanes become vector instructions, if their loop is left to the compiler as a loop. Where
  // nothing is rounded, it makes the lanes itself.
  while (!IS_EXACT && at + 4 * LANES <= end) {
    fold_t lanes[LANES];
    UNROLLED(j, LANES) lanes[j] = no_entries();
    for (int turn = 0; turn < STRETCH / 8 && at + 8 * LANES <= end; turn++, at += 8 * LANES) ADD_TO_LANES(8)
    for (; at + 8 * LANES > end && at + LANES <= end; at += LANES) ADD_TO_LANES(1)
    for (int count = LANES / 2; count > 0; count /= 2) {
      for (int j = 0; j < count; j++) lanes[j] = joined(lanes[j], lanes[j + count]);
    }
    total = joined(total, lanes[0]);
  }
  for (; at < end; at++) total = with_entry(total, entry_at(OPERAND_NAMES, line, at, faults), at);
#else
#if HAS_KEYS
  // Of all runs but the last, only their number counts.
  index_t last = end - 1;
  while (last > at && !is_head(OPERAND_NAMES, line, last)) last--;
  int heads = at == 0 && last > 0;
  for (index_t k = max(at, (index_t)1); k < last; k++) heads += keys_differ(OPERAND_NAMES, line, k - 1, k);
  total.runs = heads, at = max(at, last);
#endif
  while (at < end) {
    fold_t own = no_entries();
    for (const index_t stop = min(at + STRETCH, end); at < stop; at++) {
      own = with_entry(own, entry_at(OPERAND_NAMES, line, at, faults), at);
    }
    total = joined(total, own);
  }
#endif
  return total;
}

// Folds each part. Given `partials`, it folds those instead: `length` of them for each line.
kernel SIZED void fold(global stored_t *out, const index_t out_at, global ulong *folds,
    global const ulong *partials, const index_t divisor, const index_t lines, const index_t length,
    const index_t parts, const index_t chunk, const int width, OPERANDS) {
  uint faults = 0;
  const task_t task = task_of(lines, length, parts, chunk, width);
#if IS_ACROSS
  local fold_t totals[WIDEST], owns[WIDEST];
  for (int j = 0; j < task.lines && !partials; j++) totals[j] = no_entries();
  for (index_t at = task.begin; at < task.end && !partials;) {
    for (int j = 0; j < task.lines; j++) owns[j] = no_entries();
    const index_t stop = min(at + STRETCH, task.end);
    // One line gains nothing by four entries at a time, and llvmpipe, which takes just one, folds those wrongly.
    for (; task.lines > 1 && at + 4 <= stop; at += 4) ADD_ACROSS(4)
    for (; at < stop; at++) ADD_ACROSS(1)
    for (int j = 0; j < task.lines; j++) totals[j] = joined(totals[j], owns[j]);
  }
#endif
  for (index_t j = 0, line = task.line; j < task.lines; j++, line++) {
    fold_t total;
    if (partials) total = fold_partials(partials, line * length, length);
#if IS_ACROSS
    else total = totals[j];
#else
    else total = fold_line(OPERAND_NAMES, line, task.begin, task.end, &faults);
#endif
    keep(out + out_at, folds, line * parts + task.part, total, divisor, &faults);
  }
#if !SCANS
  REPORT(faults);
#endif
}

#if SCANS
static inline fold_t advance(OUTPUTS, OPERANDS, index_t line, index_t k, index_t length, fold_t before, uint *faults) {
  const entry_t entry = entry_at(OPERAND_NAMES, line, k, faults);
  const fold_t after = with_entry(before, entry, k);
  emit(OUTPUT_NAMES, OPERAND_NAMES, line, k, length, outcome_of(before, entry, after, faults), faults);
  return after;
}

// Goes through each part again, starting from the `partials` of the parts before it. Joining a fold with
// nothing tidies a compensated sum.
kernel SIZED void scan(OUTPUTS, global const ulong *partials, const index_t lines, const index_t length,
    const index_t parts, const index_t chunk, const int width, OPERANDS) {
  uint faults = 0;
  const task_t task = task_of(lines, length, parts, chunk, width);
#if IS_ACROSS
  local fold_t carries[WIDEST];
  for (int j = 0; j < task.lines; j++) carries[j] = fold_partials(partials, (task.line + j) * parts, task.part);
  for (index_t at = task.begin; at < task.end;) {
    for (const index_t stop = min(at + STRETCH, task.end); at < stop; at++) {
      for (index_t j = 0; j < task.lines; j++) {
        carries[j] = advance(OUTPUT_NAMES, OPERAND_NAMES, task.line + j, at, length, carries[j], &faults);
      }
    }
    for (int j = 0; j < task.lines; j++) carries[j] = joined(carries[j], no_entries());
  }
#else
  for (index_t line = task.line; line < task.line + task.lines; line++) {
    fold_t carry = fold_partials(partials, line * parts, task.part);
    for (index_t at = task.begin; at < task.end; carry = joined(carry, no_entries())) {
      const index_t stop = min(at + STRETCH, task.end);
#ifdef EMITS_AT_EDGES
      // Only the first and the last entry of a run emit anything, and those are found many at a time.
      for (; at + 32 <= stop && at + 32 < length; at += 32) {
        uint tails = 0;
        #pragma unroll 1
        for (int j = 0; j < 32; j++) tails |= (uint)keys_differ(OPERAND_NAMES, line, at + j, at + j + 1) << j;
        index_t k = at;
        for (uint edges = tails | tails << 1 | 1; edges; edges &= edges - 1, k++) {
          for (const index_t edge = at + popcount(~edges & (edges - 1)); k < edge; k++) carry.run = append(carry.run, term_at(OPERAND_NAMES, line, k, &faults), k);
          carry = advance(OUTPUT_NAMES, OPERAND_NAMES, line, k, length, carry, &faults);
        }
        for (; k < at + 32; k++) carry.run = append(carry.run, term_at(OPERAND_NAMES, line, k, &faults), k);
      }
#endif
      for (; at < stop; at++) carry = advance(OUTPUT_NAMES, OPERAND_NAMES, line, at, length, carry, &faults);
    }
  }
#endif
  REPORT(faults);
}
#endif
