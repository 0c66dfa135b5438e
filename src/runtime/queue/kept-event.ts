import { atWorkerEnd, type cl_event, type FunctionTable } from '../../../ffi/internal.js';

/** The event of a step inside a command, which its run keeps until it is cleaned up. */
export class KeptEvent {
  /** A wait list of just this event. */
  readonly list = new BigUint64Array(1);
  readonly #cancelHook: (() => void) | undefined;

  /** `enqueue` has the driver put the event in the array that it is given. */
  constructor(
    private readonly cl: FunctionTable,
    enqueue: (event: BigUint64Array) => void,
  ) {
    enqueue(this.list);
    this.#cancelHook = atWorkerEnd(cl.addressOf('clReleaseEvent'), this.handle);
  }

  get handle(): cl_event {
    return this.list[0] as cl_event;
  }

  release(): void {
    this.#cancelHook?.();
    this.cl.clReleaseEvent(this.handle);
  }
}
