// Moves the rows whose term is 1 to the start of the outputs, in their order, and with HAS_REST the others
// to outputs of their own. `row_at` reads a `row_t`, and `put_kept` and `put_rest` write one.
// `count` leaves a bit of `masks` for each term, so `compact` reads only the rows that it moves. A chunk
// is a whole number of those words. It has two `counts`: the rows that it keeps, and its faults.

kernel SIZED void count(global uint *counts, global uint *masks, const index_t length, const index_t chunk, OPERANDS) {
  uint faults = 0, own = 0;
  index_t at = (index_t)get_group_id(0) * chunk;
  const index_t end = at + min(chunk, length - at);
  counts += 2 * get_group_id(0);
#if GROUP == 1
  for (; at < end; at += 32) {
    const int left = min(end - at, (index_t)32);
    uint keepers = 0;
    #pragma unroll 1
    for (int j = 0; j < 32 && left == 32; j++) keepers |= term_at(OPERAND_NAMES, at + j, &faults) << j;
    for (int j = 0; j < left && left < 32; j++) keepers |= term_at(OPERAND_NAMES, at + j, &faults) << j;
    own += popcount(masks[at / 32] = keepers);
  }
  counts[0] = own, counts[1] = faults;
#else
  local ulong scratch[2 * GROUP];
  local uint votes[VOTES ? 1 : TEAMS * ITEMS];
  for (; at < end; at += TILE) {
    uint keeps[ITEMS], word = 0;
    EACH(j) keeps[j] = term_at(OPERAND_NAMES, min(at + TEAMED(j), end - 1), &faults) & (at + TEAMED(j) < end);
#if VOTES
    EACH(j) {
      const uint keepers = those_who(keeps[j]);
      word = LANE == j ? keepers : word;
    }
#else
    if (LANE < ITEMS) votes[TEAM * ITEMS + LANE] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) atomic_or(&votes[TEAM * ITEMS + j], keeps[j] << LANE);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LANE < ITEMS) word = votes[TEAM * ITEMS + LANE];
#endif
    if (LANE < ITEMS) masks[at / 32 + TEAM * ITEMS + LANE] = word;
    own += popcount(word);
  }
  ulong total;
  scan_group(own, &total, scratch);
  if (ME == 0) counts[0] = total, counts[1] = 0;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (faults) atomic_or(counts + 1, faults);
#endif
}

// With a `lead` of 1, the first row has no term, and is kept. That does not go with HAS_REST.
kernel SIZED void compact(OUTPUTS, global long *total, global const uint *counts, global const uint *masks,
    const int lead, const index_t length, const index_t chunk, OPERANDS) {
  local ulong scratch[2 * GROUP];
  ulong earlier = 0;
  for (int group = ME; group < get_group_id(0); group += GROUP) earlier += counts[2 * group];
  scan_group(earlier, &earlier, scratch);
  if (lead && get_global_id(0) == 0) put_kept(OUTPUT_NAMES, 0, row_at(OPERAND_NAMES, 0));
  index_t kept = lead + earlier, at = (index_t)get_group_id(0) * chunk;
  const index_t end = at + min(chunk, length - at);
#if GROUP == 1
  // A CPU cannot predict which are kept, so it goes from one to the next.
  for (; at < end; at += 32) {
    const int left = min(end - at, (index_t)32);
    const uint keepers = masks[at / 32];
    if (keepers == ~0U) {
      for (int j = 0; j < 32; j++) put_kept(OUTPUT_NAMES, kept + j, row_at(OPERAND_NAMES, lead + at + j));
      kept += 32;
      continue;
    }
    index_t rest = at - kept;
    for (uint bits = keepers; bits; bits &= bits - 1) {
      put_kept(OUTPUT_NAMES, kept++, row_at(OPERAND_NAMES, lead + at + popcount(~bits & (bits - 1))));
    }
    for (uint bits = HAS_REST ? ~keepers & (~0U >> (32 - left)) : 0; bits; bits &= bits - 1) {
      put_rest(OUTPUT_NAMES, rest++, row_at(OPERAND_NAMES, lead + at + popcount(~bits & (bits - 1))));
    }
  }
#else
  local uint team_counts[TEAMS];
  for (; at < end; at += TILE) {
    row_t rows[ITEMS];
    // For each item, the lanes that keep theirs. The others read the tile's first row, which is in the cache.
    uint keepers[ITEMS], team_count = 0;
    EACH(j) team_count += popcount(keepers[j] = masks[at / 32 + TEAM * ITEMS + j]);
    EACH(j) rows[j] = row_at(OPERAND_NAMES, lead + (HAS_REST || keepers[j] >> LANE & 1 ? min(at + TEAMED(j), end - 1) : at));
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
  const uint faults = ME == 0 ? counts[2 * get_group_id(0) + 1] : 0;
  REPORT(faults);
}
