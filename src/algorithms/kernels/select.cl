// Finds the keys that a sort of each line would put at two places, a digit at a time from the top. Each
// pass counts the next digit of the keys that start as a wanted one does, in a table for each of the two.
// While those start alike, the first table serves both.

#define BITS 11
#define DIGITS (1 << BITS)
#define KEY_BITS (8 * (int)sizeof(key_t))
#define PASSES ((KEY_BITS + BITS - 1) / BITS)
// How many bits follow the digit of a pass.
#define SHIFT(pass) max(KEY_BITS - BITS * ((pass) + 1), 0)

// The bits of a wanted key that are known, and its place among the keys that have those.
typedef struct { ulong start, rank; } wanted_t;
// What a pass starts from, and what it counts.
typedef struct { wanted_t wanted[2]; ulong has_nan; uint counts[2][DIGITS]; } pass_t;

kernel SIZED void clear(global uint *passes) {
  passes += get_group_id(0) * (sizeof(pass_t) / 4);
  for (int k = ME; k < sizeof(pass_t) / 4; k += GROUP) passes[k] = 0;
}

// Fills `wanted` for the pass that follows `last`, if there is one. No barrier is under a condition.
INLINED void narrow(local wanted_t *wanted, global const pass_t *last, int shift, local ulong *scratch) {
  const int each = (DIGITS + GROUP - 1) / GROUP, first = ME * each, end = last ? min(first + each, DIGITS) : 0;
  const int second = last && last->wanted[0].start != last->wanted[1].start;
  ulong own = 0, total;
  for (int d = first; d < end; d++) own += upsample(last->counts[second][d], last->counts[0][d]);
  const ulong both = scan_group(own, &total, scratch);
  for (int side = 0; side < 2 && last; side++) {
    const wanted_t known = last->wanted[side];
    uint before = both >> (32 * side);
    for (int d = first; d < end; d++) {
      const uint count = last->counts[side & second][d];
      if (before <= known.rank && known.rank < before + count) {
        wanted[side].start = known.start | (ulong)d << shift;
        wanted[side].rank = known.rank - before;
      }
      before += count;
    }
  }
}

kernel SIZED void count_candidates(global uint *passes, global const key_t *keys, const long keys_at, const long length,
    const int chunk, const int chunks, const int pass, const uint low, const uint high, const key_t flip) {
  // The tallies past the tables take the other keys.
  local uint tallies[2 * DIGITS + ITEMS];
  local wanted_t wanted[2];
  local ulong scratch[2 * GROUP];
  const uint line = (uint)get_group_id(0) / chunks, number = (uint)get_group_id(0) % chunks;
  global pass_t *own = (global pass_t *)passes + (long)line * PASSES + pass;
  for (int d = ME; d < 2 * DIGITS + ITEMS; d += GROUP) tallies[d] = 0;
  if (ME == 0) wanted[0].start = wanted[1].start = 0, wanted[0].rank = low, wanted[1].rank = high;
  narrow(wanted, pass > 0 ? own - 1 : 0, SHIFT(pass - 1), scratch);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (number == 0 && ME == 0) own->wanted[0] = wanted[0], own->wanted[1] = wanted[1];

  const int shift = SHIFT(pass);
  const key_t known = pass > 0 ? ~0UL << SHIFT(pass - 1) : 0, first = wanted[0].start, second = wanted[1].start;
  const long begin = (long)number * chunk;
  const int count = min((long)chunk, length - begin);
  keys += keys_at + line * length + begin;
  int has_nan = 0, at = ME;
  #define SLOT(key, j) \
    ((key & known) == first ? (uint)((key & ~known) >> shift) : \
     (key & known) == second ? DIGITS + (uint)((key & ~known) >> shift) : 2 * DIGITS + j)
  #define TALLY(slot) if (GROUP == 1) tallies[slot]++; else if (slot < 2 * DIGITS) atomic_inc(&tallies[slot])
  for (; at + (ITEMS - 1) * GROUP < count; at += TILE) {
    uint slots[ITEMS], all = ~0U;
    for (int j = 0; j < ITEMS; j++) {
      const key_t key = ordered(keys[at + j * GROUP], flip);
      has_nan |= key == (key_t)~0UL;
      all &= slots[j] = SLOT(key, j);
    }
    if (!(all & 2 * DIGITS)) EACH(j) { TALLY(slots[j]); }
  }
  for (; at < count; at += GROUP) {
    const key_t key = ordered(keys[at], flip);
    const uint slot = SLOT(key, 0);
    has_nan |= key == (key_t)~0UL;
    TALLY(slot);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (has_nan) atomic_or((global uint *)&own->has_nan, 1);
  for (int d = ME; d < 2 * DIGITS; d += GROUP) if (tallies[d]) atomic_add((global uint *)own->counts + d, tallies[d]);
}

// For each line: the two keys, and a third that is NaN if the line has one.
kernel SIZED void pick(global key_t *found, global const uint *passes, const key_t flip) {
  local wanted_t wanted[2];
  local ulong scratch[2 * GROUP];
  global const pass_t *last = (global const pass_t *)passes + get_group_id(0) * PASSES + PASSES - 1;
  narrow(wanted, last, 0, scratch);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = ME; k < 3; k += GROUP) {
    found[3 * get_group_id(0) + k] = key_of(k == 2 && last->has_nan ? (key_t)~0UL : (key_t)wanted[k % 2].start, flip);
  }
}
