/** Host memory of our own, which a driver may use whatever happens to the user's array. */
import { totalmem } from 'node:os';
import pLimit from 'p-limit';
import {
  addressOf,
  allocateMemory,
  atWorkerEnd,
  clock,
  copyInParallel,
  copyMemory,
  freeCall,
  hostMemory,
  freeMemory,
  freeOffThread,
} from '../../../ffi/internal.js';
import { intact } from '../../base/host-array.js';
import { Pool, type Block } from './pool.js';
import type { Staging } from './staging.js';

const MiB = 1024 * 1024;

/** Up to here, a copy on this thread is quicker than a trip to another. */
export const smallTransfer = MiB;

/** While the copies of waiting writes hold this much, more are refused. */
export const copyLimit = Math.min(
  2048 * MiB,
  Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 4),
);

/** The first use of new memory takes several times as long as a copy, so large copies are reused. */
const pool = new Pool<bigint>(copyLimit);
/** From about here on, the C library gives freed memory back to the system. */
const leastPooled = 128 * 1024;

function newBlock(size: number): Block<bigint> {
  const handle = allocateMemory(size);
  const cancelHook = atWorkerEnd(freeCall().address, handle);
  const release = (): void => {
    cancelHook?.();
    freeOffThread(handle).catch(() => freeMemory(handle));
  };
  return { handle, size, release };
}

export interface HostCopy {
  readonly address: bigint;
  readonly free: () => void;
}

export function takeCopy(staging: Staging, size: number): HostCopy {
  const slot = staging.takeSlot(size);
  if (slot) return slot;
  if (size < leastPooled) return hostMemory(size);
  const step = size > smallTransfer ? MiB : leastPooled;
  const rounded = Math.ceil(size / step) * step;
  const block = pool.take(rounded) ?? newBlock(rounded);
  return { address: block.handle, free: () => pool.put(block) };
}

/** The milliseconds for which a slice holds the event loop. */
const sliceTime = 0.75;
const oneAtATime = pLimit(1);

/** Runs `step`, which works until its deadline, in a turn of the event loop of its own. */
export function inSlice<Result>(step: (deadline: number) => Result): Promise<Result> {
  return oneAtATime(async () => {
    await clock.nextTurn();
    return step(clock.now() + sliceTime);
  });
}

/** Does long work on this thread in slices. `step` goes on from `done`, and returns how much it did. */
export async function inSlices(
  total: number,
  step: (done: number, deadline: number) => number,
): Promise<void> {
  for (let done = 0; done < total;) done += await inSlice((deadline) => step(done, deadline));
}

/** The host's side of a transfer. */
export interface HostSide {
  /** `'send'` takes bytes from it, and `'receive'` puts them there. */
  readonly direction: 'send' | 'receive';
  readonly size: number;
  /** Good until this thread runs the user's code again. Throws if the array has lost its memory. */
  readonly address: () => bigint;
}

export function sideOf(
  name: string,
  direction: HostSide['direction'],
  bytes: Uint8Array,
  size: number,
): HostSide {
  return { direction, size, address: () => addressOf(intact(bytes, size, name)) };
}

/** Copies between `host`, from its byte `from` on, and the memory at `other`. Returns how far it got. */
export function exchange(
  host: HostSide,
  other: bigint,
  from = 0,
  size = host.size,
  deadline?: number,
): number {
  const own = host.address() + BigInt(from);
  const [target, source] = host.direction === 'send' ? [other, own] : [own, other];
  if (size > smallTransfer) return copyInParallel(target, source, size, deadline);
  copyMemory(target, source, size);
  return size;
}

/** The same, with the event loop turning. An array that is detached between two slices rejects it. */
export function exchangeInSlices(host: HostSide, other: bigint): Promise<void> {
  return inSlices(host.size, (done, deadline) =>
    exchange(host, other + BigInt(done), done, host.size - done, deadline),
  );
}
