/** The commands that a driver's queue has been given, and how to learn that they have ended. */
import Denque from 'denque';
import {
  clock,
  addressOf,
  atWorkerEnd,
  CL,
  OpenCLError,
  type cl_command_queue,
  type cl_event,
  type Pointer,
} from '../../../ffi/internal.js';
import type { Command } from './command.js';
import { eventStatus } from './event-status.js';
import { diagnose } from './loss.js';
import { readProfile } from './profile.js';
import type { Scheduler } from './scheduler.js';

export interface QueueMode {
  readonly outOfOrder: boolean;
  readonly profiling: boolean;
  readonly priority?: 'low' | 'normal';
}

/** Commands that have all ended once `event` has. Without one, the driver does not have them. */
interface Batch {
  readonly commands: readonly Command[];
  readonly event: cl_event | undefined;
  /** Whether the event is the command's own rather than a marker's. */
  readonly own: boolean;
  readonly cancelHook: (() => void) | undefined;
}

/** Enqueues a command with an event. */
export type Trailer = (queue: cl_command_queue, event: Pointer) => void;

const marker = new BigUint64Array(1);
const markerAddress = addressOf(marker);

export class Flight {
  /** How many calls and markers the driver has. */
  size = 0;
  /** What must run before the latest commands count as ended. It takes the place of their marker. */
  trailer: Trailer | undefined;
  readonly #batches = new Denque<Batch>();
  /** The latest commands, which no event covers yet. */
  #open: Command[] = [];
  #unflushed = false;
  /** How many of the first batches a failed flush has given up. Only `collect` settles commands. */
  #abandoned: { count: number; readonly error: unknown } = { count: 0, error: undefined };

  constructor(
    private readonly queue: Scheduler,
    private readonly onEnd: (command: Command) => void,
  ) {}

  get oldest(): Command | undefined {
    return this.#batches.peekFront()?.commands[0] ?? this.#open[0];
  }

  get commands(): Command[] {
    return [...this.#batches.toArray().flatMap(({ commands }) => commands), ...this.#open];
  }

  /** Without an `event` of its own, it ends with the next one. */
  add(command: Command, event: cl_event | undefined): void {
    if (event && this.trailer) {
      this.#unflushed = true;
      this.flush();
    }
    this.#take(command);
    this.#unflushed = true;
    if (event || this.queue.outOfOrder) this.#close(event, true);
  }

  /** For a command that the driver has finished already or never got, with none open ahead of it. */
  addEnded(command: Command, event: cl_event | undefined): void {
    this.#take(command);
    // The event may be a marker's, which a driver need not complete before a flush.
    if (event) this.#unflushed = true;
    this.#close(event, true);
  }

  /** For a command that failed on its way to the driver, which may be running a part of it. */
  addRefused(command: Command): void {
    this.#take(command);
    this.#unflushed = true;
    this.flush();
  }

  /** Whether `command` is the latest, and the next to come would end together with it. */
  endsWith(command: Command): boolean {
    return this.#open[this.#open.length - 1] === command;
  }

  /** Makes the device start on everything so far, with an event behind it. */
  flush(): void {
    if (!this.#unflushed) return;
    this.#unflushed = false;
    const { handle, owner } = this.queue;
    const { cl } = owner;
    const { trailer } = this;
    this.trailer = undefined;
    try {
      if (trailer ?? this.#open.length > 0) {
        if (trailer) trailer(handle, markerAddress);
        else cl.clEnqueueMarkerWithWaitList(handle, 0, null, markerAddress);
        this.#close(marker[0] as cl_event, false);
      }
      cl.clFlush(handle);
    } catch (error) {
      // No event of this queue may ever end now.
      this.#close(undefined, false);
      this.#abandoned = {
        count: this.#batches.length,
        error: diagnose(this.queue, error, this.commands),
      };
    }
  }

  /** Ends the commands that the device has finished, until `deadline`. Returns whether there were any. */
  collect(deadline: number): boolean {
    const before = this.size;
    while (this.#abandoned.count > 0) {
      this.#abandoned.count--;
      this.#end(this.#batches.shift() as Batch, this.#abandoned.error, true);
    }
    for (let left = this.#batches.length; left > 0; left--) {
      const batch = this.#batches.peekFront() as Batch;
      const outcome = this.#outcome(batch);
      if (outcome === 'running' && !this.queue.outOfOrder) break;
      this.#batches.shift();
      if (outcome === 'running') this.#batches.push(batch);
      else this.#end(batch, outcome, false);
      if (left > 1 && clock.now() > deadline) break;
    }
    return this.size < before;
  }

  #take(command: Command): void {
    command.hasStarted = true;
    this.size += 1 + (command.plan.extraCommands ?? 0);
    this.#open.push(command);
  }

  #close(event: cl_event | undefined, own: boolean): void {
    const cancelHook = event && atWorkerEnd(this.queue.owner.cl.addressOf('clReleaseEvent'), event);
    this.#batches.push({ commands: this.#open, event, own, cancelHook });
    if (event && !own) this.size++;
    this.#open = [];
  }

  /** `'running'`, an error, or nothing. */
  #outcome({ event, commands }: Batch): unknown {
    if (!event) return undefined;
    let code: number;
    try {
      code = eventStatus(this.queue.owner.cl, event);
    } catch (error) {
      return diagnose(this.queue, error, commands);
    }
    if (code >= CL.COMPLETE) return code === CL.COMPLETE ? undefined : 'running';
    const names = [...new Set(commands.map(({ plan }) => plan.name))].join(' or ');
    const advice = 'A kernel that indexes out of bounds is the usual cause';
    const error = new OpenCLError(code, `${names} failed on the device. ${advice}`);
    return diagnose(this.queue, error, commands);
  }

  #end({ commands, event, own, cancelHook }: Batch, error: unknown, abandoned: boolean): void {
    cancelHook?.();
    if (event && !own) this.size--;
    const last = commands.at(-1);
    try {
      if (event && last && own && this.queue.profiling && !error)
        last.profile = readProfile(last, event);
      if (event) this.queue.owner.cl.clReleaseEvent(event);
    } catch (late) {
      error ??= late;
    }
    const first = error ? commands.find(({ failure }) => !failure) : undefined;
    first?.fail(error);
    for (const command of commands) {
      command.failure ??= first?.failure;
      command.isAbandoned = abandoned;
      this.size -= command.weight + (command.plan.extraCommands ?? 0);
      this.onEnd(command);
    }
  }
}
