/**
 * Work that moves bytes between an array and a device. A driver sees JavaScript's memory only for the
 * length of one blocking call. Transfers that do not block, and those of arrays that can shrink, go
 * through a copy of our own, which survives the end of a worker and whatever happens to the array.
 */
import {
  allocateMemory,
  CL,
  copyMemory,
  freeMemory,
  type cl_command_queue,
  type FunctionTable,
  type Pointer,
} from '../../ffi/internal.js';
import type { Work } from '../queue/command.js';
import type { Access } from './history.js';
import { intact, isResizable } from './host-array.js';

/** Up to here, a copy is quicker than a trip to another thread. */
export const smallTransfer = 1024 * 1024;
/** Between these, a blocking call is quicker than either, and still short. */
const [leastAtOnce, mostAtOnce] = [32 * 1024, 4 * 1024 * 1024];

/** The driver's call, on this thread's functions or on another's. */
export type Move = (
  cl: FunctionTable | FunctionTable['offThread'],
  queue: cl_command_queue,
  blocking: number,
  host: Pointer,
  event: Pointer,
) => unknown;

export function isCopied(bytes: Uint8Array): boolean {
  return bytes.length <= smallTransfer || isResizable(bytes);
}

interface HostSide {
  readonly size: number;
  /** The array itself, for a call that blocks this thread. */
  readonly array: () => Pointer;
  /** The array or its copy, for any other. */
  readonly lasting: () => Pointer;
  /** A call that blocked this thread has done it all. */
  readonly onDone?: () => void;
}

function transfer(
  name: string,
  access: Access,
  move: Move,
  { size, array, lasting, onDone }: HostSide,
): Work<never> {
  const { cl, hasCopyEngines } = access.memory.owner;
  const work: Work<never> = { name, accesses: [access], needsEvent: true };
  if (size === 0) return work;
  if (size <= smallTransfer) {
    work.enqueue = (queue, event) => move(cl, queue, CL.NON_BLOCKING, lasting(), event);
  } else {
    work.perform = async (queue, event) => {
      await move(cl.offThread, queue, CL.BLOCKING, lasting(), event);
    };
  }
  if (hasCopyEngines && size >= leastAtOnce && size <= mostAtOnce) {
    work.performNow = (queue, event) => {
      move(cl, queue, CL.BLOCKING, array(), event);
      onDone?.();
    };
  }
  return work;
}

export function writeFromHost(
  name: string,
  access: Access,
  bytes: Uint8Array,
  move: Move,
  size = bytes.length,
): Work<void> {
  const borrowed = (): Uint8Array => intact(bytes, size, name);
  let wantsCopy = size > 0 && isCopied(borrowed());
  let copy: bigint | undefined;
  const snapshot = (): void => {
    if (wantsCopy) copyMemory((copy = allocateMemory(size)), borrowed(), size);
    wantsCopy = false;
  };
  const work: Work<void> = transfer(name, access, move, {
    size,
    array: () => copy ?? borrowed(),
    onDone: () => (wantsCopy = false),
    lasting: () => (snapshot(), copy ?? borrowed()),
  });
  work.snapshot = snapshot;
  work.cleanUp = () => {
    if (copy) freeMemory(copy);
  };
  return work;
}

export function readToHost<Result>(
  name: string,
  access: Access,
  bytes: Uint8Array,
  move: Move,
  result: () => Result,
  size = bytes.length,
): Work<Result> {
  const borrowed = (): Uint8Array => intact(bytes, size, name);
  let copy: bigint | undefined;
  const work: Work<Result> = transfer(name, access, move, {
    size,
    array: () => copy ?? borrowed(),
    lasting: isCopied(bytes) ? () => (copy ??= allocateMemory(size)) : borrowed,
  });
  work.result = () => {
    const target = borrowed();
    if (copy) copyMemory(target, copy, size);
    return result();
  };
  work.cleanUp = () => {
    if (copy) freeMemory(copy);
  };
  return work;
}
