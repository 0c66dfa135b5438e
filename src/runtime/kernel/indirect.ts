/** A launch's `indirect`: the shared buffers that its kernel reaches through stored pointers. */
import { CL } from '../../../ffi/index.js';
import type { MemoryOwner } from '../memory/owner.js';
import { mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { DeviceBuffer } from '../memory/buffer.js';
import { baseAddress, SharedMemory } from '../memory/shared.js';
import type { Binder, Site } from './argument.js';

const placeholders = new WeakMap<MemoryOwner, bigint>();

/** A kernel keeps its last list, whose memory may be gone, and older drivers refuse an empty one. */
function placeholderOf(owner: MemoryOwner): bigint {
  const address = placeholders.get(owner) ?? SharedMemory.allocate(owner, 0).address;
  placeholders.set(owner, address);
  return address;
}

/** It is set like an argument. `undefined` is no list, and takes an earlier one back. */
export function indirectBinder({ owner, kernelName }: Site): Binder<bigint[] | undefined> {
  const subject = `${kernelName}: 'indirect'`;
  return {
    check(value, footprint) {
      const addresses = Array.from(Array.isArray(value) ? value : [value], (buffer: unknown) => {
        if (!(buffer instanceof DeviceBuffer)) throw mismatch(subject, 'shared buffers', buffer);
        const memory = buffer[internal];
        memory.assertUsable(subject, owner);
        footprint.add(memory.updating);
        return baseAddress(memory, subject);
      });
      return addresses.length > 0 ? addresses : undefined;
    },
    set(kernel, addresses = [placeholderOf(owner)]) {
      const list = BigUint64Array.from(addresses);
      owner.cl.clSetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_SVM_PTRS, list.byteLength, list);
    },
  };
}
