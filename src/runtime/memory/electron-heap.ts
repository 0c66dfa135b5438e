/**
 * A device that shares the host's memory takes it from the process's heap. Electron's heap ends the
 * process when it is asked for an aligned block of about 1 GiB or more.
 */
import { CL, mapMemory, OpenCLError, type cl_mem } from '../../../ffi/internal.js';
import { retryingNow } from '../lifetime/index.js';
import type { MemoryOwner } from './owner.js';
import type { Block } from './pool.js';

/** Drivers add to the size that they are asked for. */
const largestBlock = 1e9;

export function isTooLargeForHeap({ devices }: MemoryOwner, size: number): boolean {
  if (size <= largestBlock || !process.versions.electron || process.platform !== 'linux')
    return false;
  return devices.some(({ type, info }) => type === 'cpu' || info.hostUnifiedMemory);
}

/** For what only the driver can allocate. */
export function assertFitsHeap(owner: MemoryOwner, size: number, what: string): void {
  if (!isTooLargeForHeap(owner, size)) return;
  const message = `In Electron, ${what} on this device can have ${largestBlock} bytes, and not ${size}. Split the data, or use an ordinary buffer.`;
  throw Object.assign(new RangeError(message), { code: 'CL_INVALID_BUFFER_SIZE' });
}

/** A buffer over memory that comes straight from the system. */
export function blockOutsideHeap(owner: MemoryOwner, size: number): Block<cl_mem> {
  const { cl, releaser } = owner;
  const mapping = retryingNow(owner, () => {
    const found = mapMemory(size);
    if (found) return found;
    const message = `The host has no room for a buffer of ${size} bytes. Dispose of some buffers`;
    throw new OpenCLError('CL_MEM_OBJECT_ALLOCATION_FAILURE', message);
  });
  try {
    const flags = CL.MEM_READ_WRITE | CL.MEM_USE_HOST_PTR;
    const handle = cl.clCreateBuffer(owner.handle, flags, size, mapping.address);
    const releaseHandle = releaser.adoptMemory(handle, size);
    const release = (): void => {
      releaseHandle();
      void releaser.drained().then(mapping.unmap);
    };
    return { handle, size, release };
  } catch (error) {
    mapping.unmap();
    throw error;
  }
}
