/**
 * PoCL's client calls a command complete though its server refused it. All that tells is that such a
 * command has no times. So each launch and transfer gets an event, which is looked at when the
 * application learns that the command has ended: from its own event, the next one, or a call that blocks.
 */
import { CL, type cl_event, type FunctionTable } from '../../ffi/internal.js';
import type { Call } from './messages.js';

/** The commands whose times come from the server. */
const timed = /^clEnqueue(NDRange|Read|Write)/;

export class Refusals {
  /** By queue, the commands that no event of the application's stands for yet; by event, the rest. */
  readonly #unchecked = new Map<unknown, cl_event[]>();

  constructor(private readonly cl: FunctionTable) {}

  /** Changes the arguments of a call that is about to be made. */
  before({ name }: Call, args: unknown[]): void {
    if (name === 'clCreateCommandQueue') args[2] = Number(args[2]) | CL.QUEUE_PROFILING_ENABLE;
    if (timed.test(name)) args[args.length - 1] ??= new Uint8Array(8);
  }

  /** Says whether the call, now made, told of the end of a command that was refused. */
  after({ name, args: given, transfer }: Call, args: readonly unknown[]): boolean {
    const [handle] = args;
    if (name === 'clGetEventInfo' && args[1] === CL.EVENT_COMMAND_EXECUTION_STATUS) {
      const [status] = new Int32Array((args[3] as Uint8Array).buffer);
      return status === CL.COMPLETE && this.#check(handle);
    }
    if (name === 'clFinish') return this.#check(handle);
    if (name === 'clReleaseEvent' || name === 'clReleaseCommandQueue')
      this.#release(this.#take(handle));
    if (!name.startsWith('clEnqueue')) return false;

    const events = this.#take(handle);
    const shown = given.at(-1) !== null;
    if (timed.test(name)) events.push(eventOf(args));
    if (timed.test(name) && shown) this.cl.clRetainEvent(eventOf(args));
    const key = shown ? eventOf(args) : handle;
    this.#unchecked.set(key, events);
    return /Read|Write/.test(name) && transfer === undefined && this.#check(key);
  }

  #take(key: unknown): cl_event[] {
    const events = this.#unchecked.get(key) ?? [];
    this.#unchecked.delete(key);
    return events;
  }

  #check(key: unknown): boolean {
    const events = this.#take(key);
    const time = (event: cl_event, name: number): bigint => {
      const value = new BigUint64Array(1);
      this.cl.clGetEventProfilingInfo(event, name, 8, value, null);
      return value[0] as bigint;
    };
    const refused = events.some(
      (event) =>
        time(event, CL.PROFILING_COMMAND_QUEUED) === time(event, CL.PROFILING_COMMAND_START),
    );
    this.#release(events);
    return refused;
  }

  #release(events: readonly cl_event[]): void {
    for (const event of events) this.cl.clReleaseEvent(event);
  }
}

/** The event that a command gave. */
export function eventOf(args: readonly unknown[]): cl_event {
  return new BigUint64Array((args.at(-1) as Uint8Array).buffer)[0] as cl_event;
}
