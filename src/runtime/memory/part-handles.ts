/**
 * The sub-buffers and images that lie on one allocation. PoCL 7 and NVIDIA's driver walk the list of those,
 * without a lock, for each command that uses the allocation, and crash if another thread frees one meanwhile.
 */
import Denque from 'denque';
import { atWorkerEnd, CL, queryInteger, type cl_mem } from '../../../ffi/internal.js';
import type { Release } from '../lifetime/index.js';
import type { MemoryOwner } from './owner.js';

interface Unused {
  readonly handle: cl_mem;
  readonly cancelHook: (() => void) | undefined;
}

/**
 * A sub-buffer is freed on the thread that drops its last reference. So ours is kept until it is the
 * last, and is dropped on this thread, while no other thread of ours is making a command.
 */
export class PartHandles {
  readonly #unused = new Denque<Unused>();

  constructor(private readonly owner: MemoryOwner) {}

  adopt(handle: cl_mem): Release {
    const cancelHook = atWorkerEnd(this.owner.cl.addressOf('clReleaseMemObject'), handle);
    this.#releaseSome();
    return () => {
      this.#unused.push({ handle, cancelHook });
      this.#releaseSome();
    };
  }

  /** For when no command uses the allocation. Returns whether the driver has freed them all by now. */
  releaseAll(): boolean {
    let areFreed = true;
    for (let part; (part = this.#unused.shift());) {
      areFreed &&= this.#isLastReference(part);
      this.#release(part);
    }
    return areFreed;
  }

  #releaseSome(): void {
    for (const queue of this.owner.busyQueues) if (queue.isWorkingAside) return;
    for (let part; (part = this.#unused.shift());) {
      if (!this.#isLastReference(part)) {
        this.#unused.push(part);
        return;
      }
      this.#release(part);
    }
  }

  #isLastReference({ handle }: Unused): boolean {
    const query = this.owner.cl.clGetMemObjectInfo.bind(null, handle, CL.MEM_REFERENCE_COUNT);
    return queryInteger(query, 4) === 1;
  }

  #release({ handle, cancelHook }: Unused): void {
    cancelHook?.();
    this.owner.cl.clReleaseMemObject(handle);
  }
}
