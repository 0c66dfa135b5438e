/** Handles as they come in from other code, and the memory whose handle has gone out to it. */
import type { cl_mem } from '../../../ffi/index.js';
import { mismatch } from '../../base/input.js';
import type { Owner } from '../../runtime/lifetime/index.js';
import type { Memory } from '../../runtime/memory/index.js';

/** All that can be checked of an address without following it. */
export function checkHandle(handle: unknown, caller: string): bigint {
  if (typeof handle === 'bigint' && handle > 0n && handle < 2n ** 64n) return handle;
  const advice = Buffer.isBuffer(handle) ? " `toHandle` of 'clhost/ref-napi' converts one." : '';
  throw mismatch(caller, 'a handle: a bigint that is not zero', handle, advice);
}

const allocations = (): Map<cl_mem | null, Memory> => new Map();

/** Gives out the handle. From now on the allocation stays out of the pool, and `findExposed` knows it. */
export function expose(memory: Memory): cl_mem | null {
  const { owner, root } = memory;
  const handle = memory.expose();
  const known = owner.slot(allocations);
  known.set(root.handle, root);
  if (known.size > 2 * owner.resources.size) {
    for (const [key, memory] of known) if (!owner.resources.has(memory)) known.delete(key);
  }
  return handle;
}

/** A driver reuses the handles of what was freed. */
export function findExposed(owner: Owner, handle: cl_mem): Memory | undefined {
  const memory = owner.slot(allocations).get(handle);
  return memory && owner.resources.has(memory) ? memory : undefined;
}
