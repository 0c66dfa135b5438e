/**
 * Shared virtual memory. A driver's buffer lies over each allocation and shares its storage, so all
 * that works for buffers works for these. What they add is an address that kernels can follow.
 */
import { CL, OpenCLError, type cl_mem } from '../../../ffi/index.js';
import type { MemoryOwner } from './owner.js';
import { checkCount } from '../../base/input.js';
import type { ElementType } from '../../language/element.js';
import { makeRoom, Memory } from './memory.js';
import { retryingNow } from '../lifetime/shortage.js';

/** Even an empty buffer has an address. */
function allocateAddress({ cl, handle }: MemoryOwner, size: number): bigint {
  const address = cl.clSVMAlloc(handle, CL.MEM_READ_WRITE, size || 1, 0);
  if (address) return address;
  const message = `There is no room for ${size} bytes of shared memory. Dispose of some buffers`;
  throw new OpenCLError('CL_MEM_OBJECT_ALLOCATION_FAILURE', message);
}

export class SharedMemory extends Memory {
  static override allocate(owner: MemoryOwner, size: number): SharedMemory {
    const without = owner.devices.find(({ info }) => !info.svmCapabilities?.length);
    if (without) {
      const message = `${without.name} has no shared virtual memory. Store indices in place of pointers`;
      throw new OpenCLError('CL_INVALID_OPERATION', message);
    }
    makeRoom(owner, size);
    const address = retryingNow(() => allocateAddress(owner, size));
    const flags = CL.MEM_READ_WRITE | CL.MEM_USE_HOST_PTR;
    try {
      const handle = size > 0 ? owner.cl.clCreateBuffer(owner.handle, flags, size, address) : null;
      return new SharedMemory(owner, handle, size, address);
    } catch (error) {
      owner.releaser.freeShared(owner.handle, address);
      throw error;
    }
  }

  private constructor(
    owner: MemoryOwner,
    handle: cl_mem | null,
    size: number,
    readonly address: bigint,
  ) {
    super(owner, handle, 0, size);
  }

  protected override free(): void {
    super.free();
    this.owner.releaser.freeShared(this.owner.handle, this.address);
  }
}

/** The address of the whole allocation that `memory` is a part of. */
export function baseAddress({ root }: Memory, subject: string): bigint {
  if (root instanceof SharedMemory) return root.address;
  throw new TypeError(
    `${subject}: the buffer is not shared. Allocate it with \`{ shared: true }\`.`,
  );
}

export function addressIn(memory: Memory, type: ElementType, index: unknown = 0): bigint {
  const offset = checkCount(index, 'addressOf: the index') * type.size;
  if (offset > memory.size) {
    const length = memory.size / type.size;
    throw new RangeError(`addressOf: ${String(index)} is past the end of a buffer of ${length}.`);
  }
  memory.assertUsable('addressOf');
  return baseAddress(memory, 'addressOf') + BigInt(memory.origin + offset);
}
