import { debuglog } from 'node:util';
import { atWorkerEnd, CL, OpenCLError, type FunctionTable } from '../../ffi/internal.js';
import { Fifo } from '../queue/fifo.js';

type ReleaseFunction =
  `clRelease${'MemObject' | 'Kernel' | 'Program' | 'CommandQueue' | 'Context'}`;

/** Gives one handle back. Call it once. */
export type Release = () => void;

interface Pending {
  readonly name: ReleaseFunction;
  readonly handle: never;
  readonly quick: boolean;
  /** Until the call is made, the end of a worker makes it. */
  readonly cancelHook: (() => void) | undefined;
}

const debug = debuglog('clhost');
const shortages: readonly number[] = [
  CL.MEM_OBJECT_ALLOCATION_FAILURE,
  CL.OUT_OF_RESOURCES,
  CL.OUT_OF_HOST_MEMORY,
];

/**
 * Gives a context's handles back to the driver. A release can wait for every running kernel, even
 * one that never saw the object, so it stays on this thread only while the devices are idle.
 */
export class Releaser {
  readonly #pending = new Fifo<Pending>();
  #draining: Promise<void> | undefined;
  /** Set while the context closes, when there may be any number of objects at once. */
  inBulk = false;

  constructor(
    private readonly cl: FunctionTable,
    private readonly devicesAreIdle: () => boolean,
  ) {}

  /** `quick`: on an idle device, releasing it takes well under a millisecond. */
  adopt(name: ReleaseFunction, handle: bigint, quick = false): Release {
    const cancelHook = atWorkerEnd(this.cl.addressOf(name), handle);
    return () => {
      const item = { name, handle: handle as never, quick, cancelHook };
      if (!this.inBulk && this.#releaseHere(item)) return;
      this.#pending.push(item);
      this.#draining ??= this.#drain();
    };
  }

  /** Whether `error` is a lack of memory that the releases in progress may end. */
  mayRelieve(error: unknown): boolean {
    return !!this.#draining && error instanceof OpenCLError && shortages.includes(error.status);
  }

  /** Releases what is waiting now, however long that takes. */
  hurry(): void {
    for (let item; (item = this.#pending.shift());) this.#release(item);
  }

  async drained(): Promise<void> {
    await this.#draining;
  }

  #release({ name, handle, cancelHook }: Pending): void {
    cancelHook?.();
    try {
      this.cl[name](handle);
    } catch (error) {
      debug('%s', error); // Only a lost device refuses, and its commands have reported that.
    }
  }

  #releaseHere(item: Pending): boolean {
    const here = item.quick && this.devicesAreIdle();
    if (here) this.#release(item);
    return here;
  }

  async #drain(): Promise<void> {
    let deadline = 0;
    for (let item; (item = this.#pending.shift());) {
      if (performance.now() < deadline && this.#releaseHere(item)) continue;
      item.cancelHook?.();
      await this.cl.offThread[item.name](item.handle).catch((error: unknown) => debug('%s', error));
      deadline = performance.now() + 1;
    }
    this.#draining = undefined;
  }
}
