/** Answers that no working driver gives. Believing one would exhaust memory, or fail obscurely later. */
import type { Pointer, Query } from '../ffi/internal.js';
import { DriverError } from './fault.js';
import type { DeviceInfo } from './info.js';

const maxHandles = 4096;
const maxAnswerSize = 16 * 1024 * 1024;

const nonsense = (what: string): DriverError => new DriverError(`It reports nonsense: ${what}.`);

/** Takes the last parameter of a call that lists handles, once the driver has filled it. */
export function checkCount(count: Pointer): void {
  const [claimed = 0] = count instanceof Uint32Array ? count : [];
  if (claimed > maxHandles) throw nonsense(`${claimed} platforms or devices`);
}

export function bounded(query: Query): Query {
  return (room, value, size) => {
    query(room, value, size);
    const [claimed = 0] = size instanceof BigUint64Array ? size : [];
    if (claimed > maxAnswerSize) throw nonsense(`an answer of ${claimed} bytes`);
  };
}

export function checkHandle(handle: bigint): void {
  if (!handle) throw nonsense('a null device');
}

const positive = ['maxComputeUnits', 'maxWorkGroupSize', 'maxMemAllocSize'] as const;

/** A custom device, or one that is not there at the moment, need not have figures. */
export function checkDevice(info: DeviceInfo): void {
  if (!info.name) throw nonsense('a device without a name');
  if (info.type === 'custom' || !info.available) return;
  const wrong =
    positive.find((key) => info[key] === 0) ??
    (![32, 64].includes(info.addressBits) && 'addressBits');
  if (wrong) throw nonsense(`${wrong} is ${info[wrong]} for ${info.name}`);
}
