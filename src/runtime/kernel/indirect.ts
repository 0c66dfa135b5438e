/**
 * The shared buffers that a kernel may reach through stored pointers: all those whose address the
 * host or a kernel has taken, and those that the launch lists in `indirect`. A kernel that keeps to its
 * arguments shares no failure with the former. It is still ordered with them and keeps them alive, which
 * guards memory even where a compiler has let an invalid conversion to a pointer pass.
 */
import { CL } from '../../../ffi/index.js';
import { mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { DeviceBuffer } from '../memory/buffer.js';
import type { MemoryOwner } from '../memory/owner.js';
import { addressedBuffers, baseAddress, SharedMemory } from '../memory/shared.js';
import type { Binder, Site } from './argument.js';

/** A kernel keeps its last list, whose memory may be gone, and older drivers refuse an empty one. */
const placeholder = (owner: MemoryOwner): bigint => SharedMemory.allocate(owner, 0).address;

/** It is set like an argument. `undefined` is no list, and takes an earlier one back. */
export function indirectBinder({ owner, kernelName }: Site): Binder<bigint[] | undefined> {
  const subject = `${kernelName}: 'indirect'`;
  return {
    check(value = [], footprint) {
      const listed = Array.from(Array.isArray(value) ? value : [value], (buffer: unknown) => {
        if (!(buffer instanceof DeviceBuffer)) throw mismatch(subject, 'shared buffers', buffer);
        buffer[internal].assertUsable(subject, owner);
        return buffer[internal];
      });
      const addresses = Array.from(new Set([...addressedBuffers(owner), ...listed]), (memory) => {
        const isReached = !footprint.keepsToArguments || listed.includes(memory);
        footprint.add(isReached ? memory.updating : memory.ordering);
        return baseAddress(memory, subject);
      });
      return addresses.length > 0 ? addresses : undefined;
    },
    set(kernel, addresses = [owner.slot(placeholder)]) {
      const list = BigUint64Array.from(addresses);
      owner.cl.clSetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_SVM_PTRS, list.byteLength, list);
    },
  };
}
