/**
 * Stable sorts of the lines of packed arrays: short lines in local memory, and long ones by radix passes.
 * A GPU merges those in between, and a CPU deals wide keys into buckets. Keys and values are moved as bits.
 */
import { cutsLoopsShort } from '../../base/quirks.js';
import { reads, replaces, updates, type Arguments, type Use } from '../core/arguments.js';
import type { Call } from '../core/call.js';
import { programOf } from '../core/operands.js';
import { takesPtx, template, typedefs } from '../core/programs.js';
import { scalars, typeOf, type Scalar } from '../core/scalars.js';
import { Terms } from '../core/terms.js';
import {
  chunksOf,
  gridOf,
  groupsOf,
  isSerial,
  itemsOf,
  mostTurns,
  powerOfTwoFrom,
} from '../core/tilings.js';
import { mayOverlap, narrowed, View } from '../core/view.js';
import bucketSort from '../kernels/bucket-sort.cl';
import groupScan from '../kernels/group-scan.cl';
import mergePath from '../kernels/merge-path.cl';
import merge from '../kernels/merge.cl';
import ordered from '../kernels/ordered.cl';
import radix from '../kernels/radix.cl';
import select from '../kernels/select.cl';
import shortSort from '../kernels/short-sort.cl';
import { Fold } from './fold.js';
import { asBits, compute, copy, copyOf } from './map.js';
import { extreme } from './operators.js';

/** Keys, and the values that move with them, in the shape `[lines, length]`. */
export interface Pairs {
  /** As a target, `null` drops them. */
  readonly keys: View | null;
  /** As a source, `null` stands for the indices, if the target has values. */
  readonly values: View | null;
}

type Source = Pairs & { readonly keys: View };

const infinities: Partial<Record<string, string>> = {
  half: '0x7c00',
  float: '0x7f800000',
  double: '0x7ff0000000000000',
};

interface Variant {
  readonly kernels: string;
  /** Integers of either sign share their kernels. */
  readonly key: Scalar;
  readonly value: Scalar | undefined;
  readonly position: Scalar;
  readonly votes: boolean;
  readonly group: number;
  readonly items: number;
}

const program = template(({ kernels, key, value, position, votes, group, items }: Variant) =>
  programOf(
    { GROUP: group, ITEMS: items, HAS_VALUES: !!value, VOTES: votes && group > 1 },
    typedefs({
      key_t: key.bits,
      keys_t: `${key.bits}16`,
      value_t: value?.stored ?? 'uchar',
      position_t: position.name,
    }),
    `#define INFINITE ${infinities[key.name] ?? 0}`,
    `#define AS_KEYS as_${key.bits}16`,
    ordered,
    groupScan,
    kernels,
  ),
);

/** The smallest type that kernels can count `length` elements in. */
export const positionType = (length: number): Scalar =>
  length < 2 ** 32 ? scalars.uint : scalars.ulong;

const sizesOf = ({ shape }: View): [lines: number, length: number] => shape as [number, number];

export function temporaryLike(
  call: Call,
  view: View,
  length = sizesOf(view)[1],
  type = typeOf(view, call.name),
): View {
  const [lines] = sizesOf(view);
  return new View(call.temporary(type, lines * length), [lines, length]);
}

function typesOf(
  call: Call,
  from: Source,
  to: Pairs,
): Pick<Variant, 'key' | 'value' | 'position' | 'votes'> {
  const key = typeOf(from.keys, call.name);
  return {
    key: key.kind === 'float' ? key : scalars[key.bits],
    value: to.values ? scalars[typeOf(to.values, call.name).bits] : undefined,
    position: positionType(sizesOf(from.keys)[1]),
    votes: takesPtx(call.device),
  };
}

function flipOf(keys: View, descending: boolean): bigint {
  const { kind, least, size } = typeOf(keys, 'sort');
  // For a signed type, its least value is the sign bit.
  const sign = kind === 'signed' ? -BigInt(least) : 0n;
  return BigInt.asUintN(8 * size, descending ? ~sign : sign);
}

/** Whether a kernel can have 4,096 counters and more in local memory, and loop over those at will. */
const hasTables = ({ device }: Call): boolean =>
  device.info.localMemSize >= 32_768 && !cutsLoopsShort(device.name);

const passed = (use: (view: View) => Use, view: View | null): Use | null =>
  view && use(asBits(view));

/** The arguments `name_keys` and `name_values`. */
const named = (name: string, use: (view: View) => Use, { keys, values }: Pairs): Arguments => ({
  [`${name}_keys`]: passed(use, keys),
  [`${name}_values`]: passed(use, values),
});

/** The work-items and the keys for each, of a sort in local memory. */
function shortTiling({ tilings, device }: Call, keys: View): { group: number; items: number } {
  const { group } = tilings.sort;
  if (group > 1) return { group, items: itemsOf(tilings.sortPairs, typeOf(keys, 'sort').size) | 1 };
  return {
    group,
    items: Math.min(tilings.sort.items * 16 - 1, Math.floor(Math.sqrt(mostTurns(0, device)))),
  };
}

/** Whether lines that are not short are sorted in buckets, or else by digits. */
function takesBuckets(call: Call, keys: View): boolean {
  return isSerial(call.tilings.sort) && typeOf(keys, call.name).size >= 4 && hasTables(call);
}

function capacityOf(call: Call, keys: View): number {
  const { group, items } = shortTiling(call, keys);
  return Math.min(group * items, group > 1 ? Infinity : takesBuckets(call, keys) ? 64 : 255);
}

const [shortKernels, mergeKernels] = [mergePath + shortSort, mergePath + merge];

function sortShort(call: Call, from: Source, to: Pairs, descending: boolean): void {
  const [lines, length] = sizesOf(from.keys);
  const { group, items } = shortTiling(call, from.keys);
  const tiling = call.tilings.sort;
  const turns = Math.min(
    Math.max((lines * length ** 2) / groupsOf(tiling, call.device), 16 * tiling.leastChunk),
    mostTurns(0, call.device),
  );
  const tiles = Math.ceil(length / (group * items));
  const width =
    group > 1
      ? Math.min(powerOfTwoFrom(length / items), group)
      : Math.ceil(turns / Math.max(length, 8) ** 2);
  const groups = Math.ceil(group > 1 ? (lines * tiles * width) / group : lines / width);
  const source = program({ kernels: shortKernels, ...typesOf(call, from, to), group, items });
  call.launch(source, 'sort_lines', gridOf(groups, tiling), {
    ...named('to', replaces, to),
    keys: passed(reads, from.keys),
    values: passed(reads, from.values),
    lines,
    length,
    kept: sizesOf((to.keys ?? to.values) as View)[1],
    tiles,
    width,
    flip: flipOf(from.keys, descending),
  });
}

const spareFor = (call: Call, keys: View, { values }: Pairs): Pairs => ({
  keys: temporaryLike(call, keys),
  values: values && temporaryLike(call, values),
});

/** Two places to go back and forth between. After so many `moves` from the first, the pairs are in `to`. */
function placesFor(call: Call, keys: View, to: Pairs, moves: number): [Pairs, Pairs] {
  const home = { ...to, keys: to.keys ?? temporaryLike(call, keys) };
  const spare = spareFor(call, keys, to);
  return moves % 2 ? [spare, home] : [home, spare];
}

const mergesOf = (call: Call, keys: View): number =>
  Math.log2(powerOfTwoFrom(sizesOf(keys)[1] / capacityOf(call, keys)));

/** A merge is one launch, and a pass for each byte of the keys is two or three. */
const takesMerges = (call: Call, keys: View): boolean =>
  !isSerial(call.tilings.sort) && mergesOf(call, keys) <= 1.4 * typeOf(keys, call.name).size;

function sortByMerges(call: Call, from: Source, to: Pairs, descending: boolean): void {
  const [lines, length] = sizesOf(from.keys);
  const { group, items } = shortTiling(call, from.keys);
  const tiles = Math.ceil(length / (group * items));
  const source = program({ kernels: mergeKernels, ...typesOf(call, from, to), group, items });
  let [sorted, other] = placesFor(call, from.keys, to, mergesOf(call, from.keys));
  sortShort(call, from, sorted, descending);
  for (let run = group * items; run < length; run *= 2, [sorted, other] = [other, sorted]) {
    call.launch(source, 'merge_runs', gridOf(lines * tiles, call.tilings.sort), {
      ...named('from', reads, sorted),
      ...named('to', replaces, 2 * run < length ? other : to),
      length,
      tiles,
      run,
      flip: flipOf(from.keys, descending),
    });
  }
}

/** A CPU sorts a part for each core, mostly within its cache. */
function sortInBuckets(call: Call, from: Source, to: Pairs, descending: boolean): void {
  const [lines, length] = sizesOf(from.keys);
  const [tiling, { device }] = [call.tilings.sort, call];
  const wanted = Math.min(device.info.maxComputeUnits / lines, length / tiling.leastChunk);
  const parts = powerOfTwoFrom(Math.max(wanted, length / 2 ** 30));
  const [chunk, merges] = [Math.ceil(length / parts), Math.log2(parts)];
  const width = Math.ceil(
    Math.max((lines * parts) / groupsOf(tiling, device), tiling.leastChunk / 8 / chunk),
  );
  const source = program({ kernels: bucketSort, ...typesOf(call, from, to), group: 1, items: 8 });
  const common = { lines, length, parts, chunk, width, flip: flipOf(from.keys, descending) };
  let [sorted, other] = placesFor(call, from.keys, to, merges);
  call.launch(source, 'sort_parts', gridOf(Math.ceil((lines * parts) / width), tiling), {
    ...common,
    ...named('from', reads, from),
    ...named('to', replaces, sorted),
    ...named('spare', replaces, other),
  });
  for (let run = chunk; run < parts * chunk; run *= 2, [sorted, other] = [other, sorted]) {
    const args = {
      ...common,
      run,
      ...named('from', reads, sorted),
      ...named('to', replaces, other),
    };
    call.launch(source, 'merge_parts', gridOf(lines * parts, tiling), args);
  }
}

/** Where each pass goes. An even number of passes goes back and forth, and ends in `to`. */
function targetsOf(call: Call, keys: View, to: Pairs, passes: number): Pairs[] {
  if (passes === 1) return [to];
  const spare = spareFor(call, keys, to);
  const home = { ...to, keys: to.keys ?? (passes > 2 ? temporaryLike(call, keys) : null) };
  return Array.from({ length: passes }, (_, pass) =>
    pass === passes - 1 ? to : pass % 2 ? home : spare,
  );
}

function sortByDigits(call: Call, from: Source, to: Pairs, descending: boolean): void {
  const [lines, length] = sizesOf(from.keys);
  const types = typesOf(call, from, to);
  const tiling = to.values ? call.tilings.sortPairs : call.tilings.sort;
  const { group } = tiling;
  const most = itemsOf(tiling, Math.max(types.key.size, types.value?.size ?? 0));
  // Too few tiles would leave most of a GPU idle, while each takes long.
  const isSmall = !isSerial(tiling) && lines * length <= 64 * group * most;
  const items = isSmall ? Math.ceil(most / 4) : most;
  const source = program({ kernels: radix, ...types, group, items });
  const { chunk } = chunksOf(lines * length, tiling, items, call.device);
  const [chunks, tiles] = [Math.ceil(length / chunk), Math.ceil(length / (group * items))];
  const counts = call.temporary(types.position, 256 * lines * chunks);
  const earlier = isSerial(tiling) ? null : call.temporary(scalars.uint, 256 * lines * tiles);
  // Where they are few, each group adds up the counts for itself, which is quicker than another launch.
  const areFew = chunks <= 32 || (!isSerial(tiling) && lines * chunks <= 256);
  const totals = areFew ? null : call.temporary(types.position, 256 * lines);
  const common = { length, tiles, chunk, chunks, flip: flipOf(from.keys, descending) };
  const launch = (kernel: string, groups: number, args: Arguments): void =>
    call.launch(source, kernel, gridOf(lines * groups, tiling), Object.assign(args, common));

  const apart = (view: View | null, target: View | null): View | null =>
    types.key.size === 1 && view && target && mayOverlap(view, target) ? copyOf(call, view) : view;
  let [keys, values] = [
    passed(reads, apart(from.keys, to.keys)),
    passed(reads, apart(from.values, to.values)),
  ];
  targetsOf(call, from.keys, to, types.key.size).forEach((target, pass) => {
    const shift = 8 * pass;
    launch('count_digits', chunks, {
      counts: replaces(counts),
      earlier: earlier && replaces(earlier),
      keys,
      shift,
    });
    if (totals) launch('add_counts', 256, { counts: updates(counts), totals: replaces(totals) });
    const [toKeys, toValues] = [passed(replaces, target.keys), passed(replaces, target.values)];
    launch('place', isSerial(tiling) ? chunks : tiles, {
      to_keys: toKeys,
      to_values: toValues,
      keys,
      values,
      counts: reads(counts),
      totals: totals && reads(totals),
      earlier: earlier && reads(earlier),
      shift,
    });
    [keys, values] = [toKeys && reads(toKeys.view), toValues && reads(toValues.view)];
  });
}

/** `to` may be `from`, which is otherwise left as it is. If its lines are shorter, it gets the start of each. */
export function sortLines(call: Call, from: Source, to: Pairs, descending: boolean): void {
  const [, length] = sizesOf(from.keys);
  const first = (to.keys ?? to.values) as View;
  const [, kept] = sizesOf(first);
  if (first.length === 0) return;
  if (length <= capacityOf(call, from.keys)) {
    sortShort(call, from, to, descending);
    return;
  }
  const sortLong = takesBuckets(call, from.keys)
    ? sortInBuckets
    : takesMerges(call, from.keys)
      ? sortByMerges
      : sortByDigits;
  if (kept === length) {
    sortLong(call, from, to, descending);
    return;
  }
  const whole = {
    keys: to.keys && temporaryLike(call, to.keys, length),
    values: to.values && temporaryLike(call, to.values, length),
  };
  sortLong(call, from, whole, descending);
  for (const part of ['keys', 'values'] as const) {
    if (to[part]) copy(call, narrowed(whole[part] as View, 1, 0, kept), to[part]);
  }
}

/** The `uint`s of a `pass_t` in select.cl, and the bits of its digits. */
const [passWords, digitBits] = [10 + 2 * 2048, 11];

/** Whether `keysAt` is quicker than a sort. Its tables must be small beside a line. */
export function selects(call: Call, keys: View): boolean {
  const [lines, length] = sizesOf(keys);
  return lines > 0 && length >= 16_384 && length < 2 ** 32 && hasTables(call);
}

/** For each line, the keys that a sort would put at the two places, and a third that is NaN if any key is. */
export function keysAt(call: Call, keys: View, low: number, high: number): View {
  const [lines, length] = sizesOf(keys);
  const types = typesOf(call, { keys, values: null }, { keys, values: null });
  const tiling = call.tilings.reduce;
  const items = isSerial(tiling) ? 32 : itemsOf(tiling, types.key.size);
  const source = program({ kernels: select, ...types, group: tiling.group, items });
  const { chunk } = chunksOf(lines * length, tiling, items, call.device);
  const [chunks, count] = [Math.ceil(length / chunk), Math.ceil((8 * types.key.size) / digitBits)];
  const passes = call.temporary(scalars.uint, lines * count * passWords);
  const found = temporaryLike(call, keys, 3);
  const flip = flipOf(keys, false);
  call.launch(source, 'clear', gridOf(lines * count, tiling), { passes: replaces(passes) });
  for (let pass = 0; pass < count; pass++) {
    const args = { passes: updates(passes), keys: reads(asBits(keys)), length, chunk, chunks };
    call.launch(source, 'count_candidates', gridOf(lines * chunks, tiling), {
      ...args,
      pass,
      low,
      high,
      flip,
    });
  }
  call.launch(source, 'pick', gridOf(lines, tiling), {
    found: replaces(asBits(found)),
    passes: reads(passes),
    flip,
  });
  return found;
}

/** The length of the blocks that `selectLines` cuts a line into. None if a sort would be as quick. */
function blockSize(call: Call, keys: View, k: number): number | undefined {
  const [lines, length] = sizesOf(keys);
  const capacity = capacityOf(call, keys);
  const isLooping = isSerial(call.tilings.sort);
  if (k === 0 || length < 24 * k || length <= 64) return undefined;
  if (length <= capacity && !isLooping && lines * length <= 3e6) return undefined;
  const even = Math.sqrt(length / k);
  // A GPU does best if the chosen blocks fit in local memory, and a CPU if a block fills its vectors.
  const size = isLooping
    ? length >= 128 * k
      ? 32 * Math.ceil(even / 32)
      : even
    : Math.min(even, Math.max(capacity / (k + 1), 32));
  return size >= 16 ? 8 * Math.floor(size / 8) : Math.floor(size);
}

/**
 * What `sortLines` gives with indices as values, where few are kept. Lines are cut into blocks. The best k
 * keys are in the k blocks that have the best keys, or past the last whole block, so only those are sorted.
 */
export function selectLines(
  call: Call,
  keys: View,
  to: Pairs & { readonly values: View },
  descending: boolean,
): void {
  const [[lines, length], [, k]] = [sizesOf(keys), sizesOf(to.values)];
  const size = blockSize(call, keys, k);
  if (!size || lines === 0) {
    sortLines(call, { keys, values: null }, to, descending);
    return;
  }

  const type = typeOf(keys, call.name);
  const blocks = Math.floor(length / size);
  const best = temporaryLike(call, keys, blocks);
  const x = new View(keys.buffer, [lines, blocks, size], [length, size, 1], keys.offset);
  const term = type.name === 'half' ? scalars.float : type;
  const operator = extreme({ term, wanted: descending ? 'max' : 'min', nanLoses: !descending });
  new Fold(call, {
    terms: new Terms(call, 'x', { x }),
    coordinates: [[0, 1], [2]],
    operator,
    type,
  }).reduce(best);

  const chosen = temporaryLike(call, keys, k, positionType(length));
  selectLines(call, best, { keys: null, values: chosen }, descending);
  // Equal keys must meet the sort in their own order.
  sortLines(call, { keys: chosen, values: null }, { keys: chosen, values: null }, false);

  const [inBlocks, skipped] = [k * size, (blocks - k) * size];
  const count = length - skipped;
  const places = temporaryLike(call, to.values, count);
  const where =
    'line = i / count; p = i % count; p < inBlocks ? chosen[line, p / size] * size + p % size : p + skipped';
  compute(call, where, { chosen, count, size, inBlocks, skipped }, places);
  const candidates = temporaryLike(call, keys, count);
  compute(call, 'x[i / count, places]', { x: asBits(keys), places, count }, asBits(candidates));
  sortLines(call, { keys: candidates, values: places }, to, descending);
}
