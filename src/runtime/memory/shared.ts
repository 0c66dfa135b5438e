/**
 * Shared virtual memory. A driver's buffer lies over each allocation and shares its storage, so all
 * that works for buffers works for these. What they add is an address that kernels can follow.
 */
import { isMainThread } from 'node:worker_threads';
import { CL, freeAtWorkerEnd, OpenCLError, type cl_mem } from '../../../ffi/internal.js';
import type { MemoryOwner } from './owner.js';
import { checkCount } from '../../base/input.js';
import type { ElementType } from '../../language/element.js';
import { assertFitsHeap } from './electron-heap.js';
import { makeRoom, Memory } from './memory.js';
import { openOwners, retryingNow } from '../lifetime/index.js';
import type { Access } from '../queue/index.js';

/** Even an empty buffer has an address. */
function allocateAddress({ cl, handle }: MemoryOwner, size: number): bigint {
  const address = cl.clSVMAlloc(handle, CL.MEM_READ_WRITE, size || 1, 0);
  if (address) return address;
  const message = `There is no room for ${size} bytes of shared memory. Dispose of some buffers`;
  throw new OpenCLError('CL_MEM_OBJECT_ALLOCATION_FAILURE', message);
}

/** Not every process can have a native hook for `clSVMFree`, so it is called while JavaScript still runs. */
function freeAtWorkerExit(): void {
  for (const owner of openOwners as Set<MemoryOwner>) {
    for (const queue of [...owner.busyQueues]) {
      owner.cl.clFinish(queue.handle);
      queue.windDown();
    }
    for (const resource of owner.resources) {
      if (resource instanceof Memory && resource.root instanceof SharedMemory) resource.dispose();
    }
    owner.releaser.hurry();
  }
}

export class SharedMemory extends Memory {
  static override allocate(owner: MemoryOwner, size: number): SharedMemory {
    const without = owner.devices.find(({ info }) => !info.svmCapabilities?.length);
    if (without) {
      const message = `${without.name} has no shared virtual memory. Store indices in place of pointers`;
      throw new OpenCLError('CL_INVALID_OPERATION', message);
    }
    if (!isMainThread) process.off('exit', freeAtWorkerExit).on('exit', freeAtWorkerExit);
    assertFitsHeap(owner, size, 'a shared buffer');
    makeRoom(owner, size);
    const address = retryingNow(owner, () => allocateAddress(owner, size));
    const cancelHook = freeAtWorkerEnd(owner.cl.addressOf('clSVMFree'), owner.handle, address);
    const flags = CL.MEM_READ_WRITE | CL.MEM_USE_HOST_PTR;
    try {
      const handle = size > 0 ? owner.cl.clCreateBuffer(owner.handle, flags, size, address) : null;
      return new SharedMemory(owner, handle, size, address, cancelHook);
    } catch (error) {
      owner.releaser.freeShared(owner.handle, address, cancelHook);
      throw error;
    }
  }

  private constructor(
    owner: MemoryOwner,
    handle: cl_mem | null,
    size: number,
    readonly address: bigint,
    /** Keeps a terminated worker's end from freeing it. */
    readonly cancelHook: (() => void) | undefined,
  ) {
    super(owner, handle, 0, size);
  }

  protected override free(): void {
    super.free();
    this.owner.releaser.freeShared(this.owner.handle, this.address, this.cancelHook);
  }
}

/** The address of the whole allocation that `memory` is a part of. */
export function baseAddress({ root }: Memory, subject: string): bigint {
  if (root instanceof SharedMemory) return root.address;
  throw new TypeError(
    `${subject}: the buffer is not shared. Allocate it with \`{ shared: true }\`.`,
  );
}

const noneAddressed = (): Set<Memory> => new Set();

/** The buffers that are not disposed, and to which a pointer may be stored somewhere. */
export function addressedBuffers(owner: MemoryOwner): Set<Memory> {
  return owner.slot(noneAddressed);
}

function expose(memory: Memory): void {
  memory.addressedIn = addressedBuffers(memory.owner).add(memory);
}

/** For a launch whose kernel may store pointers to its arguments. */
export function exposeShared(accesses: readonly Access[]): void {
  for (const { memory } of accesses) {
    if (!(memory instanceof Memory && memory.root instanceof SharedMemory)) continue;
    // The whole stands for its parts, so that those can still be collected.
    expose(memory.root.disposed ? memory : memory.root);
  }
}

/** For a launch that may never end. A worker's end cannot wait for it, and so must leave its memory. */
export function keepAtWorkerEnd(accesses: readonly Access[]): void {
  for (const { memory } of accesses)
    if (memory instanceof Memory && memory.root instanceof SharedMemory) memory.root.cancelHook?.();
}

/** Runs `body` as at an earlier call, when just these buffers were addressed. They must be usable. */
export function withAddressed(
  owner: MemoryOwner,
  buffers: Set<Memory>,
  body: () => unknown,
): unknown {
  const addressed = addressedBuffers(owner);
  const later = [...addressed].filter((memory) => !buffers.has(memory));
  for (const memory of later) addressed.delete(memory);
  for (const memory of buffers) addressed.add(memory);
  try {
    return body();
  } finally {
    for (const memory of later) if (!memory.disposed) addressed.add(memory);
  }
}

export function addressIn(memory: Memory, type: ElementType, index: unknown = 0): bigint {
  const offset = checkCount(index, 'addressOf: the index') * type.size;
  if (offset > memory.size) {
    const length = memory.size / type.size;
    throw new RangeError(`addressOf: ${String(index)} is past the end of a buffer of ${length}.`);
  }
  memory.assertUsable('addressOf');
  const base = baseAddress(memory, 'addressOf');
  expose(memory);
  return base + BigInt(memory.origin + offset);
}
