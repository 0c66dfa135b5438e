// One pass of a stable radix sort of some lines of `length` keys, each cut into `chunks`. `count_digits`
// counts each chunk's digits, and `place` moves the keys. With many chunks, `add_counts` comes between.
// With HAS_VALUES, values move along. Where `values` is null, they are the keys' indices in their line.

#define DIGITS 256
#define DIGIT(key) ((uint)(ordered(key, flip) >> shift) & 255)

// Replaces each count by the sum of those in the earlier chunks. A work-group takes one digit of one line.
kernel SIZED void add_counts(global position_t *counts, global position_t *totals, const int chunks) {
  local ulong scratch[2 * GROUP];
  counts += (long)(get_group_id(0) / DIGITS) * chunks * DIGITS + get_group_id(0) % DIGITS;
  const int each = (chunks + GROUP - 1) / GROUP, end = min((ME + 1) * each, chunks);
  ulong own = 0, total;
  for (int k = ME * each; k < end; k++) own += counts[k * DIGITS];
  ulong before = scan_group(own, &total, scratch);
  for (int k = ME * each; k < end; k++) {
    const position_t count = counts[k * DIGITS];
    counts[k * DIGITS] = before;
    before += count;
  }
  if (ME == 0) totals[get_group_id(0)] = total;
}

// How often a line has the digit before the chunk `number`, and in `total`, how often in all.
static inline position_t count_before(global const position_t *counts, global const position_t *totals,
    uint line, int chunks, int number, int digit, position_t *total) {
  counts += (long)line * chunks * DIGITS + digit;
  if (totals) {
    *total = totals[(long)line * DIGITS + digit];
    return counts[number * DIGITS];
  }
  position_t before = 0, all = 0;
  #pragma unroll 16
  for (int k = 0; k < chunks; k++) {
    const position_t count = counts[k * DIGITS];
    before += k < number ? count : 0;
    all += count;
  }
  *total = all;
  return before;
}

#if GROUP == 1
// The tables are in local memory, which every compiler can index cheaply.

kernel SIZED void count_digits(global position_t *counts, global const key_t *keys, const long keys_at,
    const long length, const int chunk, const int chunks, const int shift, const key_t flip) {
  // Neighbours often have the same digit, and one counter would make each wait for the last.
  local uint tallies[4][DIGITS];
  for (int d = 0; d < DIGITS; d++) tallies[0][d] = tallies[1][d] = tallies[2][d] = tallies[3][d] = 0;
  const long begin = (long)(get_group_id(0) % chunks) * chunk;
  const int count = min((long)chunk, length - begin);
  keys += keys_at + get_group_id(0) / chunks * length + begin;
  int k = 0;
  for (; k + 16 <= count; k += 16) {
    uint digits[16];
    UNROLLED(j, 16) digits[j] = DIGIT(keys[k + j]);
    UNROLLED(j, 16) tallies[j & 3][digits[j]]++;
  }
  for (; k < count; k++) tallies[0][DIGIT(keys[k])]++;
  counts += get_group_id(0) * DIGITS;
  for (int d = 0; d < DIGITS; d++) counts[d] = tallies[0][d] + tallies[1][d] + tallies[2][d] + tallies[3][d];
}

kernel SIZED void place(global key_t *to_keys, const long to_keys_at, global value_t *to_values,
    const long to_values_at, global const key_t *keys, const long keys_at, global const value_t *values,
    const long values_at, global const position_t *counts, global const position_t *totals,
    const long length, const int chunk, const int chunks, const int shift, const key_t flip) {
  const uint line = get_group_id(0) / chunks, number = get_group_id(0) % chunks;
  local position_t next[DIGITS];
  position_t start = 0, total;
  for (int d = 0; d < DIGITS; d++, start += total) next[d] = start + count_before(counts, totals, line, chunks, number, d, &total);
  const long first = line * length, end = min((number + 1L) * chunk, length);
  if (sizeof(key_t) == 1 && !HAS_VALUES) {
    // The counts are all there is to know of bytes, so a work-item fills its chunk of the output.
    start = 0;
    for (int d = 0; d < DIGITS; d++, start += total) {
      count_before(counts, totals, line, chunks, number, d, &total);
      const long stop = min((long)(start + total), end);
      for (long k = max((long)start, (long)number * chunk); k < stop; k++) to_keys[to_keys_at + first + k] = key_of(d, flip);
    }
    return;
  }
  for (long k = (long)number * chunk; k < end; k++) {
    const key_t key = keys[keys_at + first + k];
    const long to = first + next[DIGIT(key)]++;
    if (to_keys) to_keys[to_keys_at + to] = key;
    if (HAS_VALUES) to_values[to_values_at + to] = values ? values[values_at + first + k] : (value_t)k;
  }
}

#else

#if VOTES
#define SYNC_TEAM() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")
// What a team knows of one digit.
typedef struct { uint count; } tally_t;

static inline uint those_who_agree(uint bit) {
  uint lanes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
    : "=r"(lanes) : "r"(bit));
  return lanes;
}

// Counts this work-item's key, and gives the number of the team's earlier keys with the same digit.
static inline uint rank_in_team(local tally_t *tally, uint digit) {
  uint holders = ~0U;
  UNROLLED(b, 8) holders &= those_who_agree(digit & (1 << b));
  const uint count = tally->count, ahead = popcount(holders & EARLIER_LANES);
  SYNC_TEAM();
  if (ahead == 0) tally->count = count + popcount(holders);
  SYNC_TEAM();
  return count + ahead;
}
#else
#define SYNC_TEAM() barrier(CLK_LOCAL_MEM_FENCE)
// `holders` has a bit for each work-item that holds the digit now.
typedef struct __attribute__((aligned(8))) { uint count, holders; } tally_t;

static inline uint rank_in_team(local tally_t *tally, uint digit) {
  atomic_or(&tally->holders, 1U << LANE);
  SYNC_TEAM();
  const tally_t seen = *tally, updated = { seen.count + popcount(seen.holders), 0 };
  const uint ahead = popcount(seen.holders & EARLIER_LANES);
  SYNC_TEAM();
  if (ahead == 0) *tally = updated;
  SYNC_TEAM();
  return seen.count + ahead;
}
#endif

// Each work-item does the bookkeeping of OWNED neighbouring digits.
#define OWNED ((DIGITS + GROUP - 1) / GROUP)
#define EACH_OWNED(k, d) for (int k = 0, d = ME * OWNED; k < OWNED && d < DIGITS; k++, d++)

// Loads the team's part of a tile. Only the last tile pays for asking which elements exist.
#define LOAD_TEAMED(own, tile) \
  if (left == TILE) EACH(j) own[j] = (tile + TEAMED(0))[j * 32]; \
  else EACH(j) own[j] = (tile)[min(TEAMED(j), left - 1)]

// `earlier` gets, for each tile and digit, the count in the earlier tiles of its chunk.
kernel SIZED void count_digits(global position_t *counts, global uint *earlier, global const key_t *keys,
    const long keys_at, const long length, const int tiles, const int chunk, const int chunks,
    const int shift, const key_t flip) {
  local uint tallies[DIGITS];
  EACH_OWNED(k, d) tallies[d] = 0;
  const uint line = (uint)get_group_id(0) / chunks, number = (uint)get_group_id(0) % chunks;
  const long end = min((number + 1L) * chunk, length);
  for (long at = (long)number * chunk; at < end; at += TILE) {
    const int left = min(end - at, (long)TILE);
    key_t own[ITEMS];
    LOAD_TEAMED(own, keys + keys_at + line * length + at);
    EACH_OWNED(k, d) earlier[((long)line * tiles + at / TILE) * DIGITS + d] = tallies[d];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) if (TEAMED(j) < left) atomic_inc(&tallies[DIGIT(own[j])]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  EACH_OWNED(k, d) counts[get_group_id(0) * DIGITS + d] = tallies[d];
}

// A group sorts one tile by digit in local memory, so that the keys of a digit are written side by side.
// Groups that run together have neighbouring tiles, so their writes join up in the cache.
kernel SIZED void place(global key_t *to_keys, const long to_keys_at, global value_t *to_values,
    const long to_values_at, global const key_t *keys, const long keys_at, global const value_t *values,
    const long values_at, global const position_t *counts, global const position_t *totals,
    global const uint *earlier, const long length, const int tiles, const int chunk, const int chunks,
    const int shift, const key_t flip) {
  local union { tally_t tallies[TEAMS][DIGITS]; key_t keys[TILE]; value_t values[TILE]; } shared;
  // For each digit, from a place in the sorted tile to that in the line.
  local position_t distances[DIGITS];
  local ulong scratch[VOTES ? TEAMS : 2 * GROUP];

  const uint line = (uint)get_group_id(0) / tiles, tile = (uint)get_group_id(0) % tiles;
  const long first = line * length, at = (long)tile * TILE;
  const int left = min(length - at, (long)TILE);
  key_t own[ITEMS];
  LOAD_TEAMED(own, keys + keys_at + first + at);
  position_t in_line[OWNED];
  EACH_OWNED(k, d) {
    distances[d] = earlier[get_group_id(0) * DIGITS + d] +
      count_before(counts, totals, line, chunks, tile / (uint)(chunk / TILE), d, &in_line[k]);
  }
  const tally_t none = { 0 };
  UNROLLED(k, DIGITS / 32) shared.tallies[TEAM][k * 32 + LANE] = none;
  SYNC_TEAM();

  // To save registers, a key's digit is kept above its rank. Keys past the end get the last digit.
  uint ranks[ITEMS];
  EACH(j) {
    const uint digit = TEAMED(j) < left ? DIGIT(own[j]) : DIGITS - 1;
    ranks[j] = (digit << 16) + rank_in_team(&shared.tallies[TEAM][digit], digit);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Each count becomes the place where that team's keys of that digit start. One scan finds where a digit
  // starts in the tile, in its low 16 bits, and where in the line, in the others.
  ulong both = 0;
  EACH_OWNED(k, d) {
    uint in_tile = 0;
    UNROLLED(t, TEAMS) in_tile += shared.tallies[t][d].count;
    both += ((ulong)in_line[k] << 16) + in_tile;
  }
  ulong all;
  both = scan_group(both, &all, scratch);
  uint start = both & 0xffff;
  position_t line_start = both >> 16;
  EACH_OWNED(k, d) {
    distances[d] += line_start - start;
    line_start += in_line[k];
    UNROLLED(t, TEAMS) {
      const uint count = shared.tallies[t][d].count;
      shared.tallies[t][d].count = start;
      start += count;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) ranks[j] = (ranks[j] & 0xffff) + shared.tallies[TEAM][ranks[j] >> 16].count;
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) shared.keys[ranks[j]] = own[j];
#if HAS_VALUES
  value_t riders[ITEMS];
  if (values) { LOAD_TEAMED(riders, values + values_at + first + at); }
  else EACH(j) riders[j] = (value_t)(at + TEAMED(j));
#endif
  barrier(CLK_LOCAL_MEM_FENCE);

  position_t to[ITEMS];
  EACH(j) {
    const key_t key = shared.keys[ME + j * GROUP];
    to[j] = distances[DIGIT(key)] + ME + j * GROUP;
    if (to_keys && ME + j * GROUP < left) (to_keys + to_keys_at + first)[to[j]] = key;
  }
#if HAS_VALUES
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) shared.values[ranks[j]] = riders[j];
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) if (ME + j * GROUP < left) (to_values + to_values_at + first)[to[j]] = shared.values[ME + j * GROUP];
#endif
}

#endif
