// Merges neighbouring sorted runs of `run` keys, in lines of `length`. A run is a whole number of tiles, and a
// work-group writes one of a line's `tiles`. With HAS_VALUES, values move along.

#define HALF (GROUP / 2)

kernel SIZED void merge_runs(global key_t *to_keys, const long to_keys_at, global value_t *to_values,
    const long to_values_at, global const key_t *from_keys, const long from_keys_at, global const value_t *from_values,
    const long from_values_at, const int length, const int tiles, const int run, const key_t flip) {
  local key_t staged[TILE + 1];
  local ushort origins[TILE];
  // How many keys of the left run come before this tile, and before the next.
  local int cuts[2];
  const uint line = (uint)get_group_id(0) / tiles;
  const int begin = (uint)get_group_id(0) % tiles * TILE, count = min(length - begin, TILE);
  const int left = begin - begin % (2 * run), right = min(left + run, length), past = min(right + run, length);
  const long first = (long)line * length;
  from_keys += from_keys_at + first;

  // Half of the group searches for each cut, and tries as many places at once.
  const int side = ME / HALF, before = begin - left + side * count, high = min(before, right - left);
  int low = max(before - (past - right), 0), step = 1;
  while (step * HALF <= run) step *= HALF;
  if (ME % HALF == 0) cuts[side] = low;
  for (; step > 0; step /= HALF) {
    const int cut = low + (ME % HALF + 1) * step;
    const bool holds = cut <= high && ordered(from_keys[left + cut - 1], flip) <= ordered(from_keys[right + before - cut], flip);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (holds) atomic_max(&cuts[side], cut);
    barrier(CLK_LOCAL_MEM_FENCE);
    low = cuts[side];
  }

  // The tile has the keys from the left, those from the right, and padding that stays at its end.
  const int lefts = cuts[1] - cuts[0], a = left + cuts[0], b = right + begin - left - cuts[0] - lefts;
  #define SOURCE(k) ((k) < lefts ? a + (k) : b + (k))
  key_t own[ITEMS];
  uint places[ITEMS];
  EACH(j) own[j] = from_keys[SOURCE(min(ME + j * GROUP, count - 1))];
  EACH(j) staged[ME + j * GROUP] = ME + j * GROUP < count ? ordered(own[j], flip) : ~(key_t)0;
  if (ME == 0) staged[TILE] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  merge_stretches(own, places, staged, 0, lefts, TILE, ME * ITEMS);
  EACH(j) origins[ME * ITEMS + j] = places[j];
  barrier(CLK_LOCAL_MEM_FENCE);

  value_t riders[ITEMS];
  EACH(j) {
    const int origin = origins[min(ME + j * GROUP, count - 1)];
    own[j] = from_keys[SOURCE(origin)];
    if (HAS_VALUES) riders[j] = from_values[from_values_at + first + SOURCE(origin)];
  }
  EACH(j) if (ME + j * GROUP < count) {
    if (to_keys) to_keys[to_keys_at + first + begin + ME + j * GROUP] = own[j];
    if (HAS_VALUES) to_values[to_values_at + first + begin + ME + j * GROUP] = riders[j];
  }
}
