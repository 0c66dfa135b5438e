/** The plans that move a buffer's bytes. */
import { CL, type cl_command_queue, type cl_mem, type Pointer } from '../../../ffi/index.js';
import { fillsNeedEvents } from '../../base/quirks.js';
import { PlainPlan, type Plan, type Route } from '../queue/index.js';
import { smallTransfer } from './host-copy.js';
import { throughRing, type DeviceSide, type Move } from './host-routes.js';
import { readToHost, writeFromHost, type Tenure } from './host-transfer.js';
import { moveMapped } from './mapping.js';
import type { MemoryAccess } from './memory.js';

/** Transfers address the whole allocation, of which a sub-buffer is a range. */
export function handleOf({ memory }: MemoryAccess): cl_mem {
  return memory.root.handle as cl_mem;
}

function deviceSide(
  call: 'clEnqueueReadBuffer' | 'clEnqueueWriteBuffer',
  access: MemoryAccess,
): DeviceSide {
  const { owner } = access.memory;
  const [start, size] = [access.start, access.end - access.start];
  const move: Move = (cl, queue, blocking, host, event) =>
    cl[call](queue, handleOf(access), blocking, start, size, host, 0, null, event);
  // A remote device cannot map memory, and its network is slower than any copy.
  if (size <= smallTransfer || !owner.cl.inProcess) return { move };
  if (owner.hasCopyEngines) {
    return throughRing(owner, move, {
      step: 1,
      enqueue(queue, from, length, chunk, event) {
        const range = [start + from, length, chunk] as const;
        owner.cl[call](queue, handleOf(access), CL.NON_BLOCKING, ...range, 0, null, event);
      },
    });
  }
  const inSlices: DeviceSide['inSlices'] = (queue, host, event) =>
    moveMapped(owner.cl, queue, { handle: handleOf(access), start }, host, event);
  return { move, inSlices };
}

export function writePlan(
  name: string,
  access: MemoryAccess,
  bytes: Uint8Array,
  tenure: Tenure = 'own',
): Plan<void> {
  const side = deviceSide('clEnqueueWriteBuffer', access);
  return writeFromHost(name, access, side, tenure, bytes, access.end - access.start);
}

export function readPlan<Result>(
  access: MemoryAccess,
  bytes: Uint8Array,
  result: Result,
  tenure: 'borrowed' | 'own' = 'own',
): Plan<Result> {
  const side = deviceSide('clEnqueueReadBuffer', access);
  return readToHost('read', access, side, tenure, result, bytes, access.end - access.start);
}

/** What the device does by itself. OpenCL refuses empty ranges, so for those it does nothing. */
export function devicePlan(
  name: string,
  accesses: [MemoryAccess, ...MemoryAccess[]],
  go: Route['go'],
  needsEvent = false,
): Plan<void> {
  const isEmpty = accesses[0].end === accesses[0].start;
  return new PlainPlan(name, accesses, isEmpty ? undefined : { waits: 'nowhere', needsEvent, go });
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
function repeatPlan(name: string, access: MemoryAccess, pattern: Uint8Array): Plan<void> {
  const { cl } = access.memory.owner;
  const { start } = access;
  const size = access.end - start;
  const first = Math.min(size, smallTransfer - (smallTransfer % pattern.length)) || size;
  const seed = writePlan(name, { ...access, end: start + first }, Buffer.alloc(first, pattern));
  if (first === size) return seed;
  const double = (queue: cl_command_queue, event: Pointer): void => {
    for (let done = first; done < size; done *= 2) {
      const from = { ...access, end: start + Math.min(done, size - done) };
      cl.clEnqueueBarrierWithWaitList(queue, 0, null, null);
      enqueueCopy(queue, from, { ...access, start: start + done }, 2 * done >= size ? event : null);
    }
  };
  const open: Plan<void>['open'] = (scheduler) => {
    const write = seed.open(scheduler);
    const go: Route['go'] = (queue, event) => {
      write.route(false)?.go(queue, null);
      double(queue, event);
    };
    return {
      route: () => ({ waits: 'nowhere', needsEvent: true, go }),
      cleanUp: () => write.cleanUp?.(),
    };
  };
  return { name, accesses: [access], open };
}

export function fillPlan(name: string, access: MemoryAccess, pattern: Uint8Array): Plan<void> {
  const { cl } = access.memory.owner;
  const { start } = access;
  const { length } = pattern;
  const size = access.end - start;
  if (size === 0) return new PlainPlan(name, [access]);
  // OpenCL fills only with patterns as long as one of its own types, and aligned like one.
  if (length > 128 || length & (length - 1) || start % length) {
    return repeatPlan(name, access, pattern);
  }
  const fill: Route['go'] = (queue, event) =>
    cl.clEnqueueFillBuffer(queue, handleOf(access), pattern, length, start, size, 0, null, event);
  return devicePlan(name, [access], fill, fillsNeedEvents);
}

export function copyPlan(from: MemoryAccess, to: MemoryAccess): Plan<void> {
  return devicePlan('copyTo', [from, to], (queue, event) => enqueueCopy(queue, from, to, event));
}
