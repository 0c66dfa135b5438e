/**
 * Intel's runtime for boards keeps a sub-buffer as a copy of its own, and merges that into the whole
 * only when the whole is next used. Releasing it before then would lose what was written to it.
 */
import { CL, hostMemory, type cl_mem } from '../../../ffi/internal.js';
import { entryOf } from '../../base/maps.js';
import type { Release } from '../lifetime/index.js';
import { Scheduler, type Route, type Run } from '../queue/index.js';
import type { Memory } from './memory.js';
import type { MemoryOwner } from './owner.js';

const parts = new WeakMap<Memory, Set<cl_mem>>();

/** The sub-buffers that the runtime has of `root`, with those that are disposed of but not yet merged. */
export const copiedPartsOf = (root: Memory): Set<cl_mem> => entryOf(parts, root, () => new Set());

function mergingQueueOf(owner: MemoryOwner): Scheduler {
  const queue = Scheduler.create(owner, owner.devices[0], { outOfOrder: false, profiling: false });
  queue.isInternal = true;
  return queue;
}

/** Reads a byte of `root`, which makes the runtime merge all of its parts, and then releases `handle`. */
export function releaseOnceMerged(root: Memory, handle: cl_mem): Release {
  const { owner } = root;
  root.recyclable = false;
  // Made now, since the part may be disposed of while the board is programmed, when that would block.
  const merging = owner.slot(mergingQueueOf);
  const releaseHandle = owner.releaser.adopt('clReleaseMemObject', handle);
  copiedPartsOf(root).add(handle);
  const release = (): void => {
    copiedPartsOf(root).delete(handle);
    releaseHandle();
  };
  return () => {
    // `close` has waited for all commands by the time that it disposes of the queues.
    if (owner.closed && owner.busyQueues.size === 0) {
      release();
      return;
    }
    const { address, free } = hostMemory(1);
    const read = owner.cl.clEnqueueReadBuffer;
    const go: Route['go'] = (queue, event) =>
      read(queue, root.handle as cl_mem, CL.NON_BLOCKING, 0, 1, address, 0, null, event);
    const cleanUp = (): void => {
      free();
      release();
    };
    const open = (): Run => ({ route: () => ({ waits: 'nowhere', go }), cleanUp });
    merging.submit({ name: 'dispose', accesses: [root.ordering], open }, []);
  };
}
