/**
 * Chooses the work-groups of a launch that names none. A driver must find a group size that divides
 * the range, and for most ranges every such size is a poor one. So where the kernel cannot tell, the
 * range is cut into a main part with good groups and thin strips for the rest.
 */
import type { DeviceInfo } from '../../../icd/index.js';
import { privateBytesPerGroup } from '../../base/quirks.js';
import type { Feature, KernelFacts, Signature } from '../../language/signature.js';
import { offsetFor } from '../../language/whole-size.js';

export type Sizes = readonly number[];

/** A range as the driver gets it. Without `local`, the driver chooses. */
export interface Part {
  readonly global: Sizes;
  readonly local: Sizes | undefined;
  readonly offset: Sizes | undefined;
}

export interface ShapeLimits {
  readonly info: DeviceInfo;
  /** The most work-items that a group of this kernel can have. */
  readonly largestGroup: number;
  /** The most whose private memory is sure to fit. */
  readonly stackLimit: number;
  /**
   * What clhost may choose.
   * - `parts`: it may split the range, and choose the groups of each part.
   * - `told parts`: the same, but each part must be told the size of the whole range.
   * - `whole`: it chooses the groups of a single launch.
   * - `none`: the driver chooses, unless its groups might overflow the stack.
   */
  readonly freedom: 'parts' | 'told parts' | 'whole' | 'none';
  /** Whether the driver compiles the kernel again for each new shape. */
  readonly compilesEachShape: boolean;
  readonly largestOffset: number;
}

export const product = (sizes: Sizes): number => sizes.reduce((a, b) => a * b);

export function divides(local: Sizes, global: Sizes): boolean {
  return global.every((size, axis) => size % (local[axis] as number) === 0);
}

/** A launch of at most this many groups takes less time than another call to the driver. */
const fewGroups = 1024;
/** As many work-items as fill a GPU's compute unit well, and as most GPUs allow in a group. */
const usualGroup = 256;
/** The work-items that a GPU runs in step. A row of this many reads whole lines of memory. */
const row = 32;
/** The only group sizes that a driver gets if it compiles for each. */
const fixedSizes = [4096, 64, 8, 1];
/** The private memory that a work-item is taken to need if its source is not known. */
const bytesWithoutSource = 8 * 1024;
/** The same if it is known to have an array, whose length only the compiler knows, as with an enum. */
const bytesOfUnknownArray = 256 * 1024;
const harmless: readonly Feature[] = ['atomic', 'printf', 'assert'];

/** A CPU keeps the private memory of a whole group on one thread's stack, and crashes if that is full. */
export function stackLimitOf(info: DeviceInfo, facts: KernelFacts | undefined): number {
  if (info.type !== 'cpu') return Infinity;
  const bytes = facts ? (facts.privateBytes ?? bytesOfUnknownArray) : bytesWithoutSource;
  return Math.floor(privateBytesPerGroup / bytes) || 1;
}

function groupLimit({ largestGroup, stackLimit }: ShapeLimits, wanted: number): number {
  return Math.min(largestGroup, stackLimit, wanted);
}

/** The largest group of at most `limit` work-items that divides the range, as wide as it can be. */
function dividingGroup(global: Sizes, limit: number, info: DeviceInfo): Sizes {
  let room = limit;
  return global.map((size, axis) => {
    let side = Math.min(size, room, info.maxWorkItemSizes[axis] ?? 1);
    while (size % side !== 0) side--;
    room = Math.floor(room / side);
    return side;
  });
}

/** The two groups to choose from for a range: the best of all, and the best that divides it. */
interface Groups {
  readonly best: Sizes;
  readonly dividing: Sizes;
}

function freeGroups(global: Sizes, limits: ShapeLimits): Groups {
  const { info } = limits;
  const limit = groupLimit(limits, usualGroup);
  // A range that is too short to give each compute unit a full group gets smaller ones.
  const share = 2 ** Math.floor(Math.log2(product(global) / info.maxComputeUnits));
  let room = Math.min(limit, Math.max(share, 2 * row));
  const longest = global.map((size, axis) => Math.min(size, info.maxWorkItemSizes[axis] ?? 1));
  const best = longest.map((size, axis) => {
    const side = Math.min(size, room, axis === 0 ? row : room);
    room = Math.floor(room / side);
    return side;
  });
  best[0] = Math.min(longest[0] as number, (best[0] as number) * room);
  return { best, dividing: dividingGroup(global, limit, info) };
}

/** Groups of one of the `fixedSizes`, which lie along the first axis that is long enough. */
function fixedGroups(global: Sizes, limits: ShapeLimits): Groups {
  const { info } = limits;
  const axis = global.findIndex((size) => size >= Math.min(64, Math.max(...global)));
  const length = global[axis] as number;
  // Several groups for each core let the cores end together.
  const share = Math.max(1, product(global) / (4 * info.maxComputeUnits));
  const limit = groupLimit(limits, Math.min(length, share, info.maxWorkItemSizes[axis] ?? 1));
  const sizes = fixedSizes.filter((size) => size <= limit);
  const line = (size = 1): Sizes => global.map((_, index) => (index === axis ? size : 1));
  return { best: line(sizes[0]), dividing: line(sizes.find((size) => length % size === 0)) };
}

function groupsFor(global: Sizes, limits: ShapeLimits): Groups {
  return limits.compilesEachShape ? fixedGroups(global, limits) : freeGroups(global, limits);
}

export function bestGroup(global: Sizes, limits: ShapeLimits): Sizes {
  return groupsFor(global, limits).best;
}

/** Whether a part is better launched in groups that are not the best than cut again. */
function isGoodEnough(part: Sizes, group: Sizes, wholeRange: number, limits: ShapeLimits): boolean {
  const groups = product(part) / product(group);
  if (groups <= fewGroups) return true;
  // A CPU's cores share out the groups, and one that fills their vectors runs at nearly full speed.
  if (limits.compilesEachShape)
    return product(group) >= 64 && groups <= fewGroups * limits.info.maxComputeUnits;
  // Starting groups costs a GPU little, as long as few of the range's work-items are in small ones.
  return groups <= 4 * fewGroups && groups * row <= wholeRange;
}

/** Covers `global` from `offset` exactly once, with the main part first. */
function cut(
  global: Sizes,
  offset: Sizes | undefined,
  limits: ShapeLimits,
  wholeRange = product(global),
): Part[] {
  const { best, dividing } = groupsFor(global, limits);
  if (divides(best, global)) return [{ global, local: best, offset }];
  if (isGoodEnough(global, dividing, wholeRange, limits))
    return [{ global, local: dividing, offset }];

  let [main, start] = [global, offset];
  const strips: Part[] = [];
  for (const [axis, size] of global.entries()) {
    const rest = size % (best[axis] as number);
    if (rest === 0) continue;
    const corner = start ?? global.map(() => 0);
    const first = corner[axis] as number;
    // Where the offset of the rest would be too large, the rest comes first and the main part is shifted.
    const stripLeads = first + size > limits.largestOffset;
    const stripStart = stripLeads ? corner : corner.with(axis, first + size - rest);
    strips.push(...cut(main.with(axis, rest), stripStart, limits, wholeRange));
    main = main.with(axis, size - rest);
    if (stripLeads) start = corner.with(axis, first + rest);
  }
  return [{ global: main, local: best, offset: start }, ...strips];
}

/** The part with a third dimension, from which the kernel learns the size of the whole range. */
function told({ global, local = [], offset = [] }: Part, whole: Sizes): Part {
  const rests = whole.map((size, axis) => size - (offset[axis] ?? 0) - (global[axis] as number));
  return {
    global: [global[0] ?? 1, global[1] ?? 1, 1],
    local: [local[0] ?? 1, local[1] ?? 1, 1],
    offset: [offset[0] ?? 0, offset[1] ?? 0, offsetFor(rests)],
  };
}

export function freedomOf(
  info: DeviceInfo,
  { facts, knowsWholeSize }: Pick<Signature, 'facts' | 'knowsWholeSize'>,
  checked: boolean,
): ShapeLimits['freedom'] {
  // Races are found only within a launch, and the checker's own choice is groups of one work-item.
  if (checked) return 'whole';
  // An FPGA runs one pipeline of work-items, whatever their groups.
  if (info.type !== 'cpu' && info.type !== 'gpu') return 'none';
  if (!facts?.uses.every((feature) => harmless.includes(feature))) return 'none';
  const asked = facts.workItem.filter((name) => name !== 'get_global_id');
  if (asked.length === 0) return 'parts';
  return knowsWholeSize && asked.join() === 'get_global_size' ? 'told parts' : 'none';
}

export function partsOf(global: Sizes, offset: Sizes | undefined, limits: ShapeLimits): Part[] {
  const { info, freedom, largestGroup, stackLimit, largestOffset } = limits;
  const total = product(global);
  const whole = (local?: Sizes): Part[] => [{ global, local, offset }];
  if (freedom === 'whole')
    return whole(dividingGroup(global, groupLimit(limits, usualGroup), info));
  const canBeTold = !offset && global.length < 3 && Math.max(...global) <= largestOffset;
  const leavesRoom = !offset?.some(
    (first) => first + 2 * (fixedSizes[0] as number) > largestOffset,
  );
  const mayCut = freedom === 'parts' ? leavesRoom : freedom === 'told parts' && canBeTold;
  if (mayCut && (limits.compilesEachShape || total > fewGroups)) {
    const parts = cut(global, offset, limits);
    return freedom === 'parts' || parts.length === 1
      ? parts
      : parts.map((part) => told(part, global));
  }
  if (Math.min(total, largestGroup) <= stackLimit) return whole();
  const share = Math.ceil(total / info.maxComputeUnits);
  return whole(dividingGroup(global, groupLimit(limits, share), info));
}
