// Moves the rows whose term is 1 to the start of the outputs, in their order, and with HAS_REST the others
// to outputs of their own. `row_at` reads a `row_t`, and `put_kept` and `put_rest` write one.

kernel SIZED void count(global ulong *counts, const index_t length, const index_t chunk, OPERANDS) {
  local ulong scratch[2 * GROUP];
  uint faults = 0, own = 0;
  index_t at = (index_t)get_group_id(0) * chunk;
  const index_t end = at + min(chunk, length - at);
#if GROUP > 1
  for (; at + TILE <= end; at += TILE) EACH(j) own += term_at(OPERAND_NAMES, at + ME + j * GROUP, &faults);
#endif
  for (at += ME; at < end; at += GROUP) own += term_at(OPERAND_NAMES, at, &faults);
  ulong total;
  scan_group(own, &total, scratch);
  // `compact` reports the faults.
  if (ME == 0) counts[get_group_id(0)] = total;
}

kernel SIZED void compact(OUTPUTS, global long *total, global const ulong *counts,
    const index_t length, const index_t chunk, OPERANDS) {
  local ulong scratch[2 * GROUP];
  uint faults = 0;
  ulong earlier = 0;
  for (int group = ME; group < get_group_id(0); group += GROUP) earlier += counts[group];
  scan_group(earlier, &earlier, scratch);
  index_t kept = earlier, at = (index_t)get_group_id(0) * chunk;
  const index_t end = at + min(chunk, length - at);
#if GROUP == 1
  // A CPU cannot predict which are kept. So it finds those of a batch at once, and goes from one to the next.
  for (; at < end; at += 32) {
    const int left = min(end - at, (index_t)32);
    uint keepers = 0;
    #pragma unroll 1
    for (int j = 0; j < 32 && left == 32; j++) keepers |= term_at(OPERAND_NAMES, at + j, &faults) << j;
    for (int j = 0; j < left && left < 32; j++) keepers |= term_at(OPERAND_NAMES, at + j, &faults) << j;
    if (keepers == ~0U) {
      for (int j = 0; j < 32; j++) put_kept(OUTPUT_NAMES, kept + j, row_at(OPERAND_NAMES, at + j));
      kept += 32;
      continue;
    }
    index_t rest = at - kept;
    for (uint bits = keepers; bits; bits &= bits - 1) {
      put_kept(OUTPUT_NAMES, kept++, row_at(OPERAND_NAMES, at + popcount(~bits & (bits - 1))));
    }
    for (uint bits = HAS_REST ? ~keepers & (~0U >> (32 - left)) : 0; bits; bits &= bits - 1) {
      put_rest(OUTPUT_NAMES, rest++, row_at(OPERAND_NAMES, at + popcount(~bits & (bits - 1))));
    }
  }
#else
  local uint team_counts[TEAMS], votes[VOTES ? 1 : TEAMS * ITEMS];
  for (; at < end; at += TILE) {
    row_t rows[ITEMS];
    // For each item, the lanes that keep theirs.
    uint keepers[ITEMS], team_count = 0;
    EACH(j) {
      const index_t k = min(at + TEAMED(j), end - 1);
      rows[j] = row_at(OPERAND_NAMES, k);
      keepers[j] = term_at(OPERAND_NAMES, k, &faults) & (at + TEAMED(j) < end);
    }
#if VOTES
    EACH(j) keepers[j] = those_who(keepers[j]);
#else
    if (LANE < ITEMS) votes[TEAM * ITEMS + LANE] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) atomic_or(&votes[TEAM * ITEMS + j], keepers[j] << LANE);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) keepers[j] = votes[TEAM * ITEMS + j];
#endif
    EACH(j) team_count += popcount(keepers[j]);
    if (LANE == 0) team_counts[TEAM] = team_count;
    barrier(CLK_LOCAL_MEM_FENCE);
    index_t first = 0;
    UNROLLED(team, TEAMS) {
      if (team == TEAM) first = kept;
      kept += team_counts[team];
    }
    EACH(j) {
      const index_t place = first + popcount(keepers[j] & EARLIER_LANES);
      if (keepers[j] >> LANE & 1) put_kept(OUTPUT_NAMES, place, rows[j]);
      else if (HAS_REST && at + TEAMED(j) < end) put_rest(OUTPUT_NAMES, at + TEAMED(j) - place, rows[j]);
      first += popcount(keepers[j]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#endif
  if (ME == 0 && end == length) *total = kept;
  REPORT(faults);
}
