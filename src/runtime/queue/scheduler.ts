/**
 * Every command of a queue passes through here. While nothing is ahead of it on the host, it goes
 * straight to the driver; otherwise it waits in the backlog. Waiting for other queues happens on the
 * host too, so a driver never sees a wait list or a failed dependency.
 */
import {
  clock,
  addressOf,
  waitAtWorkerEnd,
  type cl_command_queue,
  type cl_event,
} from '../../../ffi/internal.js';
import type { QueueOwner } from './owner.js';
import type { Device } from '../device/index.js';
import { relieve, relieved, Resource, retrying, type Release } from '../lifetime/index.js';
import { Recorder } from './recorder.js';
import { timeline } from '../../settings/index.js';
import { Backlog } from './backlog.js';
import { Command } from './command.js';
import { Fence } from './fence.js';
import { firstUnreported, type Failure } from './failure.js';
import { Flight, type QueueMode, type Trailer } from './flight.js';
import { createNativeQueue } from './native-queue.js';
import { diagnose } from './loss.js';
import { none, PlainPlan, type Plan, type Route } from './plan.js';
import { checkReserved } from './reserved.js';
import { expedite, isAlone, pollSoon, slice, unwatch, watch, type Polled } from './poller.js';

/** A driver whose own queue is full blocks the caller. NVIDIA's holds about 1,020 commands. */
const flightLimit = 768;
/** A loop that never yields still makes progress, once in this many commands. */
const advanceInterval = 128;
/** `queue.ready` waits once either of these is reached, until both are down to half. */
const highWaterMark = { commands: 256, bytes: 256 * 2 ** 20 };

const drain = new PlainPlan('finish', none, undefined, 'drain');

const eventSlot = new BigUint64Array(1);
const eventAddress = addressOf(eventSlot);

export class Scheduler extends Resource<QueueOwner> implements Polled {
  override readonly noun = 'queue';
  readonly deviceIndex: number;
  readonly outOfOrder: boolean;
  readonly profiling: boolean;
  /** Whether it is for clhost's own housekeeping, which is no part of a deferred function that sets it off. */
  isInternal = false;
  /** Commands that have not settled. */
  pending = 0;

  readonly #flight: Flight;
  readonly #backlog = new Backlog();
  readonly #recorder: Recorder | undefined;
  /** What later commands may have to wait for: a fence if the queue is out of order, or else `#last`. */
  readonly #fence: Fence | undefined;
  #last: Command | undefined;
  /** Commands that are busy on the host, between the backlog and the driver. */
  readonly #aside = new Set<Command>();
  /** Pending markers that fail if a command ahead of them does, and have not failed yet. */
  readonly #markers = new Set<Command>();
  /** The latest command that failed before the driver had ended it. */
  #lastFailed: Command | undefined;
  /** The command that the gate last kept back. The gate advances the queue when it opens. */
  #atGate: Command | undefined;
  #pendingBytes = 0;
  /** The public context, held from the first command until the queue is at rest. */
  // eslint-disable-next-line no-unused-private-class-members -- Holding it is its whole purpose.
  #context: object | undefined;
  #sinceAdvance = 0;
  #room: { readonly promise: Promise<void>; resolve: () => void } | undefined;
  #handle: cl_command_queue | undefined;
  #release: Release | undefined;
  #cancelFinish: (() => void) | undefined;

  static create(owner: QueueOwner, device: Device, wanted: QueueMode): Scheduler {
    const mode = timeline ? { ...wanted, profiling: true } : wanted;
    const handle = owner.gate?.heldBy ? undefined : createNativeQueue(owner, device, mode);
    return new Scheduler(owner, device, handle, mode);
  }

  /** Without a `handle`, it gets one when that is first needed. */
  constructor(
    owner: QueueOwner,
    readonly device: Device,
    handle: cl_command_queue | undefined,
    private readonly mode: QueueMode,
  ) {
    super(owner);
    this.deviceIndex = owner.devices.indexOf(device);
    this.outOfOrder = mode.outOfOrder;
    this.profiling = mode.profiling;
    if (mode.outOfOrder) this.#fence = new Fence();
    if (mode.profiling || timeline) this.#recorder = new Recorder(this);
    this.#flight = new Flight(this, (command) => this.#settle(command));
    if (handle) this.#own(handle);
  }

  get handle(): cl_command_queue {
    return this.#handle ?? this.#own(createNativeQueue(this.owner, this.device, this.mode));
  }

  #own(handle: cl_command_queue): cl_command_queue {
    const { cl, releaser } = this.owner;
    this.#release = releaser.adopt('clReleaseCommandQueue', handle);
    this.#cancelFinish = waitAtWorkerEnd(cl.addressOf('clFinish'), handle);
    return (this.#handle = handle);
  }

  /** Sets what must follow the commands so far on an in-order queue, before they count as ended. */
  trail(trailer: Trailer | undefined): void {
    this.#flight.trailer = trailer;
  }

  /** Whether another thread may be handing one of its commands to the driver. */
  get isWorkingAside(): boolean {
    return this.#aside.size > 0;
  }

  submit<Result>(plan: Plan<Result>, after: readonly Command[]): Command<Result> {
    const { reservation } = this.owner;
    if (reservation && !this.isInternal) {
      checkReserved(reservation, this, plan, after);
      const inner = this.#admit(new Command<Result>(this, plan, after, false, reservation));
      return this.#detach(inner) as Command<Result>;
    }
    const last = this.#last;
    const joins = last && after.length === 0 && this.#canJoin(last, plan);
    const command = joins ? this.#join(last, plan) : this.#add(plan, after);
    if (++this.#sinceAdvance >= advanceInterval) this.advance(clock.now() + slice);
    return command as Command<Result>;
  }

  #canJoin(last: Command, plan: Plan): boolean {
    return (
      !!plan.repeats?.(last.plan) &&
      !last.failure &&
      !this.owner.gate &&
      this.#backlog.isEmpty &&
      this.#flight.endsWith(last) &&
      this.#flight.size < flightLimit
    );
  }

  /** The fast path for a loop of like launches: they end with one marker, so one command stands for all. */
  #join(last: Command, plan: Plan): Command {
    try {
      plan.open(this).route(false)?.go(this.handle, null);
    } catch (error) {
      // As a command of its own, it can be tried again or fail by itself.
      return this.#add(plan, none, relieve(error) ? undefined : error);
    }
    last.weight++;
    this.pending++;
    this.#flight.size++;
    return last;
  }

  #add(plan: Plan, after: readonly Command[], error?: unknown): Command {
    const command = this.#admit(new Command(this, plan, after));
    if (error) command.fail(diagnose(this, error, this.#flight.commands));
    const isNext = this.#backlog.isEmpty;
    if (!isNext) command.previous = this.#backlog.last;
    if (this.#fence) this.#fence.add(command);
    else this.#last = command;

    if (isNext && this.#canStart(command)) this.#start(command);
    else if (!this.outOfOrder || command.blockers === 0) this.#backlog.push(command);
    pollSoon();
    return this.#detach(command);
  }

  #admit(command: Command): Command {
    if (this.pending++ === 0) {
      this.hold();
      this.owner.busyQueues.add(this);
      this.#context ??= this.owner.context?.deref();
      watch(this);
    }
    if (command.waitsForAll && command.plan !== drain) {
      command.failure ??= firstUnreported((reporter) => reporter === this);
      if (!command.failure) this.#markers.add(command);
    }
    this.#recorder?.called(command);
    return command;
  }

  /** Has the command copy what it needs of the caller's, and counts its bytes towards `queue.ready`. */
  #detach(command: Command): Command {
    try {
      command.bytes += command.run.detach?.() ?? 0;
    } catch (error) {
      command.fail(error);
    }
    this.#pendingBytes += command.bytes;
    return command;
  }

  /** Whether the driver or another thread has commands of this queue. */
  get isRunning(): boolean {
    return this.#flight.size > 0 || this.#aside.size > 0;
  }

  /** The command that holds up the rest: a running one if there is any. */
  get oldest(): Command | undefined {
    const [[aside], [unordered]] = [this.#aside, this.#fence?.ends ?? none];
    return this.#flight.oldest ?? aside ?? this.#backlog.peek() ?? unordered;
  }

  /** Another command is to wait for this one. An event goes behind it now, and not behind later ones too. */
  need(command: Command): void {
    this.#flight.flush();
    this.#unjam(command);
  }

  /** The application is to wait for this command. */
  expedite(command: Command): void {
    this.#unjam(command);
    expedite(this, command);
  }

  #unjam(command: Command): void {
    if (this.#backlog.hasReservations && !command.hasStarted)
      this.#backlog.unjam(command.plan.role === 'upload');
  }

  /** The last thing that `command` waited for has settled. */
  unblocked(command: Command): void {
    if (this.outOfOrder) this.#backlog.push(command);
    else this.#backlog.noteUnblocked();
  }

  /** Resolves when the commands submitted so far have settled. */
  drained(): Promise<unknown> {
    const mayReorder = this.#fence?.ends.size ?? this.#backlog.hasReservations;
    const last = mayReorder ? this.#add(drain, none) : this.lastCommands()[0];
    if (last) expedite(this, last);
    return last?.done() ?? Promise.resolve();
  }

  lastCommands(): Command[] {
    if (this.#fence) return [...this.#fence.ends];
    const last = this.#backlog.last ?? this.#last;
    return last ? [last] : [];
  }

  get isStalled(): boolean {
    if (this.#flight.size > 0) return false;
    if (this.#aside.size > 0 && !this.outOfOrder) return true;
    const next = this.#backlog.peek();
    return !next || next.blockers > 0 || next === this.#atGate;
  }

  /** Whether it has commands that the driver has not been given. */
  get hasBacklog(): boolean {
    return this.#backlog.peek() !== undefined;
  }

  /** Whether `queue.ready` is making the application wait. */
  get isHoldingBack(): boolean {
    return this.#room !== undefined;
  }

  get #fullness(): number {
    const { commands, bytes } = highWaterMark;
    return Math.max(this.pending / commands, this.#pendingBytes / bytes);
  }

  /** A promise if the queue is too full to be given more. */
  room(): Promise<void> | undefined {
    if (!this.#room && this.#fullness >= 1) {
      let resolve!: () => void;
      this.#room = { promise: new Promise((done) => (resolve = done)), resolve };
    }
    return this.#room?.promise;
  }

  advance(deadline: number): boolean {
    this.#sinceAdvance = 0;
    this.#flight.flush();
    let moved = this.#flight.collect(deadline);
    for (let started = 1; ; started++) {
      const command = this.#backlog.peek();
      if (!command || !this.#canStart(command)) break;
      this.#backlog.shift();
      // The last to be called is not the last to start, if it has passed a reservation.
      if (!this.#fence && this.#backlog.isEmpty) this.#last = command;
      this.#start(command);
      moved = true;
      if (started % advanceInterval === 0) this.#flight.flush();
      if (clock.now() > deadline) break;
    }
    this.#flight.flush();
    return moved;
  }

  rest(): void {
    this.#context = this.#lastFailed = undefined;
  }

  windDown(): boolean {
    this.#flight.flush();
    this.#flight.collect(Infinity);
    return this.#flight.size > 0;
  }

  #canStart(command: Command): boolean {
    if (command.blockers > 0 || this.#flight.size >= flightLimit) return false;
    const inTurn =
      this.outOfOrder ||
      (this.#aside.size === 0 && (this.#flight.size === 0 || this.#mayJoinFlight(command)));
    const { gate } = this.owner;
    if (!inTurn || !gate) return inTurn;
    this.#atGate = gate.admits(command) ? undefined : command;
    return !this.#atGate;
  }

  /**
   * Whether it can go to the driver behind commands that have not settled. If its input may be spoiled,
   * it waits for those to tell, since a kernel that runs on spoiled indices can crash a device.
   */
  #mayJoinFlight(command: Command): boolean {
    const isAside = command.run.route(false)?.waits === 'aside';
    return !isAside && this.#lastFailed?.settled !== false && !command.spoiledInput();
  }

  #start(command: Command): void {
    if (command.findFailure()) {
      this.#lastFailed = command;
      if (this.#flight.size === 0) this.#flight.addEnded(command, undefined);
      else this.#flight.add(command, undefined);
      return;
    }
    const route = command.run.route(this.pending === 1 && isAlone());
    if (!route) {
      this.#flight.add(command, undefined);
      return;
    }
    try {
      for (const access of command.accesses) access.memory.prepare?.(access, this);
      if (route.waits === 'aside') return void this.#startAside(command);
      const wanted = this.#wantsEvent(command, route);
      route.go(this.handle, wanted ? eventAddress : null);
      const event = wanted ? (eventSlot[0] as cl_event) : undefined;
      if (route.waits === 'here') this.#flight.addEnded(command, event);
      else this.#flight.add(command, event);
    } catch (error) {
      if (relieve(error)) return void this.#startAside(command, relieved());
      this.#refuse(command, error);
    }
  }

  #refuse(command: Command, error: unknown): void {
    command.fail(diagnose(this, error, this.#flight.commands));
    this.#lastFailed = command;
    this.#flight.addRefused(command);
  }

  /** The first command of an idle queue is likely to be awaited, and a later marker would end later. */
  #wantsEvent({ isAwaited }: Command, { waits, needsEvent }: Route): boolean {
    if (needsEvent || this.#recorder) return true;
    return waits !== 'here' && (this.pending === 1 || isAwaited || this.outOfOrder);
  }

  async #startAside(command: Command, first?: Promise<unknown>): Promise<void> {
    const { run } = command;
    const slot = new BigUint64Array(1);
    this.#aside.add(command);
    try {
      if (first) await first;
      await retrying(async () => await run.route(false)?.go(this.handle, slot));
      this.#flight.add(command, (slot[0] as cl_event) || undefined);
    } catch (error) {
      this.#refuse(command, error);
    }
    this.#aside.delete(command);
    expedite(this, command);
  }

  #settle(command: Command): void {
    this.#fence?.ends.delete(command);
    if ((this.pending -= command.weight) === 0) {
      this.#last = undefined;
      this.owner.busyQueues.delete(this);
      unwatch();
    }
    this.#pendingBytes -= command.bytes;
    const { plan, run } = command;
    if (plan.role) this.#markers.delete(command);
    command.settle();
    if (command.failure) this.#passOn(command.failure, command.callSerial);
    this.#recorder?.settled(command, plan, run);
    if (this.#room && this.#fullness <= 0.5) {
      this.#room.resolve();
      this.#room = undefined;
    }
    if (this.pending === 0) this.drop();
  }

  #passOn(failure: Failure, serial: number): void {
    failure.mustReport(serial, this);
    for (const marker of this.#markers) {
      if (marker.serial < serial) continue;
      marker.failure ??= failure;
      this.#markers.delete(marker);
    }
  }

  protected override free(): void {
    this.#cancelFinish?.();
    this.#release?.();
  }
}
