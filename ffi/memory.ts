/** Host memory by address. */
import { isMainThread } from 'node:worker_threads';
import { koffi } from './koffi.js';
import { systemLibrary } from './system-library.js';
import type { Pointer } from './types.js';

interface Heap {
  readonly malloc: (size: number) => bigint | null;
  readonly free: (address: bigint) => void;
  readonly memcpy: (target: Pointer, source: Pointer, size: number) => void;
}

let functions: Heap | undefined;

export function heap(): Heap {
  if (functions) return functions;
  const libc = systemLibrary('ucrtbase.dll');
  return (functions = {
    malloc: libc.func('void *malloc(size_t)'),
    free: libc.func('void free(void *)'),
    memcpy: libc.func('void memcpy(void *, const void *, size_t)'),
  });
}

/** Memory that neither the garbage collector nor the end of a worker can take away. */
export function allocateMemory(size: number): bigint {
  const address = heap().malloc(size);
  if (address === null) throw new RangeError(`The host has no ${size} bytes of memory left.`);
  return address;
}

export function freeMemory(address: bigint): void {
  heap().free(address);
}

export interface HostMemory {
  readonly address: bigint;
  readonly free: () => void;
}

const workersArrays = new Set<Buffer>();

/**
 * Memory that a device may use. In a worker it is an array, so that the worker's end frees it too. That
 * happens after the clean-up hooks, which wait for the devices.
 */
export function hostMemory(size: number): HostMemory {
  if (isMainThread) {
    const address = allocateMemory(size);
    return { address, free: () => freeMemory(address) };
  }
  const array = Buffer.allocUnsafeSlow(size);
  workersArrays.add(array);
  // Asking for the buffer moves a small array off V8's heap, where its address could change.
  return {
    address: addressOf(new Uint8Array(array.buffer)),
    free: () => workersArrays.delete(array),
  };
}

export function copyMemory(target: Pointer, source: Pointer, size: number): void {
  heap().memcpy(target, source, size);
}

/** Valid for as long as the array is reachable and attached. koffi passes it faster than the array. */
export function addressOf(array: ArrayBufferView): bigint {
  // Under Deno, koffi takes no `DataView`.
  const isView = array instanceof DataView;
  return koffi.address(isView ? new Uint8Array(array.buffer, array.byteOffset) : array);
}

/** The pointer at `index` of the array of pointers at `address`; 0n for null. */
export function readPointer(address: bigint, index = 0): bigint {
  return BigInt(koffi.decode.uint64(address + BigInt(index * 8)));
}
