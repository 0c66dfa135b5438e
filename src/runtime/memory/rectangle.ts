/** Reads, writes and copies of a box inside a buffer that is taken as a grid. */
import { checkOptions, isRecord } from '../../base/input.js';
import { place, submit, type Completion, type Plan } from '../queue/index.js';
import type { ElementType } from '../../language/element.js';
import { tenureOf } from './host-transfer.js';
import type { Memory, MemoryAccess } from './memory.js';
import {
  arrayFor,
  copyByDetour,
  hostOptions,
  hostPart,
  readRegion,
  regionOptions,
  sizesOf,
  writeRegion,
  type DevicePart,
  type HostOptions,
  type RegionOptions,
} from './region-transfer.js';
import {
  accessOf,
  bytesIn,
  checkCounts,
  chosenRegion,
  counterpart,
  flatGrid,
  packedLike,
  pitchesOf,
  type Given,
  type Region,
} from './region.js';
import { devicePlan, handleOf } from './transfer.js';
import { checkArray } from '../../language/value.js';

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

/**
 * OpenCL counts along a row in bytes. A sub-buffer is only a longer way along the first row of its
 * allocation: PoCL 3.1 crashes on a sub-buffer's handle, and NVIDIA wants every row counted to be whole.
 */
function cornerOf({ memory }: MemoryAccess, { origin: [x, y, z], unit }: Region): BigUint64Array {
  return sizesOf([memory.origin + x * unit, y, z]);
}

const extentOf = ({ size: [x, y, z], unit }: Region): BigUint64Array => sizesOf([x * unit, y, z]);

export function rectMover(
  call: 'clEnqueueReadBufferRect' | 'clEnqueueWriteBufferRect',
  access: MemoryAccess,
): DevicePart['mover'] {
  return (region, host) => (cl, queue, blocking, pointer, event) =>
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
  const part = { access, region, mover: rectMover('clEnqueueReadBufferRect', access) };
  return submit(
    memory.owner,
    placement,
    readRegion(name, part, host, array, into ? 'borrowed' : 'own'),
  );
}

export function writeRect(
  memory: Memory,
  type: ElementType,
  array: unknown,
  given: unknown,
): Completion {
  const name = 'writeRect';
  const options = checkOptions(given, [...rectOptions, 'borrow'], name);
  const placement = place(memory.owner, options, name);
  const region = regionIn(memory, type, options, name);
  const bytes = checkArray(array, type, name, `a buffer of ${type.name}`);
  const host = hostPart(name, bytes, options, region);
  const access = accessOf(memory, 'overwrite', region);
  const part = { access, region, mover: rectMover('clEnqueueWriteBufferRect', access) };
  return submit(memory.owner, placement, writeRegion(name, part, host, tenureOf(options, name)));
}

export function copyRectPlan(from: Memory, source: Region, to: Memory, target: Region): Plan<void> {
  const [read, written] = [accessOf(from, 'read', source), accessOf(to, 'overwrite', target)];
  return devicePlan('copyRectTo', [read, written], (queue, event) =>
    from.owner.cl.clEnqueueCopyBufferRect(
      queue,
      handleOf(read),
      handleOf(written),
      cornerOf(read, source),
      cornerOf(written, target),
      extentOf(source),
      ...pitchesOf(source),
      ...pitchesOf(target),
      0,
      null,
      event,
    ),
  );
}

/** Both sides count in elements of `type`. */
export function copyRect(from: Memory, type: ElementType, to: Memory, given: unknown): Completion {
  const name = 'copyRectTo';
  const { owner } = from;
  const options = checkOptions(given, copyOptions, name);
  const source = regionIn(from, type, options, name);
  const target = counterpart(name, 'target', options, source, to.size);
  const placement = place(owner, options, name);
  if (from.root !== to.root)
    return submit(owner, placement, copyRectPlan(from, source, to, target));
  to.assertUsable(name);
  const packed = packedLike(source);
  return copyByDetour(owner, placement, bytesIn(packed), (temporary) => [
    copyRectPlan(from, source, temporary, packed),
    copyRectPlan(temporary, packed, to, target),
  ]);
}
