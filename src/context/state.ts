import type { EventEmitter } from 'node:events';
import { clock, OpenCLError, type cl_context, type FunctionTable } from '../../ffi/internal.js';
import { isEmulated } from '../base/quirks.js';
import { ordinaryProgrammer, type Programmer, type ProgramOwner } from '../build/program/index.js';
import { backingOf, type Device } from '../runtime/device/index.js';
import { openOwners, Releaser, type Release, type Resource } from '../runtime/lifetime/index.js';
import { Allocator } from '../runtime/memory/allocator.js';
import { Ledger } from '../runtime/memory/ledger.js';
import { Pool } from '../runtime/memory/pool.js';
import { Staging } from '../runtime/memory/staging.js';
import { failUserEvents, throwUnreported } from '../runtime/queue/index.js';
import type { Command, Gate, Plan, Scheduler } from '../runtime/queue/index.js';
import type { Settings } from '../settings/index.js';

/** The milliseconds that `close` gives a compiler in a child process before it ends that. */
const compilerPatience = 5000;

/** All that a context owns. Like a resource, it never refers to its public object. */
export class ContextState implements ProgramOwner {
  readonly resources = new Set<Resource>();
  readonly busyQueues = new Set<Scheduler>();
  readonly releaser: Releaser;
  readonly observers = new Set<(plan: Plan) => void>();
  readonly allocator: Allocator;
  readonly pool: Pool;
  readonly ledger: Ledger;
  readonly staging: Staging = new Staging(this);
  readonly hasCopyEngines: boolean;
  readonly maxAllocation: number;
  readonly subBufferAlignment: number;
  defaultQueue!: Scheduler;
  gate: Gate | undefined;
  reservation: Command | undefined;
  programmer: Programmer = ordinaryProgrammer(this);
  loading: Promise<void> | undefined;
  /** The public context, which must stay free to be collected. */
  context: WeakRef<EventEmitter> | undefined;
  closed = false;

  readonly #slots = new Map<unknown, unknown>();
  readonly #tasks = new Set<Promise<unknown>>();
  readonly #release: Release;
  readonly #closer = new AbortController();
  readonly closing: AbortSignal = this.#closer.signal;
  #closed: Promise<void> | undefined;

  constructor(
    readonly cl: FunctionTable,
    readonly handle: cl_context,
    readonly devices: readonly [Device, ...Device[]],
    readonly settings: Settings,
    private readonly onClosed: () => Promise<void> | void,
  ) {
    const infos = devices.map(({ info }) => info);
    this.maxAllocation = Math.min(...infos.map((info) => info.maxMemAllocSize));
    this.subBufferAlignment = Math.max(1, ...infos.map((info) => info.memBaseAddrAlign / 8));
    const deviceBytes = Math.min(...infos.map((info) => info.globalMemSize));
    this.pool = new Pool(Math.min(deviceBytes / 8, 4 * 1024 ** 3));
    this.ledger = new Ledger(deviceBytes, this.pool);
    this.allocator = new Allocator(this);
    this.hasCopyEngines =
      backingOf(devices[0]).traits.inProcess &&
      infos.every((info) => info.type !== 'cpu' && !info.hostUnifiedMemory && !isEmulated(info));
    this.releaser = new Releaser(cl, () => this.busyQueues.size === 0);
    this.#release = this.releaser.adopt('clReleaseContext', handle);
    openOwners.add(this);
    if (this.hasCopyEngines) void this.run('createContext', () => this.staging.prepareSlots());
  }

  get liveBytes(): number {
    return this.ledger.bytes;
  }

  reclaim(): boolean {
    return this.pool.empty();
  }

  /** A listener that throws is an uncaught exception, and leaves the work at hand alone. */
  emit(name: string, event: unknown): void {
    const context = this.context?.deref();
    clock.queueMicrotask(() => context?.emit(name, event));
  }

  listeners(name: string): readonly object[] {
    return this.context?.deref()?.listeners(name) ?? [];
  }

  notify(message: string): void {
    this.emit('notify', message);
  }

  print(text: string, kernel: string): void {
    const context = this.context?.deref();
    if (!context?.listenerCount('print')) process.stdout.write(text);
    else clock.queueMicrotask(() => context.emit('print', text, kernel));
  }

  slot<Value>(make: (owner: this) => Value): Value {
    if (!this.#slots.has(make)) this.#slots.set(make, make(this));
    return this.#slots.get(make) as Value;
  }

  report(code: string, message: string): void {
    if (this.listeners('notify').length > 0) this.notify(message);
    else process.emitWarning(message, { code });
  }

  assertOpen(caller: string): void {
    if (!this.closed) return;
    throw new OpenCLError('CL_INVALID_CONTEXT', `${caller}: the context is closed. Create another`);
  }

  run<Result>(caller: string, start: () => Promise<Result>): Promise<Result> {
    this.assertOpen(caller);
    const task = start().finally(() => this.#tasks.delete(task));
    this.#tasks.add(task);
    return task;
  }

  async finish(): Promise<void> {
    await Promise.all([this.loading, ...[...this.busyQueues].map((queue) => queue.drained())]);
    throwUnreported(({ owner }) => owner === this);
  }

  /** A failure is reported to the first caller. Later ones only wait. */
  close(): Promise<void> {
    if (this.#closed) return this.#closed.catch(() => undefined);
    this.closed = true;
    failUserEvents(this);
    return (this.#closed = this.#close());
  }

  async #close(): Promise<void> {
    const message = 'The context was closed during the build. Await the build first';
    const endBuilds = (): void =>
      this.#closer.abort(new OpenCLError('CL_INVALID_CONTEXT', message));
    const timer = clock.setTimeout(endBuilds, compilerPatience).unref();
    try {
      await Promise.allSettled(this.#tasks);
      timer.clear();
      await this.finish();
    } finally {
      await this.gate?.leave();
      for (const resource of [...this.resources].reverse()) resource.dispose();
      this.pool.empty();
      this.staging.close();
      this.#release();
      await this.releaser.drained();
      openOwners.delete(this);
      await this.onClosed();
    }
  }
}
