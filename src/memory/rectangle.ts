/** Reads, writes and copies of a box inside a buffer that is taken as a grid. */
import { checkOptions, isRecord } from '../input.js';
import type { Work } from '../queue/command.js';
import type { Completion } from '../queue/completion.js';
import { place, submit } from '../queue/queue.js';
import type { ElementType } from './element.js';
import type { Access } from './history.js';
import type { Memory } from './memory.js';
import {
  arrayFor,
  hostOptions,
  hostPart,
  readRegion,
  regionOptions,
  sizesOf,
  writeRegion,
  type HostOptions,
  type MoveRegion,
  type RegionOptions,
} from './region-transfer.js';
import {
  accessOf,
  checkCounts,
  chosenRegion,
  counterpart,
  flatGrid,
  overlaps,
  pitchesOf,
  volume,
  type Given,
  type Region,
} from './region.js';
import { handleOf } from './transfer.js';
import { checkArray } from './value.js';

interface GridOptions extends RegionOptions {
  /** The width, height and depth that the buffer stands for, in elements. */
  readonly shape: readonly number[];
}

export interface RectOptions extends GridOptions, HostOptions {}

export interface CopyRectOptions extends GridOptions {
  /** The width, height and depth that the target stands for. By default, the region's size. */
  readonly targetShape?: readonly number[];
  readonly targetOrigin?: readonly number[];
}

const rectOptions = ['shape', ...hostOptions] as const;
const copyOptions = ['shape', ...regionOptions, 'targetShape', 'targetOrigin'] as const;

function regionIn(memory: Memory, type: ElementType, options: Given, caller: string): Region {
  const shape = checkCounts(options.shape, `${caller}: 'shape'`);
  const grid = flatGrid(caller, 'the buffer', shape, type.size, memory.size);
  return chosenRegion(caller, grid, options);
}

/** Within the whole allocation. OpenCL counts along a row in bytes. */
function cornerOf({ start }: Access, region: Region): BigUint64Array {
  const [row, slice] = pitchesOf(region);
  return sizesOf([start % row, Math.floor((start % slice) / row), Math.floor(start / slice)]);
}

const extentOf = ({ size: [x, y, z], unit }: Region): BigUint64Array => sizesOf([x * unit, y, z]);

function mover(
  call: 'clEnqueueReadBufferRect' | 'clEnqueueWriteBufferRect',
  access: Access,
  region: Region,
): MoveRegion {
  return (host) => (cl, queue, blocking, pointer, event) =>
    cl[call](
      queue,
      handleOf(access),
      blocking,
      cornerOf(access, region),
      sizesOf([0, 0, 0]),
      extentOf(region),
      ...pitchesOf(region),
      ...pitchesOf(host),
      pointer,
      0,
      null,
      event,
    );
}

export function readRect(
  memory: Memory,
  type: ElementType,
  first: unknown,
  second: unknown,
): Completion<unknown> {
  const name = 'readRect';
  const [into, given] =
    second === undefined && isRecord(first) ? [undefined, first] : [first, second];
  const options = checkOptions(given, rectOptions, name);
  const placement = place(memory.owner, options, name);
  const region = regionIn(memory, type, options, name);
  const array = into ?? arrayFor(type, region, name);
  const bytes = checkArray(array, type, name, `a buffer of ${type.name}`);
  const host = hostPart(name, bytes, options, region);
  const access = accessOf(memory, 'fetch', region);
  const move = mover('clEnqueueReadBufferRect', access, region);
  return submit(memory.owner, placement, readRegion(name, access, host, move, array));
}

export function writeRect(
  memory: Memory,
  type: ElementType,
  array: unknown,
  given: unknown,
): Completion {
  const name = 'writeRect';
  const options = checkOptions(given, rectOptions, name);
  const placement = place(memory.owner, options, name);
  const region = regionIn(memory, type, options, name);
  const bytes = checkArray(array, type, name, `a buffer of ${type.name}`);
  const host = hostPart(name, bytes, options, region);
  const access = accessOf(memory, 'overwrite', region);
  const move = mover('clEnqueueWriteBufferRect', access, region);
  return submit(memory.owner, placement, writeRegion(name, access, host, move));
}

/** Both sides count in elements of `type`. */
export function copyRect(
  memory: Memory,
  type: ElementType,
  target: Memory,
  given: unknown,
): Completion {
  const name = 'copyRectTo';
  const { owner } = memory;
  const options = checkOptions(given, copyOptions, name);
  const source = regionIn(memory, type, options, name);
  const destination = counterpart(name, 'target', options, source, target.size);
  const from = accessOf(memory, 'read', source);
  const to = accessOf(target, 'overwrite', destination);
  const pitches = [...pitchesOf(source), ...pitchesOf(destination)] as const;
  if (memory.root === target.root && (pitches[0] !== pitches[2] || pitches[1] !== pitches[3])) {
    throw new RangeError(
      `${name}: within one buffer, 'targetShape' must have the width and height of 'shape'.`,
    );
  }
  if (memory.root === target.root && overlaps(source, from.start - to.start)) {
    throw new RangeError(`${name}: the two boxes overlap. Copy through a second buffer.`);
  }
  const enqueue: Work['enqueue'] = (queue, event) =>
    owner.cl.clEnqueueCopyBufferRect(
      queue,
      handleOf(from),
      handleOf(to),
      cornerOf(from, source),
      cornerOf(to, destination),
      extentOf(source),
      ...pitches,
      0,
      null,
      event,
    );
  const work: Work<void> = {
    name,
    accesses: [from, to],
    ...(volume(source.size) > 0 && { enqueue }),
  };
  return submit(owner, place(owner, options, name), work);
}
