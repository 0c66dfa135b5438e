// Sorts `lines` of at most TILE keys in local memory, and writes the first `kept` of each. The sort is
// stable, and its outputs may be its inputs. Where `values` is null, they are the keys' indices in their line.
// On a GPU, a longer line is cut into `tiles`, which are sorted by themselves.

kernel SIZED void sort_lines(global key_t *to_keys, const long to_keys_at, global value_t *to_values,
    const long to_values_at, global const key_t *keys, const long keys_at, global const value_t *values,
    const long values_at, const long lines, const int length, const int kept, const int tiles,
    const int width, const key_t flip) {
#if GROUP == 1
  // A work-item takes `width` lines. A key's place is the number of lesser keys, which a CPU counts many at
  // a time, with no branch, and of the equal ones that it has placed already.
  local key_t own[TILE], order[TILE + 16], lesser[TILE + 16];
  local uchar equal[TILE + 16];
  local value_t riders[TILE];
  const long first = get_group_id(0) * width;
  for (long line = first; line < min(first + width, lines); line++) {
    for (int k = 0; k < length; k++) order[k] = ordered(own[k] = keys[keys_at + line * length + k], flip);
    for (int k = 0; k < length && to_values; k++) riders[k] = values ? values[values_at + line * length + k] : (value_t)k;
    for (int k = 0; k < length; k += 16) {
      // A comparison of vectors gives -1 where it holds.
      const keys_t mine = vload16(0, order + k);
      keys_t counts = 0;
      for (int other = 0; other < length; other++) counts -= AS_KEYS(order[other] < mine);
      vstore16(counts, 0, lesser + k);
      vstore16((uchar16)0, 0, equal + k);
    }
    for (int k = 0; k < length; k++) {
      const int place = lesser[k] + equal[lesser[k]]++;
      if (to_keys && place < kept) to_keys[to_keys_at + line * kept + place] = own[k];
      if (to_values && place < kept) to_values[to_values_at + line * kept + place] = riders[k];
    }
  }
#else
  // A team of `width` work-items takes a line. Each member sorts a stretch of ITEMS keys, and then sorted
  // stretches are merged in pairs. The line is padded with keys that stay at its end.
  local key_t all_keys[TILE + 1];
  local ushort all_origins[TILE];
  const int member = ME & (width - 1), first = member * ITEMS;
  local key_t *staged = all_keys + (ME - member) * ITEMS;
  local ushort *origins = all_origins + (ME - member) * ITEMS;
  const long wanted = get_global_id(0) >> (31 - clz(width)), task = min(wanted, lines * tiles - 1);
  const long line = tiles > 1 ? (uint)task / tiles : task;
  const int begin = (task - line * tiles) * TILE, count = min(length - begin, TILE), written = min(kept - begin, count);
  keys += keys_at + line * length + begin;

  key_t own[ITEMS];
  uint from[ITEMS];
  EACH(j) own[j] = keys[min(member + j * width, count - 1)];
  EACH(j) staged[member + j * width] = member + j * width < count ? ordered(own[j], flip) : ~(key_t)0;
  if (ME == 0) all_keys[TILE] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) own[j] = staged[first + j], from[j] = first + j;
  EACH(round) UNROLLED(pair, ITEMS / 2) {
    const int j = 2 * pair + round % 2;
    if (j + 1 < ITEMS) {
      const key_t a = own[j], b = own[j + 1];
      const uint a_from = from[j], b_from = from[j + 1];
      own[j] = min(a, b), own[j + 1] = max(a, b);
      from[j] = b < a ? b_from : a_from, from[j + 1] = b < a ? a_from : b_from;
    }
  }

  for (int members = 1; members < width; members *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) staged[first + j] = own[j], origins[first + j] = from[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    const int size = members * ITEMS, left = (member & -2 * members) * ITEMS, right = left + size;
    merge_stretches(own, from, staged, left, right, right + size, first - left);
    EACH(j) from[j] = origins[from[j]];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) origins[first + j] = from[j];
  barrier(CLK_LOCAL_MEM_FENCE);

  value_t riders[ITEMS];
  EACH(j) if (member + j * width < written) {
    const int origin = origins[member + j * width];
    if (to_keys) own[j] = keys[origin];
    riders[j] = values ? values[values_at + line * length + begin + origin] : (value_t)(begin + origin);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  EACH(j) if (member + j * width < written && wanted == task) {
    if (to_keys) to_keys[to_keys_at + line * kept + begin + member + j * width] = own[j];
    if (to_values) to_values[to_values_at + line * kept + begin + member + j * width] = riders[j];
  }
#endif
}
