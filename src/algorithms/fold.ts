/**
 * The kernels under every reduction and scan. The first launch folds each chunk of the terms into a
 * partial state. In the second, a reduction folds the partials; in a scan, each group folds the partials
 * before its chunk and goes through that chunk again. No work-group waits for another, and terms meet
 * in an order that depends only on the length and the shape, so every run gives the same result.
 */
import type { Completion, DeviceBuffer } from '../index.js';
import type { Call, Input } from './call.js';
import type { Operator } from './operators.js';
import { groupScan, prelude } from './prelude.js';
import { hasDoubles, type Key, type Template } from './programs.js';
import { chunksOf, itemsOf, type Tiling } from './core/tilings.js';
import type { Terms } from './terms.js';

/** What is folded, and what becomes of the states. */
export interface Fold {
  readonly terms: Terms;
  readonly operator: Operator;
  /** Stands for `values` and `hooks`, along with the keys of the terms and the operator. */
  readonly key: Key;
  /** The source of `terms`. */
  values(): string;
  /**
   * Macros for the kernels below. All define `OUTPUTS`, the parameters that are written.
   *
   * - A reduction defines `FINISH(state)`.
   * - A scan defines `OUTPUT(before, term, after)`, which gives an `output_t` from the states around a
   *   term, and `EMIT(i, item, output)`, which stores it. `item` is the `item_t` that `ITEM(i)` gives:
   *   whatever is best loaded along with the term. On a CPU with `partials`, `closing` is the state
   *   at the end of the chunk.
   * - With more `inputs`, `INPUTS` and `INPUT_NAMES` extend `OPERANDS` and `OPERAND_NAMES`.
   * - `TERM(i)` is `VALUE(i)` by default.
   */
  hooks(): string;
  readonly outputs: readonly (DeviceBuffer | null)[];
  readonly inputs?: readonly Input[];
  /** The size of `term_t` or `output_t`, whichever is larger. */
  readonly bytes: number;
}

/** The most that a `state_t` takes, in `ulong`s. */
const stateWords = 3;

const common = `
#ifndef INPUTS
#define INPUTS OPERANDS
#define INPUT_NAMES OPERAND_NAMES
#endif
#ifndef TERM
#define TERM(i) VALUE(i)
#endif
#ifndef OUTPUT
typedef term_t output_t;
#endif
#ifndef ITEM
typedef int item_t;
#define ITEM(i) 0
#endif

// Terms pass through local memory, to be loaded and stored STRIPED but combined BLOCKED.
typedef union { term_t term; output_t output; } slot_t;
#define SHARED local slot_t *stage, local state_t *scratch
#define DECLARE_SHARED(slots) local slot_t stage[slots]; local state_t scratch[2 * GROUP]

// Stages the tile at the index at, of which left terms exist. Gives what scan_group does.
static inline state_t scan_tile(INPUTS, long at, int left, state_t *total, SHARED) {
  if (left == TILE) {
    term_t terms[ITEMS];
    EACH(j) terms[j] = TERM(at + ME + j * GROUP);
    EACH(j) stage[STRIPED(j)].term = terms[j];
  } else {
    for (int k = ME; k < left; k += GROUP) stage[k].term = TERM(at + k);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  state_t own = empty();
  EACH(j) if (BLOCKED(j) < left) own = append(own, stage[BLOCKED(j)].term, at + BLOCKED(j));
  return scan_group(own, total, scratch);
}

#if COMMUTES
#define FOLD_SLOTS 1
#define LANES (GROUP == 1 ? 16 : 1)
#define BATCH (GROUP == 1 ? 16 : ITEMS)
#define EACH_OF_BATCH(j) _Pragma("unroll") for (int j = 0; j < BATCH; j++)
#define EACH_LANE(j) _Pragma("unroll") for (int j = 0; j < LANES; j++)
#else
#define FOLD_SLOTS (GROUP == 1 ? 1 : TILE)
#endif

static inline state_t fold_terms(INPUTS, long at, long end, SHARED) {
  state_t total = empty();
#if COMMUTES
  // A batch keeps many loads under way, and on a CPU independent lanes become vector instructions.
  // They are emptied now and then, so that a float sum's chain of additions stays short.
  while (at + BATCH * GROUP <= end) {
    state_t lanes[LANES];
    EACH_LANE(j) lanes[j] = empty();
    for (int turns = min((end - at) / (BATCH * GROUP), 128L); turns > 0; turns--, at += BATCH * GROUP) {
      term_t terms[BATCH];
      EACH_OF_BATCH(j) terms[j] = TERM(at + ME + j * GROUP);
      EACH_OF_BATCH(j) lanes[j % LANES] = append(lanes[j % LANES], terms[j], at + ME + j * GROUP);
    }
    EACH_LANE(j) total = combine(total, lanes[j]);
  }
  for (at += ME; at < end; at += GROUP) total = append(total, TERM(at), at);
  scan_group(total, &total, scratch);
#else
  for (; at < end; at += TILE) {
    const int left = min(end - at, (long)TILE);
    state_t tile = empty();
#if GROUP == 1
    for (int j = 0; j < left; j++) tile = append(tile, TERM(at + j), at + j);
#else
    scan_tile(INPUT_NAMES, at, left, &tile, stage, scratch);
#endif
    total = combine(total, tile);
  }
#endif
  return total;
}

static inline state_t fold_partials(global const ulong *partials, int count, local state_t *scratch) {
  const int each = (count + GROUP - 1) / GROUP, end = min((ME + 1) * each, count);
  state_t total = empty();
  for (int k = ME * each; k < end; k++) total = combine(total, ((global const state_t *)partials)[k]);
  scan_group(total, &total, scratch);
  return total;
}

kernel SIZED void fold_chunks(WRITES(ulong, partials), const int chunk, INPUTS) {
  DECLARE_SHARED(FOLD_SLOTS);
  // The last chunks go first, so that a scan may find the first ones still in the cache.
  const long number = get_num_groups(0) - 1 - get_group_id(0), begin = number * chunk;
  const state_t total = fold_terms(INPUT_NAMES, begin, min(begin + chunk, length), stage, scratch);
  if (ME == 0) ((global state_t *)partials)[number] = total;
}
`;

const reduceKernel = `
// An input of one chunk has no partials, and is folded here.
kernel SIZED void reduce(OUTPUTS, READS(ulong, partials), const int count, INPUTS) {
  DECLARE_SHARED(FOLD_SLOTS);
  state_t total;
  if (count > 1) total = fold_partials(partials, count, scratch);
  else total = fold_terms(INPUT_NAMES, 0, length, stage, scratch);
  // An output may be one of the terms.
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (ME == 0) { FINISH(total); }
}`;

const scanKernel = `
kernel SIZED void scan(OUTPUTS, READS(ulong, partials), const int chunk, INPUTS) {
  DECLARE_SHARED(GROUP == 1 ? 1 : TILE);
  state_t carry = fold_partials(partials, get_group_id(0), scratch);
#if GROUP == 1
  const state_t closing = fold_partials(partials, partials ? get_group_id(0) + 1 : 0, scratch);
#endif
  const long end = END;
  for (long at = BEGIN; at < end; at += TILE) {
    const int left = min(end - at, (long)TILE);
#if GROUP == 1
    for (long i = at; i < at + left; i++) {
      const term_t term = TERM(i);
      const state_t after = append(carry, term, i);
      const output_t output = OUTPUT(carry, term, after);
      const item_t item = ITEM(i);
      EMIT(i, item, output);
      carry = after;
    }
    // This tidies a float sum: see its combine.
    carry = combine(carry, empty());
#else
    item_t items[ITEMS];
    EACH(j) items[j] = ITEM(at + min(STRIPED(j), left - 1));
    state_t tile;
    state_t before = combine(carry, scan_tile(INPUT_NAMES, at, left, &tile, stage, scratch));
    carry = combine(carry, tile);
    EACH(j) if (BLOCKED(j) < left) {
      const term_t term = stage[BLOCKED(j)].term;
      const state_t after = append(before, term, at + BLOCKED(j));
      stage[BLOCKED(j)].output = OUTPUT(before, term, after);
      before = after;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) if (STRIPED(j) < left) {
      const output_t output = stage[STRIPED(j)].output;
      EMIT(at + STRIPED(j), items[j], output);
    }
#endif
  }
}`;

/** An odd count keeps the runs of neighbouring work-items in different banks of local memory. */
const stagedItems = (shape: Tiling, bytes: number): number => (itemsOf(shape, bytes) - 1) | 1;

function run(call: Call, fold: Fold, kernel: 'reduce' | 'scan'): Completion {
  const { terms, operator } = fold;
  const staged = kernel === 'scan' || !operator.commutes;
  const shape = staged ? call.shapes.scan : call.shapes.reduce;
  const items = staged ? stagedItems(shape, fold.bytes) : shape.items;
  const template: Template = {
    shape,
    key: [kernel, ...fold.key, ...operator.key, ...terms.key],
    source: () =>
      [
        fold.values(),
        operator.source(shape.group === 1 && hasDoubles(call.queue.device)),
        prelude(shape, items),
        `#define COMMUTES ${Number(operator.commutes)}`,
        groupScan,
        fold.hooks(),
        common,
        kernel === 'scan' ? scanKernel : reduceKernel,
      ].join('\n'),
    expressions: operator.expressions
      ? [...terms.expressions, ...operator.expressions]
      : terms.expressions,
  };
  const { groups, chunk } = chunksOf(terms.length, shape, items, call.queue.device);
  const inputs = fold.inputs ? [...terms.inputs, ...fold.inputs] : terms.inputs;
  const partials = groups > 1 ? call.temporary('ulong', groups * stateWords) : null;
  if (partials) void call.launch(template, 'fold_chunks', groups, [partials], [chunk, ...inputs]);
  return kernel === 'scan'
    ? call.launch(template, kernel, groups, fold.outputs, [partials, chunk, ...inputs])
    : call.launch(template, kernel, 1, fold.outputs, [partials, groups, ...inputs]);
}

export const runReduction = (call: Call, fold: Fold): Completion => run(call, fold, 'reduce');
export const runScan = (call: Call, fold: Fold): Completion => run(call, fold, 'scan');
