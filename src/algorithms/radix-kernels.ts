/** The two kernels of a radix pass: `count_digits` and `place`. radix.ts says how they are used. */
import type { Device } from '../index.js';
import { takesPtx } from './core/programs.js';

/** For groups of one work-item. Their tables are in local memory, which every compiler can index cheaply. */
const serial = `
kernel SIZED void count_digits(COUNTS, PASS) {
  PREPARE;
  // Neighbours often have the same digit, and one counter would make each wait for the last.
  local uint tallies[4][DIGITS];
  for (int d = 0; d < DIGITS; d++) tallies[0][d] = tallies[1][d] = tallies[2][d] = tallies[3][d] = 0;
  const long end = END;
  for (long i = BEGIN; i < end; i++) tallies[i & 3][DIGIT(keys[keys_at + i])]++;
  for (int d = 0; d < DIGITS; d++) {
    counts[SLOT(d, get_group_id(0))] = tallies[0][d] + tallies[1][d] + tallies[2][d] + tallies[3][d];
  }
}

kernel SIZED void place(PLACES, PASS) {
  PREPARE;
  local index_t next[DIGITS];
  for (int d = 0; d < DIGITS; d++) next[d] = starts[SLOT(d, get_group_id(0))];
  const long end = END;
  for (long i = BEGIN; i < end; i++) {
    const key_t key = keys[keys_at + i];
    const index_t to = next[DIGIT(key)]++;
    if (!IS_WANTED(to)) continue;
    if (to_keys) to_keys[to_keys_at + to] = key;
    if (HAS_VALUES) to_values[to_values_at + to] = values ? values[values_at + i] : i;
  }
}`;

/**
 * Both ways of ranking define `tally_t`, what a team knows of one digit, and `rank_in_team`, which counts
 * a work-item's key and gives the number of the team's earlier keys with the same digit.
 */
const rankingInMemory = `
#define SYNC_TEAM() barrier(CLK_LOCAL_MEM_FENCE)
// holders has a bit for each work-item that holds the digit now.
typedef struct __attribute__((aligned(8))) { uint count, holders; } tally_t;

static inline uint rank_in_team(local tally_t *tally, uint digit) {
  atomic_or(&tally->holders, 1U << LANE);
  SYNC_TEAM();
  const tally_t seen = *tally, updated = { seen.count + popcount(seen.holders), 0 };
  const uint ahead = popcount(seen.holders & ((1U << LANE) - 1));
  SYNC_TEAM();
  if (ahead == 0) *tally = updated;
  SYNC_TEAM();
  return seen.count + ahead;
}`;

/** In PTX a team is a warp, which can vote on each bit of the digit. */
const rankingByVotes = `
#define SYNC_TEAM() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")
typedef struct { uint count; } tally_t;

static inline uint those_who_agree(uint bit) {
  uint lanes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
    : "=r"(lanes) : "r"(bit));
  return lanes;
}

static inline uint rank_in_team(local tally_t *tally, uint digit) {
  uint holders = ~0U;
  #pragma unroll
  for (int b = 0; b < 8; b++) holders &= those_who_agree(digit & (1 << b));
  const uint count = tally->count, ahead = popcount(holders & ((1U << LANE) - 1));
  SYNC_TEAM();
  if (ahead == 0) tally->count = count + popcount(holders);
  SYNC_TEAM();
  return count + ahead;
}`;

const parallel = (ranking: string): string => `
// A team is 32 neighbouring work-items. It takes its part of a tile 32 keys at a time, in their order.
#define TEAMS (GROUP / 32)
#define TEAM ((uint)ME / 32)
#define LANE ((uint)ME % 32)
#define TEAMED(j) (int)((TEAM * ITEMS + (j)) * 32 + LANE)
${ranking}

// Each work-item does the bookkeeping of OWNED neighbouring digits.
#define OWNED ((DIGITS + GROUP - 1) / GROUP)
#define EACH_OWNED(k, d) for (int k = 0, d = ME * OWNED; k < OWNED && d < DIGITS; k++, d++)
#define EACH_TEAM(t) _Pragma("unroll") for (int t = 0; t < TEAMS; t++)

// Loads the team's part of a tile. Only the last tile pays for asking which elements exist.
#define LOAD_TEAMED(own, from) \\
  if (left == TILE) EACH(j) own[j] = (from + at + TEAMED(0))[j * 32]; \\
  else EACH(j) own[j] = (from + at)[min(TEAMED(j), left - 1)]

kernel SIZED void count_digits(COUNTS, PASS) {
  PREPARE;
  local uint tallies[DIGITS];
  EACH_OWNED(k, d) tallies[d] = 0;
  const long end = END;
  for (long at = BEGIN; at < end; at += TILE) {
    const int left = min(end - at, (long)TILE);
    key_t own[ITEMS];
    LOAD_TEAMED(own, keys + keys_at);
    EACH_OWNED(k, d) earlier[at / TILE * DIGITS + d] = tallies[d];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) if (TEAMED(j) < left) atomic_inc(&tallies[DIGIT(own[j])]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  EACH_OWNED(k, d) counts[SLOT(d, get_group_id(0))] = tallies[d];
}

// A group sorts one tile by digit in local memory, so that the keys of a digit are written side by side.
// Groups that run together have neighbouring tiles, so their writes join up in the cache.
kernel SIZED void place(PLACES, PASS) {
  PREPARE;
  local union { tally_t tallies[TEAMS][DIGITS]; key_t keys[TILE]; value_t values[TILE]; } shared;
  // For each digit, from a place in the sorted tile to that in the output.
  local index_t distances[DIGITS];
  local uint scratch[2 * GROUP];

  const uint tile = get_group_id(0);
  const long at = (long)tile * TILE;
  const int left = min(length - at, (long)TILE);
  if (left == 0) return;
  key_t own[ITEMS];
  LOAD_TEAMED(own, keys + keys_at);
  EACH_OWNED(k, d) {
    distances[d] = starts[SLOT(d, tile / (uint)(chunk / TILE))] + earlier[(long)tile * DIGITS + d];
  }
  const tally_t none = { 0 };
  #pragma unroll
  for (int k = 0; k < DIGITS / 32; k++) shared.tallies[TEAM][k * 32 + LANE] = none;
#if SELECTS
  local int is_needed;
  if (ME == 0) is_needed = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  int has_wanted = 0;
  EACH(j) has_wanted |= IS_WANTED(distances[DIGIT(own[j])]);
  if (has_wanted) atomic_or(&is_needed, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!is_needed) return;
#endif
  SYNC_TEAM();

  // To save registers, a key's digit is kept above its rank. Keys past the end get the last digit.
  uint ranks[ITEMS];
  EACH(j) {
    const uint digit = TEAMED(j) < left ? DIGIT(own[j]) : DIGITS - 1;
    ranks[j] = (digit << 16) + rank_in_team(&shared.tallies[TEAM][digit], digit);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Each count becomes the place where that team's keys of that digit start.
  uint total = 0;
  EACH_OWNED(k, d) EACH_TEAM(t) total += shared.tallies[t][d].count;
  uint start = scan_group(total, &total, scratch);
  EACH_OWNED(k, d) {
    distances[d] -= start;
    EACH_TEAM(t) {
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
  if (values) { LOAD_TEAMED(riders, values + values_at); }
  else EACH(j) riders[j] = at + TEAMED(j);
#endif
  barrier(CLK_LOCAL_MEM_FENCE);

  index_t to[ITEMS];
  EACH(j) {
    const key_t key = shared.keys[STRIPED(j)];
    to[j] = distances[DIGIT(key)] + STRIPED(j);
    if (to_keys && STRIPED(j) < left && IS_WANTED(to[j])) (to_keys + to_keys_at)[to[j]] = key;
  }
#if HAS_VALUES
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) shared.values[ranks[j]] = riders[j];
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(j) if (STRIPED(j) < left && IS_WANTED(to[j])) {
    (to_values + to_values_at)[to[j]] = shared.values[STRIPED(j)];
  }
#endif
}`;

/**
 * Needs the types `key_t`, `value_t` and `index_t`, and the macros `HAS_VALUES`, `SELECTS`, `DIGIT(key)`,
 * and `PREPARE`, which declares what `DIGIT` uses. On a GPU, `earlier` has for each tile and digit the
 * count in the earlier tiles of its chunk.
 */
export const radixKernels = (group: number, device: Device): string => `
#define DIGITS 256
#define SLOT(digit, number) ((digit) * chunks + (number))
#define IS_WANTED(to) (!SELECTS || (to) < wanted)
#define COUNTS WRITES(index_t, counts), WRITES(uint, earlier)
#define PLACES WRITES(key_t, to_keys), WRITES(value_t, to_values), \\
  READS(index_t, starts), READS(uint, earlier), READS(value_t, values), const long wanted
#define PASS READS(key_t, keys), READS(key_t, cut), \\
  const long length, const int chunk, const int chunks, const int shift, const key_t flip
${group === 1 ? serial : parallel(takesPtx(device) ? rankingByVotes : rankingInMemory)}`;
