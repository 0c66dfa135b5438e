/**
 * A launch of a kernel that uses pipes or channels. It may never end, so it goes to a driver's queue of
 * its own, which can be left behind. To its `Scheduler` it is a command that waits aside.
 */
import {
  CL,
  clock,
  OpenCLError,
  type cl_event,
  type Pointer,
  copyMemory,
} from '../../../ffi/internal.js';
import { backingOf } from '../device/index.js';
import {
  eventStatus,
  type Access,
  type PipeUse,
  type Plan,
  type QueueOwner,
  type Route,
  type Scheduler,
  writes,
} from '../queue/index.js';
import { Memory } from '../memory/memory.js';
import { keepAtWorkerEnd } from '../memory/shared.js';
import type { PipeState } from './state.js';
import { noteProgress, onDevice, progressIn, Wait, type Waiter } from './waiting.js';

/** One end of a pipe, or one kernel's part in a network of channels. */
export interface Link {
  readonly through: object;
  readonly end: string;
}

export interface Connections {
  readonly links: readonly Link[];
  /** The arguments that are pipes, by their position. */
  readonly passed: ReadonlyMap<number, PipeState>;
  /** Those, and the named pipes of its program. */
  readonly pipes: readonly PipeState[];
  readonly waitsOn: string;
}

/** In the order of their calls. */
const pendingIn = (): Set<PipedLaunch> => new Set();
/** In milliseconds. */
const leftBehindInterval = 250;

/** If the driver has a piped launch of this context: resolves when that has ended or is given up. */
export const runningLaunch = (owner: QueueOwner): Promise<void> | undefined =>
  [...owner.slot(pendingIn)].find(({ running }) => running !== undefined)?.running;

/** Whether two launches have the same end of a pipe, and so would compete for its packets. */
const areRivals = (a: PipedLaunch, b: PipedLaunch): boolean =>
  a.connections.links.some(({ through, end }) =>
    b.connections.links.some((link) => link.through === through && link.end === end),
  );

const conflict = (a: Access, b: Access): boolean =>
  a.memory.history === b.memory.history &&
  a.start < b.end &&
  b.start < a.end &&
  (a.kind !== 'read' || b.kind !== 'read');

export class PipedLaunch implements PipeUse, Waiter {
  readonly name: string;
  readonly accesses: readonly Access[];
  readonly pipes: readonly PipeState[];
  readonly waitsOn: string;
  hasLostPeer = false;
  /** Set while the driver has it and it is not given up. It resolves when that ends. */
  running: Promise<void> | undefined;
  #succeeded = false;
  readonly #pending: Set<PipedLaunch>;

  /** `keep` puts off the clean-up of the launch's other hooks, until its result is called. */
  constructor(
    private readonly plan: Plan,
    private readonly queue: Scheduler,
    readonly connections: Connections,
    private readonly keep: () => () => void,
  ) {
    ({ name: this.name, accesses: this.accesses } = plan);
    ({ pipes: this.pipes, waitsOn: this.waitsOn } = connections);
    this.#pending = queue.owner.slot(pendingIn).add(this);
    for (const { launches } of this.pipes) {
      launches.ever++;
      launches.pending++;
    }
    if (!queue.owner.closed) noteProgress(queue.owner, this.pipes);
  }

  get lastProgress(): number {
    return this.queue.owner.slot(progressIn).time;
  }

  /** Takes `route` on a queue of its own. */
  async go(route: Route, event: Pointer): Promise<void> {
    const wait = new Wait(this.queue.owner, this);
    let noteEnd: (() => void) | undefined;
    try {
      while (this.#isBehindAnother()) await wait.pause();
      for (const access of this.accesses) {
        const failure = access.memory.history.failureFor(access);
        if (failure) throw failure.error;
      }
      this.#assertNoStrayRival();
      this.running = new Promise((resolve) => (noteEnd = resolve));
      copyMemory(event, BigUint64Array.of(await this.#run(route, wait)), 8);
    } finally {
      this.running = undefined;
      noteEnd?.();
      wait.end();
    }
  }

  check(): void {
    if (this.hasLostPeer) {
      const message = `${this.name}: the launch at the other end of ${this.waitsOn} failed, so its results are in doubt`;
      throw new OpenCLError('CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST', message);
    }
    this.#succeeded = true;
  }

  cleanUp(): void {
    if (!this.#succeeded) for (const peer of this.#peers()) peer.hasLostPeer = true;
    this.#pending.delete(this);
    for (const { launches } of this.pipes) launches.pending--;
    if (this.#succeeded) noteProgress(this.queue.owner, this.pipes);
  }

  /** The pending launches that it is joined to, directly or through others. A later one may add to them. */
  #peers(): Set<PipedLaunch> {
    const reached = new Set(this.connections.links.map(({ through }) => through));
    const peers = new Set<PipedLaunch>();
    for (const way of reached) {
      for (const other of this.#pending) {
        const { links } = other.connections;
        if (!links.some(({ through }) => through === way)) continue;
        for (const { through } of links) reached.add(through);
        if (!areRivals(this, other)) peers.add(other);
      }
    }
    return peers;
  }

  /** Whether an earlier piped launch, to which it is not joined, still uses its memory. */
  #isBehindAnother(): boolean {
    let peers: Set<PipedLaunch> | undefined;
    for (const other of this.#pending) {
      if (other === this) break;
      const shares = other.accesses.some((a) => this.accesses.some((b) => conflict(a, b)));
      if (shares && !(peers ??= this.#peers()).has(other)) return true;
    }
    return false;
  }

  /** A kernel that was given up would take some of this launch's packets, or add its own. */
  #assertNoStrayRival(): void {
    for (const other of onDevice) {
      if (!(other instanceof PipedLaunch) || other.running || !areRivals(this, other)) continue;
      const message = `${this.name}: a launch of ${other.name} that was given up is still running, and uses ${other.waitsOn}. Use a new pipe, or for a channel, a new context`;
      throw new OpenCLError('CL_INVALID_OPERATION', message);
    }
  }

  /** Gives the launch's event, once that has ended in whichever way. */
  async #run(route: Route, wait: Wait): Promise<cl_event> {
    const { owner, device, profiling } = this.queue;
    const { cl } = owner;
    const properties = profiling ? CL.QUEUE_PROFILING_ENABLE : 0;
    const queue = cl.clCreateCommandQueue(owner.handle, backingOf(device).handle, properties);
    const slot = new BigUint64Array(1);
    const isRunning = (): boolean => eventStatus(cl, slot[0] as cl_event) > CL.COMPLETE;
    const release = (): void => {
      onDevice.delete(this);
      owner.releaser.adopt('clReleaseCommandQueue', queue)();
    };
    keepAtWorkerEnd(this.accesses);
    try {
      route.go(queue, slot);
      cl.clFlush(queue);
    } catch (error) {
      release();
      throw error;
    }
    onDevice.add(this);
    try {
      while (isRunning()) await wait.pause();
    } catch (error) {
      const releaseAll = (): void => {
        cl.clReleaseEvent(slot[0] as cl_event);
        release();
      };
      // If the device is lost meanwhile, what the kernel had is never freed.
      this.#leaveBehind(isRunning, releaseAll).catch(() => undefined);
      throw error;
    }
    release();
    return slot[0] as cl_event;
  }

  /** OpenCL cannot stop a kernel, so all that this one uses is kept until it ends by itself. */
  async #leaveBehind(isRunning: () => boolean, release: () => void): Promise<void> {
    const used = [this.plan.uses ?? [], this.accesses.map(({ memory }) => memory)].flat();
    for (const resource of used) resource.hold();
    for (const resource of used) if (resource instanceof Memory) resource.root.recyclable = false;
    const cleanUp = this.keep();
    const written = this.accesses.filter(writes);
    const endsOfWriting = written.map(({ memory }) => memory.history.addStrayWriter());
    do await clock.sleep(leftBehindInterval, { ref: false });
    while (!this.queue.owner.closed && isRunning());
    if (this.queue.owner.closed) return;
    release();
    for (const end of endsOfWriting) end();
    cleanUp();
    for (const resource of used) resource.drop();
  }
}
