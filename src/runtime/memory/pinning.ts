/** JavaScript's own memory, made known to a driver. Electron allows that, but not the reverse. */
import { addressOf, CL, type cl_mem } from '../../../ffi/internal.js';
import type { MemoryOwner } from './owner.js';

const pageSize = 4096;

/** Zeros, in memory that nothing can detach or move. Drivers pin whole pages. */
export function pageAligned(size: number): Uint8Array<SharedArrayBuffer> {
  const whole = new Uint8Array(new SharedArrayBuffer(size + 2 * pageSize));
  const start = pageSize - Number(addressOf(whole) % BigInt(pageSize));
  return whole.subarray(start, start + size);
}

/** With these, a buffer lies over an array that must outlive it. A GPU's driver locks the pages. */
export const pinningFlags = CL.MEM_READ_WRITE | CL.MEM_USE_HOST_PTR;

export function pin({ cl, handle }: MemoryOwner, bytes: Uint8Array): Promise<cl_mem> {
  return cl.offThread.clCreateBuffer(handle, pinningFlags, bytes.length, bytes);
}
