/** Memory whose handle other code knows. */
import type { cl_mem } from '../../../ffi/index.js';
import type { Owner } from '../../runtime/lifetime/index.js';
import type { Memory } from '../../runtime/memory/index.js';

const allocations = (): Map<cl_mem | null, Memory> => new Map();

/** Gives out the handle. From now on the allocation stays out of the pool, and `findShared` knows it. */
export function share(memory: Memory): cl_mem | null {
  const { owner, root, handle } = memory;
  root.recyclable = false;
  const known = owner.slot(allocations);
  known.set(root.handle, root);
  if (known.size > 2 * owner.resources.size) {
    for (const [key, memory] of known) if (!owner.resources.has(memory)) known.delete(key);
  }
  return handle;
}

/** A driver reuses the handles of what was freed. */
export function findShared(owner: Owner, handle: cl_mem): Memory | undefined {
  const memory = owner.slot(allocations).get(handle);
  return memory && owner.resources.has(memory) ? memory : undefined;
}
