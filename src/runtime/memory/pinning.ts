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

/** A buffer over `bytes`, which must outlive it. A GPU's driver locks their pages for it. */
export function pin({ cl, handle }: MemoryOwner, bytes: Uint8Array): Promise<cl_mem> {
  const flags = CL.MEM_READ_WRITE | CL.MEM_USE_HOST_PTR;
  return cl.offThread.clCreateBuffer(handle, flags, bytes.length, bytes);
}
