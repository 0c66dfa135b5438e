/**
 * PoCL's client calls a command complete though its server refused it. All that tells is that such a
 * command has no times. So each launch and transfer gets an event, which is looked at when the
 * application learns that the command has ended: from its own event, the next one, or a call that blocks.
 *
 * A copy or a fill never has the server's times. The client has checked its arguments, so what is
 * left to refuse is memory that a driver allocates at first use. A tiny read ahead of it shows that.
 */
import {
  CL,
  type cl_command_queue,
  type cl_event,
  type cl_mem,
  type FunctionName,
  type FunctionTable,
} from '../../ffi/internal.js';
import type { Call } from './messages.js';

/** The commands whose times come from the server. */
const timed = /^clEnqueue(NDRange|Read|Write)/;

/** What the other commands work on, from their second argument. */
const operands: Partial<Record<FunctionName, readonly ('buffer' | 'image')[]>> = {
  clEnqueueFillBuffer: ['buffer'],
  clEnqueueCopyBuffer: ['buffer', 'buffer'],
  clEnqueueCopyBufferRect: ['buffer', 'buffer'],
  clEnqueueFillImage: ['image'],
  clEnqueueCopyImage: ['image', 'image'],
  clEnqueueCopyImageToBuffer: ['image', 'buffer'],
  clEnqueueCopyBufferToImage: ['buffer', 'image'],
};

/** Holds the largest pixel. Nothing looks at it. */
const sink = new Uint8Array(new ArrayBuffer(16));
const corner = new BigUint64Array(3);
const onePixel = BigUint64Array.of(1n, 1n, 1n);

export class Refusals {
  /** By queue, the commands that no event of the application's stands for yet; by event, the rest. */
  readonly #unchecked = new Map<unknown, cl_event[]>();

  constructor(private readonly cl: FunctionTable) {}

  /** Changes the arguments of a call that is about to be made. */
  before({ name }: Call, args: unknown[]): void {
    if (name === 'clCreateCommandQueue') args[2] = Number(args[2]) | CL.QUEUE_PROFILING_ENABLE;
    if (timed.test(name)) args[args.length - 1] ??= new Uint8Array(8);
    for (const [index, kind] of operands[name]?.entries() ?? []) this.#touch(args, index + 1, kind);
  }

  /** The read takes over the command's wait list, and the command waits for the read. */
  #touch(args: unknown[], place: number, kind: 'buffer' | 'image'): void {
    const queue = args[0] as cl_command_queue;
    const event = new BigUint64Array(1);
    const first = [queue, args[place] as cl_mem, CL.NON_BLOCKING] as const;
    const last = [sink, args.at(-3) as number, args.at(-2) as Uint8Array | null, event] as const;
    if (kind === 'buffer') this.cl.clEnqueueReadBuffer(...first, 0, 1, ...last);
    else this.cl.clEnqueueReadImage(...first, corner, onePixel, 0, 0, ...last);
    const events = this.#take(queue);
    events.push(event[0] as cl_event);
    this.#unchecked.set(queue, events);
    args.splice(-3, 2, 1, event);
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
