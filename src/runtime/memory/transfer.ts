/** The work that moves a buffer's bytes. */
import type { cl_command_queue, cl_mem, Pointer } from '../../../ffi/index.js';
import { fillsNeedEvents } from '../../base/quirks.js';
import type { Work } from '../queue/index.js';
import { smallTransfer } from './host-copy.js';
import { readToHost, writeFromHost, type Move, type Route, type Tenure } from './host-transfer.js';
import { moveMapped } from './mapping.js';
import type { MemoryAccess } from './memory.js';

/** Transfers address the whole allocation, of which a sub-buffer is a range. */
export function handleOf({ memory }: MemoryAccess): cl_mem {
  return memory.root.handle as cl_mem;
}

function routeOf(
  call: 'clEnqueueReadBuffer' | 'clEnqueueWriteBuffer',
  access: MemoryAccess,
): Route {
  const { owner } = access.memory;
  const [handle, start, size] = [handleOf(access), access.start, access.end - access.start];
  const move: Move = (cl, queue, blocking, host, event) =>
    cl[call](queue, handle, blocking, start, size, host, 0, null, event);
  // A remote device cannot map memory, and its network is slower than any copy.
  if (size <= smallTransfer || !owner.cl.inProcess) return { move };
  if (!owner.hasCopyEngines) {
    return {
      move,
      inSlices: (queue, host, event) => moveMapped(owner.cl, queue, { handle, start }, host, event),
    };
  }
  const markEnd = (queue: cl_command_queue, event: Pointer): void => {
    if (event) owner.cl.clEnqueueMarkerWithWaitList(queue, 0, null, event);
  };
  return {
    move,
    preferSlices: true,
    async inSlices(queue, host, event) {
      await owner.staging.move(queue, { handle, start }, host);
      markEnd(queue, event);
    },
    sendNow(queue, host, event) {
      owner.staging.sendNow(queue, { handle, start }, host);
      markEnd(queue, event);
    },
  };
}

export function writeWork(
  name: string,
  access: MemoryAccess,
  bytes: Uint8Array,
  tenure: Tenure = 'own',
): Work<void> {
  const route = routeOf('clEnqueueWriteBuffer', access);
  return writeFromHost(name, access, route, tenure, bytes, access.end - access.start);
}

export function readWork<Result>(
  access: MemoryAccess,
  bytes: Uint8Array,
  result: Result,
  tenure: 'borrowed' | 'own' = 'own',
): Work<Result> {
  const route = routeOf('clEnqueueReadBuffer', access);
  return readToHost('read', access, route, tenure, () => result, bytes, access.end - access.start);
}

/** Work that the device does by itself. OpenCL refuses empty ranges, so for those it does nothing. */
export function deviceWork(
  name: string,
  accesses: [MemoryAccess, ...MemoryAccess[]],
  enqueue: Work['enqueue'],
): Work<void> {
  return { name, accesses, enqueue: accesses[0].end > accesses[0].start ? enqueue : undefined };
}

function enqueueCopy(
  queue: cl_command_queue,
  from: MemoryAccess,
  to: MemoryAccess,
  event: Pointer,
): void {
  const [copy, size] = [from.memory.owner.cl.clEnqueueCopyBuffer, from.end - from.start];
  copy(queue, handleOf(from), handleOf(to), from.start, to.start, size, 0, null, event);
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
    seed.enqueue?.(queue, null);
    for (let done = first; done < size; done *= 2) {
      const from = { ...access, end: start + Math.min(done, size - done) };
      cl.clEnqueueBarrierWithWaitList(queue, 0, null, null);
      enqueueCopy(queue, from, { ...access, start: start + done }, 2 * done >= size ? event : null);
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
    needsEvent: fillsNeedEvents,
    enqueue: (queue, event) =>
      cl.clEnqueueFillBuffer(queue, handleOf(access), pattern, length, start, size, 0, null, event),
  };
}

export function copyWork(from: MemoryAccess, to: MemoryAccess): Work<void> {
  return deviceWork('copyTo', [from, to], (queue, event) => enqueueCopy(queue, from, to, event));
}
