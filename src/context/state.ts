import { OpenCLError, type cl_context, type FunctionTable } from '../../ffi/index.js';
import type { Device } from '../device/device.js';
import { Releaser, type Release } from '../lifetime/releaser.js';
import type { Resource } from '../lifetime/resource.js';
import { throwUnreported } from '../queue/failure.js';
import type { Scheduler } from '../queue/scheduler.js';
import type { Settings } from '../settings.js';

/** The share of device memory at which a context warns. */
const nearlyFull = 0.9;

/** All that a context owns. Like a resource, it never refers to its public object. */
export class ContextState {
  readonly resources = new Set<Resource>();
  readonly busyQueues = new Set<Scheduler>();
  readonly releaser: Releaser;
  readonly maxAllocation: number;
  readonly subBufferAlignment: number;
  defaultQueue!: Scheduler;
  liveBytes = 0;
  /** True from the call of `close` on, while earlier work may still be running. */
  closed = false;

  readonly #tasks = new Set<Promise<unknown>>();
  readonly #release: Release;
  #warnAbove: number;
  #closing: Promise<void> | undefined;

  constructor(
    readonly cl: FunctionTable,
    readonly handle: cl_context,
    readonly devices: readonly [Device, ...Device[]],
    readonly settings: Settings,
    private readonly onClosed: () => void,
  ) {
    const infos = devices.map(({ info }) => info);
    this.maxAllocation = Math.min(...infos.map((info) => info.maxMemAllocSize));
    this.subBufferAlignment = Math.max(1, ...infos.map((info) => info.memBaseAddrAlign / 8));
    this.#warnAbove = nearlyFull * Math.min(...infos.map((info) => info.globalMemSize));
    this.releaser = new Releaser(cl, () => this.busyQueues.size === 0);
    this.#release = this.releaser.adopt('clReleaseContext', handle);
  }

  assertOpen(caller: string): void {
    if (!this.closed) return;
    throw new OpenCLError('CL_INVALID_CONTEXT', `${caller}: the context is closed. Create another`);
  }

  /** Runs work outside the queues, such as a build. `close` waits for it. */
  run<Result>(caller: string, start: () => Promise<Result>): Promise<Result> {
    this.assertOpen(caller);
    const task = start().finally(() => this.#tasks.delete(task));
    this.#tasks.add(task);
    return task;
  }

  /** The garbage collector cannot see device memory, so it feels no need to free any. */
  countBytes(change: number): void {
    this.liveBytes += change;
    if (this.liveBytes <= this.#warnAbove) return;
    this.#warnAbove = Infinity;
    process.emitWarning(
      `Buffers hold ${this.liveBytes} bytes, nearly all of the device's memory. ` +
        'Call `dispose` on those you are done with, or make them in `context.scope`.',
      { code: 'CLHOST_MEMORY' },
    );
  }

  async finish(): Promise<void> {
    await Promise.all([...this.busyQueues].map((queue) => queue.drained()));
    throwUnreported(({ owner }) => owner === this);
  }

  /** A failure is reported to the first caller. Later ones only wait. */
  close(): Promise<void> {
    if (this.#closing) return this.#closing.catch(() => undefined);
    this.closed = true;
    return (this.#closing = this.#close());
  }

  async #close(): Promise<void> {
    try {
      await Promise.allSettled(this.#tasks);
      await this.finish();
    } finally {
      this.releaser.inBulk = true;
      for (const resource of [...this.resources].reverse()) resource.dispose();
      this.#release();
      await this.releaser.drained();
      this.onClosed();
    }
  }
}
