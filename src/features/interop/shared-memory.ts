/** Memory whose handle other code knows. */
import type { cl_mem } from '../../../ffi/index.js';
import type { ContextState } from '../../context/state.js';
import { entryOf } from '../../base/maps.js';
import type { Memory } from '../../runtime/memory/memory.js';

const allocations = new WeakMap<ContextState, Map<cl_mem | null, Memory>>();

/** Gives out the handle. From now on the allocation stays out of the pool, and `findShared` knows it. */
export function share({ owner, root, handle }: Memory): cl_mem | null {
  root.recyclable = false;
  const known = entryOf(allocations, owner, () => new Map());
  known.set(root.handle, root);
  if (known.size > 2 * owner.resources.size) {
    for (const [key, memory] of known) if (!owner.resources.has(memory)) known.delete(key);
  }
  return handle;
}

/** A driver reuses the handles of what was freed. */
export function findShared(owner: ContextState, handle: cl_mem): Memory | undefined {
  const memory = allocations.get(owner)?.get(handle);
  return memory && owner.resources.has(memory) ? memory : undefined;
}
