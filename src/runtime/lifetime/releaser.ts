import { debuglog } from 'node:util';
import Denque from 'denque';
import {
  clock,
  atWorkerEnd,
  runSequence,
  type cl_context,
  type FunctionTable,
} from '../../../ffi/internal.js';

type ReleaseFunction =
  `clRelease${'MemObject' | 'Sampler' | 'Kernel' | 'Program' | 'CommandQueue' | 'Context'}`;

/** Gives one handle back. Call it once. */
export type Release = () => void;

interface Pending {
  readonly name: ReleaseFunction | 'clSVMFree';
  readonly args: readonly bigint[];
  readonly quick: boolean;
  /** Until the call is made, the end of a worker makes it. */
  readonly cancelHook?: () => void;
}

const debug = debuglog('clhost');
/** The milliseconds that a run of releases may hold this thread up. */
const longestBurst = 1;
const largestBatch = 256;
/** Giving back more than this can take a driver over a millisecond. */
const quickReleaseLimit = 16 * 1024 * 1024;

/**
 * Gives a context's handles back to the driver. A release can wait for every running kernel, even
 * one that never saw the object, so it stays on this thread only while the devices are idle.
 */
export class Releaser {
  readonly #pending = new Denque<Pending>();
  #draining: Promise<void> | undefined;
  /** When the latest run of releases on this thread began and ended. */
  #burst = { start: 0, end: -Infinity };

  constructor(
    private readonly cl: FunctionTable,
    private readonly devicesAreIdle: () => boolean,
  ) {}

  /** `quick`: on an idle device, releasing it takes well under a millisecond. */
  adopt(name: ReleaseFunction, handle: bigint, quick = false): Release {
    const cancelHook = atWorkerEnd(this.cl.addressOf(name), handle);
    return () => this.#submit({ name, args: [handle], quick, cancelHook });
  }

  adoptMemory(handle: bigint, size: number): Release {
    return this.adopt('clReleaseMemObject', handle, size <= quickReleaseLimit);
  }

  /** Frees shared virtual memory, behind the releases so far. */
  freeShared(context: cl_context, address: bigint, cancelHook: (() => void) | undefined): void {
    this.#submit({ name: 'clSVMFree', args: [context, address], quick: false, cancelHook });
  }

  get busy(): boolean {
    return this.#draining !== undefined;
  }

  /** Releases what is waiting now, however long that takes. */
  hurry(): void {
    for (let item; (item = this.#pending.shift());) this.#release(item);
  }

  async drained(): Promise<void> {
    await this.#draining;
  }

  #submit(item: Pending): void {
    if (this.#releaseHere(item)) return;
    this.#pending.push(item);
    this.#draining ??= this.#drain();
  }

  #release({ name, args, cancelHook }: Pending): void {
    cancelHook?.();
    try {
      Reflect.apply(this.cl[name], undefined, args);
    } catch (error) {
      debug('%s', error); // Only a lost device refuses, and its commands have reported that.
    }
  }

  #releaseHere(item: Pending): boolean {
    if (!item.quick || !this.devicesAreIdle()) return false;
    const [burst, now] = [this.#burst, clock.now()];
    if (now - burst.end > longestBurst) burst.start = now;
    const here = now - burst.start < longestBurst && this.#pending.length === 0;
    if (here) this.#release(item);
    burst.end = clock.now();
    return here;
  }

  /**
   * Releases go to another thread in batches, as one trip for each would fall behind a loop that allocates.
   * They go singly in a worker, whose end may cut a batch short, and to a driver that cannot be called by address.
   */
  #releaseOffThread({ name, args, cancelHook }: Pending): Promise<void> {
    cancelHook?.();
    if (name === 'clSVMFree' || cancelHook || this.cl.isLocked || !this.cl.addressOf(name)) {
      return Reflect.apply(this.cl.offThread[name], undefined, args) as Promise<void>;
    }
    const batch = [args];
    while (batch.length < largestBatch && this.#pending.peekFront()?.name === name) {
      batch.push((this.#pending.shift() as Pending).args);
    }
    return runSequence(this.cl, name, (call) => batch.map(([handle]) => call(handle as never)));
  }

  async #drain(): Promise<void> {
    for (let item; (item = this.#pending.shift());) {
      await this.#releaseOffThread(item).catch((error: unknown) => debug('%s', error));
    }
    this.#draining = undefined;
  }
}
