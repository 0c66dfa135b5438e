/**
 * The work that moves bytes. A driver sees JavaScript's memory only for the length of one blocking
 * call on another thread. Small transfers, and those of arrays that can shrink, go through memory of
 * our own, which survives the end of a worker and whatever happens to the array.
 */
import {
  allocateMemory,
  CL,
  copyMemory,
  freeMemory,
  type cl_command_queue,
  type cl_mem,
  type Pointer,
} from '../../ffi/internal.js';
import type { Work } from '../queue/command.js';
import type { Access } from './history.js';
import { intact, isResizable } from './host-array.js';

/** Up to here, a copy is quicker than a trip to another thread. */
const smallTransfer = 1024 * 1024;

/** Transfers address the whole allocation, of which a sub-buffer is a range. */
function handleOf({ memory }: Access): cl_mem {
  return memory.root.handle as cl_mem;
}

function transfer(
  call: 'clEnqueueReadBuffer' | 'clEnqueueWriteBuffer',
  access: Access,
  host: () => Pointer,
): Pick<Work, 'accesses' | 'enqueue' | 'perform' | 'needsEvent'> {
  const { cl } = access.memory.owner;
  const { start } = access;
  const size = access.end - start;
  const accesses = [access];
  const run = <Result>(
    enqueue: (...args: Parameters<(typeof cl)[typeof call]>) => Result,
    blocking: number,
  ): ((queue: cl_command_queue, event: Pointer) => Result) => {
    return (queue, event) =>
      enqueue(queue, handleOf(access), blocking, start, size, host(), 0, null, event);
  };
  if (size === 0) return { accesses };
  if (size > smallTransfer) return { accesses, perform: run(cl.offThread[call], CL.BLOCKING) };
  return { accesses, enqueue: run(cl[call], CL.NON_BLOCKING), needsEvent: true };
}

function isStaged(bytes: Uint8Array, size: number): boolean {
  return size > 0 && (size <= smallTransfer || isResizable(bytes));
}

export function writeWork(name: string, access: Access, bytes: Uint8Array): Work<void> {
  const size = access.end - access.start;
  intact(bytes, size, name);
  if (!isStaged(bytes, size)) {
    return { name, ...transfer('clEnqueueWriteBuffer', access, () => intact(bytes, size, name)) };
  }
  const staging = allocateMemory(size);
  copyMemory(staging, bytes, size);
  return {
    name,
    ...transfer('clEnqueueWriteBuffer', access, () => staging),
    cleanUp: () => freeMemory(staging),
  };
}

export function readWork<Result>(access: Access, bytes: Uint8Array, result: Result): Work<Result> {
  const name = 'read';
  const size = access.end - access.start;
  const target = (): Uint8Array => intact(bytes, size, name);
  const staged = isStaged(bytes, size);
  let staging: bigint | undefined;
  return {
    name,
    ...transfer(
      'clEnqueueReadBuffer',
      access,
      staged ? () => (staging ??= allocateMemory(size)) : target,
    ),
    result() {
      const destination = target();
      if (staging) copyMemory(destination, staging, size);
      return result;
    },
    cleanUp() {
      if (staging) freeMemory(staging);
    },
  };
}

/** Writes the first elements, then doubles them on the device. */
function repeatWork(name: string, access: Access, pattern: Uint8Array): Work<void> {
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
  return { ...seed, accesses: [access], enqueue };
}

export function fillWork(name: string, access: Access, pattern: Uint8Array): Work<void> {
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

export function copyWork(from: Access, to: Access): Work<void> {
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
