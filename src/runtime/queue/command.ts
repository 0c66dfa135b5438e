import { OpenCLError } from '../../../ffi/index.js';
import { Failure } from './failure.js';
import { covers, type Access } from './history.js';
import { none, PlainPlan, type Plan, type Run } from './plan.js';
import type { Scheduler } from './scheduler.js';
import { nextSerial } from './serial.js';

/** Device times in nanoseconds. */
export interface Profile {
  readonly queued: bigint;
  readonly submitted: bigint;
  readonly started: bigint;
  readonly ended: bigint;
}

const nothing = new PlainPlan('', none);
/** Unqueued commands whose wait is over. A list, since one may release the next, to any depth. */
const released: Command[] = [];

/** A plan on its way through a queue: what it waits for, and how it ended. */
export class Command<Result = unknown> {
  /** Its place among this thread's calls. */
  readonly serial = nextSerial();
  /** The same, but inside a reservation, that of the outermost. */
  readonly callSerial: number;
  run: Run;
  accesses: readonly Access[];
  /** Whether the driver has all of it, or never will. */
  hasStarted = false;
  settled = false;
  /** The driver may use its host memory for ever, so that is never freed. */
  isAbandoned = false;
  failure: Failure | undefined;
  result: Result | undefined;
  profile: Profile | undefined;
  /** How many things must happen before it may go to the driver. Most are the ends of other commands. */
  blockers = 0;
  /** How many calls it stands for. */
  weight = 1;
  /** What it counts towards `queue.ready`: its host memory, and allocations that it is first to use. */
  bytes = 0;
  /** In the backlog of an in-order queue, the command before it. */
  previous: Command | undefined;
  /** The commands that were made in a reservation's place, until its turn has come. */
  inner: Command[] | undefined;
  #awaited: Command[] | undefined;
  #dependents: Command[] | undefined;
  #done: Promise<void> | undefined;
  #resolve: (() => void) | undefined;

  constructor(
    readonly queue: Scheduler,
    public plan: Plan,
    /** The commands that the user named: if one fails, so does this. */
    private after: readonly Command[],
    /** It has a place in no queue's order and no driver sees it, as with a user event. */
    readonly unqueued = false,
    /** The reservation in whose place it runs. */
    public outer?: Command,
  ) {
    this.callSerial = outer?.callSerial ?? this.serial;
    this.run = plan.open(queue);
    this.accesses = plan.accesses;
    // Also on its own queue: once the driver has a command, nothing can keep that from running.
    for (const other of after) this.#block(other);
    if (plan.role === 'reservation') {
      this.inner = [];
      this.blockers++;
    }
    if (outer) {
      outer.inner?.push(this);
      this.blockers++;
    }
    plan.uses?.hold();
    for (const access of plan.accesses) {
      const { memory } = access;
      memory.hold();
      if (memory.history.isNew) this.bytes += access.end - access.start;
      // Later calls are in the history by now. The reservation stands ahead of them for this command.
      if (!outer?.declares(access)) memory.history.record(access, this);
    }
  }

  /** Whether it waits for all the earlier commands of its queue. */
  get waitsForAll(): boolean {
    const { role } = this.plan;
    if (role !== 'marker' && role !== 'barrier') return role === 'drain';
    return this.after.length === 0 || !this.queue.outOfOrder;
  }

  /** Whether it is `after` a user event that is still open. */
  get waitsForEvent(): boolean {
    return this.after.some(({ unqueued, settled }) => unqueued && !settled);
  }

  declares(access: Access): boolean {
    return this.accesses.some((own) => covers(own, access));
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
    if (!other.#dependents) other.queue.need(other);
    this.blockers++;
    (this.#awaited ??= []).push(other);
    (other.#dependents ??= []).push(this);
  }

  /** A reservation's turn has come. Gives the commands that take its place in turn, with itself last. */
  unfold(): Command[] {
    const { inner = [] } = this;
    const failure = this.inheritFailure();
    const line = [...inner, this];
    inner.forEach((command, index) => {
      command.failure ??= failure;
      command.blockers--;
      line[index + 1]?.waitFor(command);
    });
    this.after = inner;
    this.inner = undefined;
    return line;
  }

  /** The commands that it has had to wait for on the host. */
  ahead(): Command[] {
    return [this.#awaited ?? none, this.inner ?? none, this.previous ?? none].flat();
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
      error.message = `${this.plan.name}: ${error.message}`;
    if (!this.failure) (this.failure = new Failure(error as Error)).mustReport(this.callSerial);
  }

  /** Takes on the failure of a command that it was to come after. */
  inheritFailure(): Failure | undefined {
    for (const other of this.after) this.failure ??= other.failure;
    return this.failure;
  }

  /** The failure that has spoiled what it reads. A pending write ahead of it may yet change that. */
  spoiledInput(): Failure | undefined {
    for (const access of this.accesses) {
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
    const { run } = this;
    try {
      if (!this.findFailure()) this.result = run.result?.(this) as Result;
    } catch (error) {
      this.fail(error);
    }
    this.settled = true;
    if (!this.isAbandoned) run.cleanUp?.();
    for (const access of this.accesses) {
      access.memory.history.settle(access, this);
      access.memory.drop();
    }
    this.plan.uses?.drop();
    if (this.#dependents) for (const dependent of this.#dependents) dependent.unblock();
    this.plan = this.run = nothing;
    this.after = this.accesses = none;
    this.previous = this.outer = this.#awaited = this.#dependents = undefined;
    this.#resolve?.();
  }
}
