/** The work that moves a buffer's bytes. */
import { clock } from '../../../ffi/internal.js';
import type { cl_command_queue, cl_mem, Pointer } from '../../../ffi/index.js';
import type { Work } from '../queue/command.js';
import type { MemoryAccess } from './memory.js';
import { intact } from '../../base/host-array.js';
import { isCopied, readToHost, smallTransfer, writeFromHost, type Move } from './host-transfer.js';
import { stagingThreshold, type Route } from './staging.js';

/** Transfers address the whole allocation, of which a sub-buffer is a range. */
export function handleOf({ memory }: MemoryAccess): cl_mem {
  return memory.root.handle as cl_mem;
}

function transfer<Result>(
  call: Route['call'],
  access: MemoryAccess,
  bytes: Uint8Array,
  direct: (move: Move, size: number) => Work<Result>,
): Work<Result> {
  const { cl, hasCopyEngines, staging } = access.memory.owner;
  const [handle, start, size] = [handleOf(access), access.start, access.end - access.start];
  const work = direct(
    (functions, queue, blocking, host, event) =>
      functions[call](queue, handle, blocking, start, size, host, 0, null, event),
    size,
  );
  if (!hasCopyEngines || size <= stagingThreshold || isCopied(bytes)) return work;
  const host = (): Uint8Array => intact(bytes, size, work.name);
  work.perform = async (queue, event) => {
    const began = clock.now();
    await staging.move({ call, queue, handle, start, size, host });
    work.milliseconds = clock.now() - began;
    cl.clEnqueueMarkerWithWaitList(queue, 0, null, event);
  };
  return work;
}

export function writeWork(name: string, access: MemoryAccess, bytes: Uint8Array): Work<void> {
  return transfer('clEnqueueWriteBuffer', access, bytes, (move, size) =>
    writeFromHost(name, access, bytes, move, size),
  );
}

export function readWork<Result>(
  access: MemoryAccess,
  bytes: Uint8Array,
  result: Result,
): Work<Result> {
  return transfer('clEnqueueReadBuffer', access, bytes, (move, size) =>
    readToHost('read', access, bytes, move, () => result, size),
  );
}

/** Writes the first elements, then doubles them on the device. */
function repeatWork(name: string, access: MemoryAccess, pattern: Uint8Array): Work<void> {
  const { cl } = access.memory.owner;
  const { start } = access;
  const size = access.end - start;
  const first = Math.min(size, smallTransfer - (smallTransfer % pattern.length)) || size;
  const seed = writeWork(name, { ...access, end: start + first }, Buffer.alloc(first, pattern));
  if (first === size) return seed;
  const enqueue = (queue: cl_command_queue, event: Pointer): void => {
    const handle = handleOf(access);
    seed.enqueue?.(queue, null);
    for (let done = first; done < size; done *= 2) {
      const [count, last] = [Math.min(done, size - done), 2 * done >= size];
      cl.clEnqueueBarrierWithWaitList(queue, 0, null, null);
      cl.clEnqueueCopyBuffer(
        queue,
        handle,
        handle,
        start,
        start + done,
        count,
        0,
        null,
        last ? event : null,
      );
    }
  };
  return { ...seed, accesses: [access], enqueue, performNow: undefined };
}

export function fillWork(name: string, access: MemoryAccess, pattern: Uint8Array): Work<void> {
  const { cl } = access.memory.owner;
  const { start } = access;
  const { length } = pattern;
  const size = access.end - start;
  if (size === 0) return { name, accesses: [access] };
  // OpenCL fills only with patterns as long as one of its own types, and aligned like one.
  if (length > 128 || length & (length - 1) || start % length) {
    return repeatWork(name, access, pattern);
  }
  return {
    name,
    accesses: [access],
    enqueue: (queue, event) =>
      cl.clEnqueueFillBuffer(queue, handleOf(access), pattern, length, start, size, 0, null, event),
  };
}

export function copyWork(from: MemoryAccess, to: MemoryAccess): Work<void> {
  const { cl } = from.memory.owner;
  const size = from.end - from.start;
  const work = { name: 'copyTo', accesses: [from, to] };
  if (size === 0) return work;
  return {
    ...work,
    enqueue: (queue, event) =>
      cl.clEnqueueCopyBuffer(
        queue,
        handleOf(from),
        handleOf(to),
        from.start,
        to.start,
        size,
        0,
        null,
        event,
      ),
  };
}
