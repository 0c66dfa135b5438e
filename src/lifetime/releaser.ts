import { debuglog } from 'node:util';
import { atWorkerEnd, type cl_context, type FunctionTable } from '../../ffi/internal.js';
import { Fifo } from '../queue/fifo.js';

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
    return () => this.#submit({ name, args: [handle], quick, cancelHook });
  }

  /** Frees shared virtual memory, behind the releases so far. */
  freeShared(context: cl_context, address: bigint): void {
    this.#submit({ name: 'clSVMFree', args: [context, address], quick: false });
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
    if (!this.inBulk && this.#releaseHere(item)) return;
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
    const here = item.quick && this.devicesAreIdle();
    if (here) this.#release(item);
    return here;
  }

  async #drain(): Promise<void> {
    let deadline = 0;
    for (let item; (item = this.#pending.shift());) {
      if (performance.now() < deadline && this.#releaseHere(item)) continue;
      item.cancelHook?.();
      const call = this.cl.offThread[item.name] as (...args: bigint[]) => Promise<void>;
      await call(...item.args).catch((error: unknown) => debug('%s', error));
      deadline = performance.now() + 1;
    }
    this.#draining = undefined;
  }
}
