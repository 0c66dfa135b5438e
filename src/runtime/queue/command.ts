import {
  OpenCLError,
  type cl_command_queue,
  type cl_event,
  type Pointer,
} from '../../../ffi/index.js';
import type { Resource } from '../lifetime/index.js';
import type { Access } from './history.js';
import { Failure } from './failure.js';
import { nextSerial } from './serial.js';
import type { Scheduler } from './scheduler.js';

/** What a command does. It has checked and copied its arguments, so it can run at any later time. */
export interface Work<Result = unknown> {
  /** For messages: a kernel's name, or a method's. */
  readonly name: string;
  readonly accesses: readonly Access[];
  /** What it needs besides memory. */
  readonly uses?: Resource;
  /**
   * The host memory that it holds until it settles, such as the copy of a written array. It counts
   * towards `queue.ready`, and is read once, after `snapshot`.
   */
  heldBytes?: number;
  /** Whether the scheduler must know when exactly this command has ended. */
  readonly needsEvent?: boolean;
  /** For a launch. */
  readonly sizes?: { readonly global: readonly number[]; readonly local?: readonly number[] };
  /** What a trace files it under, if it is neither a launch nor a transfer. */
  readonly category?: string;
  /** On an out-of-order queue: whether it waits for all earlier commands, and later ones for it. */
  readonly waitsForAll?: boolean;
  readonly holdsBack?: boolean;
  /** Whether it fails if an earlier command of its queue does. */
  readonly sharesFailures?: boolean;
  /** A launch that uses pipes or channels. Those order themselves among each other, not by `History`. */
  readonly isPiped?: boolean;
  /** For the stall report: what it may be waiting for on the device. */
  readonly waitsOn?: string;
  /** By `clock.now`, when it was last seen to advance. A kernel that streams may rightly run for days. */
  readonly lastProgress?: number;
  /** Whether it waits for one call of `Command.unblock`, and may be replaced until then. */
  readonly isDeferred?: boolean;
  /** How long it took, if it was many commands to the driver and its event only marks the end. */
  milliseconds?: number;
  /** The event with its times, if that is not the one that marks its end. */
  timedEvent?(): cl_event;
  /** If it is several commands to the driver: the event of the first, at which its profile begins. */
  firstEvent?(): cl_event | undefined;
  /** Hands the work to the driver without waiting. After a lack of memory it is called again. */
  enqueue?(queue: cl_command_queue, event: Pointer): void;
  /** In place of `enqueue`: does the work on another thread, once the commands ahead have ended. */
  perform?(queue: cl_command_queue, event: Pointer): Promise<void>;
  /** In place of either, while no device has other work: does it at once, in under a millisecond. */
  performNow?(queue: cl_command_queue, event: Pointer): void;
  /** Called before the user's call returns: copies whatever it still needs and may not borrow. */
  snapshot?(): void;
  /** Whether it holds and touches just what `earlier` does, so that one command can stand for both. */
  repeats?(earlier: Work): boolean;
  /** Called once the device has finished without error, which may be before `submit` returns. */
  result?(command: Command): Result;
  /** Called last, whatever happened. */
  cleanUp?(): void;
}

/** Device times in nanoseconds. */
export interface Profile {
  readonly queued: bigint;
  readonly submitted: bigint;
  readonly started: bigint;
  readonly ended: bigint;
}

export const none: readonly never[] = [];
const settledWork: Work = { name: '', accesses: none };
/** Unqueued commands whose wait is over. A list, since one may release the next, to any depth. */
const released: Command[] = [];

/** One piece of work on its way through a queue: what it waits for, and how it ended. */
export class Command<Result = unknown> {
  /** Its place among this thread's calls. */
  readonly serial = nextSerial();
  settled = false;
  failure: Failure | undefined;
  result: Result | undefined;
  profile: Profile | undefined;
  /** How many commands must settle before this one may go to the driver. */
  blockers = 0;
  /** How many calls it stands for. */
  weight = 1;
  /** What it counts towards `queue.ready`: its host memory, and allocations that it is first to use. */
  bytes = 0;
  /** In the backlog of an in-order queue, the command before it. */
  previous: Command | undefined;
  #awaited: Command[] | undefined;
  #dependents: Command[] | undefined;
  #done: Promise<void> | undefined;
  #resolve: (() => void) | undefined;

  constructor(
    readonly queue: Scheduler,
    public work: Work,
    /** The commands that the user named: if one fails, so does this. */
    private after: readonly Command[],
    /** It has a place in no queue's order and no driver sees it, as with a user event. */
    readonly unqueued = false,
  ) {
    // Also on its own queue: once the driver has a command, nothing can keep that from running.
    for (const other of after) this.#block(other);
    if (work.isDeferred) this.blockers++;
    work.uses?.hold();
    for (const access of work.accesses) {
      const { memory } = access;
      memory.hold();
      if (memory.history.isNew) this.bytes += access.end - access.start;
      memory.history.record(access, this);
    }
  }

  /** Whether this command's queue keeps it behind `other` with no help. */
  follows(other: Command): boolean {
    if (other === this) return true;
    return (
      other.queue === this.queue && !(this.queue.outOfOrder || this.unqueued || other.unqueued)
    );
  }

  waitFor(other: Command): void {
    if (!this.follows(other)) this.#block(other);
  }

  /** One of the things that it waits for has happened. */
  unblock(): void {
    if (--this.blockers > 0) return;
    if (!this.unqueued) {
      this.queue.unblocked(this);
    } else if (released.push(this) === 1) {
      for (const command of released) command.settle();
      released.length = 0;
    }
  }

  #block(other: Command): void {
    if (other.settled) return;
    if (!other.#dependents) other.queue.flush();
    this.blockers++;
    (this.#awaited ??= []).push(other);
    (other.#dependents ??= []).push(this);
  }

  /** The commands that it has had to wait for on the host. */
  ahead(): Command[] {
    return [...(this.#awaited ?? none), ...(this.previous ? [this.previous] : none)];
  }

  /** Whether another command is waiting for this one on the host. */
  get isAwaited(): boolean {
    return this.#dependents !== undefined;
  }

  /** Whether the application has awaited it. */
  get hasListener(): boolean {
    return this.#done !== undefined;
  }

  fail(error: unknown): void {
    if (error instanceof OpenCLError && error.call)
      error.message = `${this.work.name}: ${error.message}`;
    if (!this.failure) (this.failure = new Failure(error as Error)).mustReport(this.serial);
  }

  /** Takes on the failure of a command that it was to come after. */
  inheritFailure(): Failure | undefined {
    for (const other of this.after) this.failure ??= other.failure;
    return this.failure;
  }

  /** The failure that has spoiled what it reads. A pending write ahead of it may yet change that. */
  spoiledInput(): Failure | undefined {
    for (const access of this.work.accesses) {
      const failure = access.memory.history.failureFor(access);
      if (failure) return failure;
    }
    return undefined;
  }

  /** Takes on either of those. Call it once the commands ahead have settled. */
  findFailure(): Failure | undefined {
    return (this.failure = this.inheritFailure() ?? this.spoiledInput());
  }

  /** Resolves when the command has settled, in whichever way. */
  done(): Promise<void> {
    if (this.settled) return Promise.resolve();
    return (this.#done ??= new Promise((resolve) => (this.#resolve = resolve)));
  }

  /** Commands that share memory settle in call order, so a failure flows forward only. */
  settle(): void {
    const { work } = this;
    try {
      if (!this.findFailure()) this.result = work.result?.(this) as Result;
    } catch (error) {
      this.fail(error);
    }
    this.settled = true;
    work.cleanUp?.();
    for (const access of work.accesses) {
      access.memory.history.settle(access, this);
      access.memory.drop();
    }
    work.uses?.drop();
    for (const dependent of this.#dependents ?? none) dependent.unblock();
    this.work = settledWork;
    this.after = none;
    this.previous = this.#awaited = this.#dependents = undefined;
    this.#resolve?.();
  }
}
