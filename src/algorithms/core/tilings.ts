/** How each kind of kernel divides its work on a device. */
import { checkCount, checkOptions, mismatch } from '../../base/input.js';
import { cutsLoopsShort } from '../../base/quirks.js';
import type { Device } from '../../index.js';
import { takesPtx } from './programs.js';

/**
 * A kernel's input is cut into chunks, one for each work-group, and a group goes through its chunk a
 * tile of `group * items` elements at a time.
 */
export interface Tiling {
  /** The work-items of a group: 1, which selects the loops for CPUs, or a power of two from 32. */
  readonly group: number;
  /** The elements that a work-item holds at once. Scans and sorts take fewer of those over 4 bytes. */
  readonly items: number;
  /** The most chunks for each compute unit. */
  readonly groupsPerUnit: number;
  /** The fewest elements that are worth a chunk of their own. */
  readonly leastChunk: number;
}

/** The work-items of a launch, and those of each group. */
export interface Grid {
  readonly global: number | readonly number[];
  readonly local: number | readonly number[];
}

export type Tilings = Readonly<Record<'map' | 'reduce' | 'scan' | 'sort' | 'sortPairs', Tiling>>;

/** Whether each work-group is one work-item that loops over a long stretch, as suits a CPU. */
export const isSerial = ({ group }: Tiling): boolean => group === 1;

/** `npm run bench -- setShapes` searches for better ones. */
function defaultTilings(device: Device): Tilings {
  const { type, info } = device;
  const widest = Math.min(info.maxWorkGroupSize, info.maxWorkItemSizes[0] ?? 1);
  // A group's tile and counters take up to 128 bytes of local memory for each work-item.
  // A scan's take up to 136, and it is quickest in smaller groups anyway.
  const group = 2 ** Math.floor(Math.log2(Math.min(256, widest, info.localMemSize / 128)));
  if (type !== 'gpu' || group < 32) {
    const tiling = { group: 1, items: 16, groupsPerUnit: 8, leastChunk: 32_768 };
    const scan = { ...tiling, items: 256 };
    return { map: tiling, reduce: tiling, scan, sort: tiling, sortPairs: tiling };
  }
  // Larger tiles give longer runs to write. Other compilers may hold a kernel to 256 work-items.
  const sorters = takesPtx(device) ? 512 : group;
  return {
    map: { group, items: 4, groupsPerUnit: 4096, leastChunk: 1 },
    reduce: { group, items: 16, groupsPerUnit: 8, leastChunk: 32 * group },
    scan: { group: Math.max(group / 2, 32), items: 23, groupsPerUnit: 16, leastChunk: 1 },
    sort: { group, items: 20, groupsPerUnit: 8, leastChunk: 1 },
    sortPairs: { group: sorters, items: 16, groupsPerUnit: 4, leastChunk: 1 },
  };
}

const current = new WeakMap<Device, Tilings>();

/** The tilings that calls on this device use. */
export function getShapes(device: Device): Tilings {
  const known = current.get(device);
  if (known) return known;
  if (!(device as Partial<Device> | undefined)?.info) throw mismatch('Shapes', 'a device', device);
  const tilings = defaultTilings(device);
  current.set(device, Object.freeze(tilings));
  Object.values(tilings).forEach((tiling) => Object.freeze(tiling));
  return tilings;
}

/** Changes tilings for the later calls on this device. A new `group` or `items` needs new kernels. */
export function setShapes(
  device: Device,
  changes: Partial<Record<keyof Tilings, Partial<Tiling>>>,
): void {
  const tilings = { ...getShapes(device) };
  const kinds = Object.keys(tilings) as (keyof Tilings)[];
  const given = checkOptions(changes, kinds, 'setShapes');
  for (const kind of kinds.filter((name) => given[name] !== undefined)) {
    const subject = `setShapes: '${kind}'`;
    const change = checkOptions(given[kind], Object.keys(tilings[kind]), subject);
    const tiling = { ...tilings[kind], ...change };
    for (const [name, value] of Object.entries(tiling)) {
      if (checkCount(value, `${subject}: ${name}`) === 0) {
        throw new RangeError(`${subject}: ${name} must be 1 or more.`);
      }
    }
    const { group, items } = tiling;
    if (group !== 1 && (group < 32 || group & (group - 1) || items > 32)) {
      throw new RangeError(
        `${subject}: group must be 1, or a power of two from 32 with at most 32 items.`,
      );
    }
    tilings[kind] = Object.freeze(tiling);
  }
  current.set(device, Object.freeze(tilings));
}

/** The items of `bytes` each that fit where the tiling has room for its own, of 4 bytes. */
export function itemsOf({ items }: Tiling, bytes: number): number {
  return Math.ceil((items * 4) / Math.max(bytes, 4));
}

/** The fewest work-groups that keep the device busy. */
export const groupsOf = ({ groupsPerUnit }: Tiling, { info }: Device): number =>
  groupsPerUnit * info.maxComputeUnits;

/** The most turns that one work-item's loops may take over a job of `length` elements. */
export function mostTurns(length: number, { name }: Device): number {
  // Kernels count the elements of a chunk in 32 bits.
  if (!cutsLoopsShort(name)) return 2 ** 30;
  // A work-item loops over its own chunk, and also over the results of all chunks.
  if (length <= 2 ** 27) return 8192;
  throw new RangeError(
    `${name} cuts long loops short, so algorithms take at most 2 ** 27 elements. Use another device.`,
  );
}

export interface Chunks {
  readonly groups: number;
  /** The elements of each but the last: a whole number of tiles. */
  readonly chunk: number;
}

/**
 * Even an empty input has one chunk, so that its call still has a place in the queue. `turns` is the most
 * turns of loops that one element takes.
 */
export function chunksOf(
  length: number,
  tiling: Tiling,
  items: number,
  device: Device,
  turns = 4,
): Chunks {
  const tile = tiling.group * items;
  const share = Math.max(length / groupsOf(tiling, device), tiling.leastChunk);
  const chunk =
    Math.ceil(Math.min(share, mostTurns(length, device) / Math.ceil(turns / 4)) / tile) * tile;
  return { groups: Math.ceil(length / chunk) || 1, chunk };
}

export const gridOf = (groups: number, { group }: Tiling): Grid => ({
  global: groups * group,
  local: group,
});

export const powerOfTwoFrom = (count: number): number =>
  2 ** Math.ceil(Math.log2(Math.max(count, 1)));
