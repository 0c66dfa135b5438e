/**
 * Work that moves bytes between an array and a device. A driver sees JavaScript's memory only for the
 * length of one blocking call. Transfers that do not block, and those of arrays that can shrink, go
 * through a copy of our own, which survives the end of a worker and whatever happens to the array.
 */
import {
  CL,
  type cl_command_queue,
  type FunctionTable,
  type Pointer,
} from '../../../ffi/internal.js';
import type { Work } from '../queue/command.js';
import type { MemoryAccess } from './memory.js';
import { intact, isResizable } from '../../base/host-array.js';
import { HostCopy } from './host-copy.js';

/** Up to here, a copy is quicker than a trip to another thread. */
export const smallTransfer = 1024 * 1024;
/** Up to here, a blocking call to an idle GPU is quicker than either, and still short. */
const mostAtOnce = 4 * 1024 * 1024;
/** A smaller write is better left to overlap with the calls that follow it. */
const leastWrittenAtOnce = 32 * 1024;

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

/** `host` gives memory that lasts until the command has settled. */
function transfer<Result>(
  name: string,
  access: MemoryAccess,
  move: Move,
  size: number,
  host: () => Pointer,
): Work<Result> {
  const { cl } = access.memory.owner;
  const work: Work<Result> = { name, accesses: [access], needsEvent: true };
  if (size > smallTransfer) {
    work.perform = async (queue, event) => {
      await move(cl.offThread, queue, CL.BLOCKING, host(), event);
    };
  } else if (size > 0) {
    work.enqueue = (queue, event) => move(cl, queue, CL.NON_BLOCKING, host(), event);
  }
  return work;
}

export function writeFromHost(
  name: string,
  access: MemoryAccess,
  bytes: Uint8Array,
  move: Move,
  size = bytes.length,
): Work<void> {
  const { cl, hasCopyEngines, staging } = access.memory.owner;
  const borrowed = (): Uint8Array => intact(bytes, size, name);
  let wantsCopy = size > 0 && isCopied(borrowed());
  let copy: HostCopy | undefined;
  const host = (): Pointer => {
    if (wantsCopy) copy ??= new HostCopy(staging, size).takeFrom(borrowed());
    return copy?.pointer ?? borrowed();
  };
  const work = transfer<undefined>(name, access, move, size, host);
  work.snapshot = () => wantsCopy && host();
  work.cleanUp = () => copy?.free();
  if (hasCopyEngines && size >= leastWrittenAtOnce && size <= mostAtOnce) {
    work.performNow = (queue, event) => {
      move(cl, queue, CL.BLOCKING, copy?.pointer ?? borrowed(), event);
      wantsCopy = false;
    };
  }
  return work;
}

export function readToHost<Result>(
  name: string,
  access: MemoryAccess,
  bytes: Uint8Array,
  move: Move,
  result: () => Result,
  size = bytes.length,
): Work<Result> {
  const { cl, hasCopyEngines, staging } = access.memory.owner;
  const borrowed = (): Uint8Array => intact(bytes, size, name);
  let copy: HostCopy | undefined;
  const work = transfer<Result>(name, access, move, size, () =>
    isCopied(bytes) ? (copy ??= new HostCopy(staging, size)).pointer : borrowed(),
  );
  work.result = () => {
    const target = borrowed();
    copy?.giveTo(target);
    return result();
  };
  work.cleanUp = () => copy?.free();
  if (hasCopyEngines && size > 0 && size <= mostAtOnce) {
    work.performNow = (queue, event) => move(cl, queue, CL.BLOCKING, borrowed(), event);
  }
  return work;
}
