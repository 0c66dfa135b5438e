/** How each kind of kernel divides its work on a device. */
import { checkCount, checkOptions, mismatch } from '../base/input.js';
import { cutsLoopsShort } from '../base/quirks.js';
import type { Device } from '../index.js';

/**
 * A kernel's input is cut into chunks, one for each work-group, and a group goes through its chunk a
 * tile of `group * items` elements at a time.
 */
export interface Shape {
  /** The work-items of a group: 1, which selects the loops for CPUs, or a power of two from 32. */
  readonly group: number;
  /** The elements that a work-item holds at once. Scans and sorts take fewer of those over 4 bytes. */
  readonly items: number;
  /** The most chunks for each compute unit. */
  readonly groupsPerUnit: number;
  /** The fewest elements that are worth a chunk of their own. */
  readonly leastChunk: number;
}

export type Shapes = Readonly<Record<'map' | 'reduce' | 'scan' | 'sort' | 'sortPairs', Shape>>;

/** Whether its compiler takes inline PTX, in a version whose warps can vote. */
export const takesPtx = ({ info }: Device): boolean =>
  info.extensions.includes('cl_nv_compiler_options') && info.numericVersion !== undefined;

/** `npm run bench -- setShapes` searches for better ones. */
function defaultShapes(device: Device): Shapes {
  const { type, info } = device;
  const widest = Math.min(info.maxWorkGroupSize, info.maxWorkItemSizes[0] ?? 1);
  // A group's tile and counters take up to 128 bytes of local memory for each work-item.
  // A scan's take up to 136, and it is quickest in smaller groups anyway.
  const group = 2 ** Math.floor(Math.log2(Math.min(256, widest, info.localMemSize / 128)));
  if (type !== 'gpu' || group < 32) {
    const shape = { group: 1, items: 16, groupsPerUnit: 8, leastChunk: 32_768 };
    const scan = { ...shape, items: 256 };
    return { map: shape, reduce: shape, scan, sort: shape, sortPairs: shape };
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

const current = new WeakMap<Device, Shapes>();

/** The shapes that calls on this device use. */
export function getShapes(device: Device): Shapes {
  const known = current.get(device);
  if (known) return known;
  if (!(device as Partial<Device> | undefined)?.info) throw mismatch('Shapes', 'a device', device);
  const shapes = defaultShapes(device);
  current.set(device, Object.freeze(shapes));
  Object.values(shapes).forEach((shape) => Object.freeze(shape));
  return shapes;
}

/** Changes shapes for the later calls on this device. A new `group` or `items` needs new kernels. */
export function setShapes(
  device: Device,
  changes: Partial<Record<keyof Shapes, Partial<Shape>>>,
): void {
  const shapes = { ...getShapes(device) };
  const kinds = Object.keys(shapes) as (keyof Shapes)[];
  const given = checkOptions(changes, kinds, 'setShapes');
  for (const kind of kinds.filter((name) => given[name] !== undefined)) {
    const subject = `setShapes: '${kind}'`;
    const change = checkOptions(given[kind], Object.keys(shapes[kind]), subject);
    const shape = { ...shapes[kind], ...change };
    for (const [name, value] of Object.entries(shape)) {
      if (checkCount(value, `${subject}: ${name}`) === 0) {
        throw new RangeError(`${subject}: ${name} must be 1 or more.`);
      }
    }
    const { group, items } = shape;
    if (group !== 1 && (group < 32 || group & (group - 1) || items > 32)) {
      throw new RangeError(
        `${subject}: group must be 1, or a power of two from 32 with at most 32 items.`,
      );
    }
    shapes[kind] = Object.freeze(shape);
  }
  current.set(device, Object.freeze(shapes));
}

/** The items of `bytes` each that fit where the shape has room for its own, of 4 bytes. */
export function itemsOf({ items }: Shape, bytes: number): number {
  return Math.ceil((items * 4) / Math.max(bytes, 4));
}

export interface Chunks {
  readonly groups: number;
  /** The elements of each but the last: a whole number of tiles. */
  readonly chunk: number;
}

function longestChunk(length: number, { name }: Device, turns: number): number {
  // Kernels count the elements of a chunk in 32 bits.
  if (!cutsLoopsShort(name)) return 2 ** 30;
  // A work-item loops over its own chunk, and also over the results of all chunks.
  if (length <= 2 ** 27) return Math.min(8192, 32_768 / turns);
  throw new RangeError(
    `${name} cuts long loops short, so algorithms take at most 2 ** 27 elements. Use another device.`,
  );
}

/**
 * Even an empty input has one chunk, so that its call still has a place in the queue. `turns` is the most
 * turns of loops that one element takes.
 */
export function chunksOf(
  length: number,
  shape: Shape,
  items: number,
  device: Device,
  turns = 1,
): Chunks {
  const tile = shape.group * items;
  const share = length / (shape.groupsPerUnit * device.info.maxComputeUnits);
  const most = longestChunk(length, device, turns);
  const chunk = Math.ceil(Math.min(Math.max(share, shape.leastChunk), most) / tile) * tile;
  return { groups: Math.ceil(length / chunk) || 1, chunk };
}
