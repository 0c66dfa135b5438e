import {
  atWorkerEnd,
  type cl_command_queue,
  type cl_event,
  type Pointer,
} from '../../../ffi/internal.js';
import type { Work } from './command.js';
import type { Scheduler } from './scheduler.js';

export type EnqueuePart<Part> = (queue: cl_command_queue, part: Part, event: Pointer) => void;

/** For work that is several commands to the driver, run in turn, with one end and one profile. */
export class Series<Part> implements Pick<Work, 'enqueue' | 'firstEvent' | 'cleanUp'> {
  /** A second try, after a lack of memory, goes on from here. */
  #next = 0;
  #first: BigUint64Array | undefined;
  #cancelHook: (() => void) | undefined;

  constructor(
    private readonly queue: Scheduler,
    private readonly parts: readonly Part[],
    private readonly enqueuePart: EnqueuePart<Part>,
  ) {}

  enqueue(handle: cl_command_queue, event: Pointer): void {
    const { owner, outOfOrder, profiling } = this.queue;
    for (const last = this.parts.length - 1; this.#next <= last; this.#next++) {
      const [index, part] = [this.#next, this.parts[this.#next] as Part];
      if (outOfOrder && index > 0) owner.cl.clEnqueueBarrierWithWaitList(handle, 0, null, null);
      if (profiling && index === 0 && index < last) this.#enqueueTimed(handle, part);
      else this.enqueuePart(handle, part, index === last ? event : null);
    }
  }

  firstEvent(): cl_event | undefined {
    return this.#first?.[0] as cl_event | undefined;
  }

  cleanUp(): void {
    const event = this.firstEvent();
    this.#cancelHook?.();
    if (event) this.queue.owner.cl.clReleaseEvent(event);
  }

  #enqueueTimed(handle: cl_command_queue, part: Part): void {
    const slot = new BigUint64Array(1);
    this.enqueuePart(handle, part, slot);
    this.#first = slot;
    const release = this.queue.owner.cl.addressOf('clReleaseEvent');
    this.#cancelHook = atWorkerEnd(release, slot[0] as bigint);
  }
}
