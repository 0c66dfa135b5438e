/** Moves a region of a buffer or an image to and from a region of a host array. */
import { CL } from '../../../ffi/index.js';
import type { MemoryOwner } from './owner.js';
import { submit } from '../queue/index.js';
import type { CommandOptions, Completion, Placement, Plan, Route } from '../queue/index.js';
import type { ElementType, TypedArray } from '../../language/element.js';
import { checkTransferSize, intact } from '../../base/host-array.js';
import { Memory, type MemoryAccess } from './memory.js';
import {
  bandOf,
  bytesIn,
  copyRows,
  counterpart,
  hasGaps,
  packedLike,
  pitchesOf,
  spanOf,
  type Given,
  type Region,
  type Triple,
} from './region.js';
import { inSlices, sideOf, smallTransfer } from './host-copy.js';
import { mostAtOnce, throughRing, type DeviceSide, type Move } from './host-routes.js';
import { chunkSize } from './passage.js';
import { Read, readToHost, writeFromHost, type Tenure } from './host-transfer.js';

export interface RegionOptions extends CommandOptions {
  /** Its first corner, with one number for each dimension. By default, zeros. */
  readonly origin?: readonly number[];
  /** By default, all from `origin` on. */
  readonly size?: readonly number[];
}

/** For a host array that holds more than the region. */
export interface HostOptions {
  /** The width, height and depth that the array stands for. By default, the region's size. */
  readonly hostShape?: readonly number[];
  /** Where the region starts in that shape. */
  readonly hostOrigin?: readonly number[];
}

export const regionOptions = ['origin', 'size', 'queue', 'after'] as const;
export const hostOptions = [...regionOptions, 'hostShape', 'hostOrigin'] as const;

/** A region of an array, and its bytes from the first to the last. */
export interface HostPart {
  readonly region: Region;
  readonly span: Uint8Array;
  /** Of the span, whatever becomes of its memory. */
  readonly length: number;
}

/** A region on a device. */
export interface DevicePart {
  readonly access: MemoryAccess;
  readonly region: Region;
  /** The driver's call for all or some of it, and host memory that starts at the first byte of that. */
  readonly mover: (device: Region, host: Region) => Move;
}

/** A large region is cut into bands across its outermost dimension. */
function deviceSide({ access, region, mover }: DevicePart, host: Region): DeviceSide {
  const { owner } = access.memory;
  const move = mover(region, host);
  const mostWhole = owner.hasCopyEngines ? smallTransfer : mostAtOnce;
  if (bytesIn(region) <= mostWhole || !owner.cl.inProcess) return { move };
  const axis = region.size.findLastIndex((count) => count > 1);
  const step = [host.unit, ...pitchesOf(host)][axis] as number;
  if (step > chunkSize) return { move };
  return throughRing(owner, move, {
    step,
    enqueue(queue, from, size, chunk, event) {
      const band = bandOf(region, axis, from / step, Math.ceil(size / step));
      mover(band, host)(owner.cl, queue, CL.NON_BLOCKING, chunk, event);
    },
  });
}

export function hostPart(
  caller: string,
  bytes: Uint8Array,
  options: Given,
  device: Region,
  shape?: readonly number[],
): HostPart {
  const region = counterpart(caller, 'host', options, device, bytes.length, shape);
  const expected = bytesIn({ ...region, size: region.shape });
  // Most often, its items are not what the device's are.
  if (options.hostShape === undefined && bytes.length > expected) {
    throw new RangeError(
      `${caller}: the array has ${bytes.length} bytes, but ${region.shape.join(' x ')} items take ` +
        `${expected}. To use a part of it, give 'hostShape'.`,
    );
  }
  const [offset, length] = spanOf(region);
  return { region, span: bytes.subarray(offset, offset + length), length };
}

/** An array that holds just `region`. */
export function arrayFor({ scalar }: ElementType, region: Region, caller: string): TypedArray {
  const memory = new ArrayBuffer(checkTransferSize(bytesIn(region), caller));
  return new (scalar?.array ?? Uint8Array)(memory);
}

export function writeRegion(
  name: string,
  part: DevicePart,
  { region, span, length }: HostPart,
  tenure: Tenure,
): Plan<void> {
  const size = bytesIn(region);
  // A narrow region of a wide array would take far longer to copy with its gaps.
  if (length <= 2 * size || (tenure === 'borrowed' && size > smallTransfer)) {
    return writeFromHost(name, part.access, deviceSide(part, region), tenure, span, length);
  }
  const packed = new Uint8Array(size);
  copyRows('pack', packed, intact(span, length, name), region);
  return writeFromHost(name, part.access, deviceSide(part, packedLike(region)), tenure, packed);
}

export function readRegion<Result>(
  name: string,
  part: DevicePart,
  { region, span, length }: HostPart,
  result: Result,
  tenure: 'borrowed' | 'own',
): Plan<Result> {
  if (!hasGaps(region)) {
    return readToHost(name, part.access, deviceSide(part, region), tenure, result, span, length);
  }
  // A copy of the span would come back whole, over what the array has between the rows.
  const packed = new Uint8Array(bytesIn(region));
  const unpack = (row?: number, deadline?: number): number =>
    copyRows('unpack', packed, intact(span, length, name), region, row, deadline);
  const { access } = part;
  const device = deviceSide(part, packedLike(region));
  const host = sideOf(name, 'receive', packed, packed.length);
  const open: Plan<Result>['open'] = () => {
    const read = new Read(access.memory.owner, device, host, false, result);
    const rows = region.size[1] * region.size[2];
    let unpacked = 0;
    /** A large region is unpacked in slices. If the array is lost meanwhile, the result says so. */
    const thenUnpack = (route: Route): Route => ({
      waits: 'aside',
      async go(queue, event) {
        await route.go(queue, event);
        unpacked = await inSlices(rows, unpack).then(
          () => rows,
          () => 0,
        );
      },
    });
    return {
      route(isAlone) {
        const route = read.route(isAlone);
        return route?.waits === 'aside' ? thenUnpack(route) : route;
      },
      detach: () => read.detach(),
      result: () => (read.result(), unpack(unpacked), result),
      cleanUp: () => read.cleanUp(),
    };
  };
  return { name, accesses: [access], borrows: span, open };
}

/**
 * A copy within one allocation, in two steps. OpenCL forbids overlaps, and drivers also see them
 * where there are none, as Intel's does between the layers of an image.
 */
export function copyByDetour(
  owner: MemoryOwner,
  placement: Placement,
  size: number,
  steps: (temporary: Memory) => [Plan<void>, Plan<void>],
): Completion {
  const temporary = Memory.allocate(owner, size);
  try {
    const [there, back] = steps(temporary);
    // The temporary buffer orders the two, and carries a failure from one to the other.
    void submit(owner, placement, there);
    return submit(owner, { ...placement, after: [] }, back);
  } finally {
    temporary.dispose();
  }
}

/** Three `size_t`, from Node's pool: giving a small array memory of its own costs as much as a call. */
export function sizesOf([x, y, z]: Triple): BigUint64Array {
  const { buffer, byteOffset } = Buffer.allocUnsafe(24);
  const sizes = new BigUint64Array(buffer, byteOffset, 3);
  [sizes[0], sizes[1], sizes[2]] = [BigInt(x), BigInt(y), BigInt(z)];
  return sizes;
}
