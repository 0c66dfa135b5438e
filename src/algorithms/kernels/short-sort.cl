// Sorts `lines` of at most TILE keys in local memory, and writes the first `kept` of each. The sort is
// stable, and its outputs may be its inputs. Where `values` is null, they are the keys' indices in their line.

kernel SIZED void sort_lines(global key_t *to_keys, const long to_keys_at, global value_t *to_values,
    const long to_values_at, global const key_t *keys, const long keys_at, global const value_t *values,
    const long values_at, const long lines, const int length, const int kept, const int width, const key_t flip) {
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
  const long wanted = get_global_id(0) >> (31 - clz(width)), line = min(wanted, lines - 1);
  keys += keys_at + line * length;

  key_t own[ITEMS];
  uint from[ITEMS];
  EACH(j) own[j] = keys[min(member + j * width, length - 1)];
  EACH(j) staged[member + j * width] = member + j * width < length ? ordered(own[j], flip) : ~(key_t)0;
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
    // Of the `before` keys that the merge puts before this member's, `low` come from the left.
    const int before = first - left;
    int low = max(before - size, 0), high = min(before, size);
    while (low < high) {
      const int middle = (low + high) / 2;
      if (staged[left + middle] <= staged[right + before - 1 - middle]) low = middle + 1;
      else high = middle;
    }
    int a = left + low, b = right + before - low;
    key_t a_key = staged[a], b_key = staged[b];
    EACH(j) {
      const bool takes_b = (b < right + size) & ((a >= right) | (b_key < a_key));
      const int taken = takes_b ? b : a;
      const key_t next = staged[taken + 1];
      own[j] = takes_b ? b_key : a_key, from[j] = origins[taken];
      a += !takes_b, b += takes_b;
      a_key = takes_b ? a_key : next, b_key = takes_b ? next : b_key;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) origins[first + j] = from[j];
  barrier(CLK_LOCAL_MEM_FENCE);

  value_t riders[ITEMS];
  EACH(j) if (member + j * width < kept) {
    const int origin = origins[member + j * width];
    if (to_keys) own[j] = keys[origin];
    riders[j] = values ? values[values_at + line * length + origin] : (value_t)origin;
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  EACH(j) if (member + j * width < kept && wanted < lines) {
    if (to_keys) to_keys[to_keys_at + line * kept + member + j * width] = own[j];
    if (to_values) to_values[to_values_at + line * kept + member + j * width] = riders[j];
  }
#endif
}
