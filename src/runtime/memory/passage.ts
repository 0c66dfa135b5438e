/** One large transfer through a ring of pinned chunks: the host copies one part while others cross the bus. */
import {
  atWorkerEnd,
  CL,
  clock,
  OpenCLError,
  type cl_command_queue,
  type cl_event,
  type FunctionTable,
  type Pointer,
} from '../../../ffi/internal.js';
import { eventStatus } from '../queue/index.js';
import { exchange, type HostSide } from './host-copy.js';

const MiB = 1024 * 1024;
export const chunkSize = 8 * MiB;
const chunkCount = 3;
export const ringSize = chunkSize * chunkCount;

/** The device's side of a transfer that can be cut. */
export interface Parts {
  /** Each part starts at a multiple of this many bytes of the host's side. At most `chunkSize`. */
  readonly step: number;
  /** Starts to move `size` bytes, from byte `from` on, to or from `chunk`. */
  enqueue(queue: cl_command_queue, from: number, size: number, chunk: bigint, event: Pointer): void;
}

/** A pause. If it is for the bus, this is how many milliseconds that has taken so far. */
type Steps = Generator<number, void>;

const eventSlot = new BigUint64Array(1);

/** Whether a step of a transfer has yet to end. Throws if it failed. */
export function isUnderWay(cl: FunctionTable, event: cl_event): boolean {
  const status = eventStatus(cl, event);
  if (status < CL.COMPLETE) throw new OpenCLError(status, 'A transfer failed on the device');
  return status > CL.COMPLETE;
}

/** A driver must not be at work while the process runs its destructors. */
const unfinished = new Set<Passage>();
process.on('exit', () => unfinished.forEach((passage) => passage.waitForBus()));

export class Passage {
  /** When the current step has to end. */
  deadline = Infinity;
  readonly #partSize: number;
  readonly #partCount: number;
  /** The parts that the driver has, oldest first. */
  readonly #crossing: { readonly event: cl_event; readonly cancelHook?: () => void }[] = [];

  constructor(
    private readonly cl: FunctionTable,
    private readonly queue: cl_command_queue,
    private readonly parts: Parts,
    private readonly host: HostSide,
    private readonly ring: bigint,
  ) {
    const wanted = Math.min(chunkSize, Math.max(2, Math.ceil(host.size / 4 / MiB)) * MiB);
    this.#partSize = Math.max(parts.step, wanted - (wanted % parts.step));
    this.#partCount = Math.ceil(host.size / this.#partSize);
  }

  /** Runs the transfer, with a pause at each deadline and whenever it waits. It ends with the ring free. */
  *steps(): Steps {
    const crossing = this.#crossing;
    unfinished.add(this);
    try {
      for (let part = 0; part < this.#partCount; part++) {
        if (this.host.direction === 'send') {
          if (crossing.length === chunkCount) yield* this.#awaitOldest();
          yield* this.#copy(part);
          this.#enqueue(part);
        } else {
          while (crossing.length < Math.min(chunkCount, this.#partCount - part))
            this.#enqueue(part + crossing.length);
          yield* this.#awaitOldest();
          yield* this.#copy(part);
        }
      }
      while (crossing.length > 0) yield* this.#awaitOldest();
    } finally {
      this.waitForBus();
      while (crossing.length > 0) this.#releaseOldest();
      unfinished.delete(this);
    }
  }

  /** Blocks until the driver has done with the ring, whether or not it failed. */
  waitForBus(): void {
    for (const { event } of this.#crossing) {
      try {
        this.cl.clWaitForEvents(1, BigUint64Array.of(event));
      } catch {
        // An earlier failure is on its way to the caller.
      }
    }
  }

  #locate(part: number): [chunk: bigint, from: number, size: number] {
    const from = part * this.#partSize;
    const chunk = this.ring + BigInt((part % chunkCount) * chunkSize);
    return [chunk, from, Math.min(this.#partSize, this.host.size - from)];
  }

  *#copy(part: number): Steps {
    const [chunk, from, size] = this.#locate(part);
    for (let done = 0; done < size;) {
      if (clock.now() > this.deadline) yield 0;
      done += exchange(this.host, chunk + BigInt(done), from + done, size - done, this.deadline);
    }
  }

  #enqueue(part: number): void {
    const { cl, queue } = this;
    const [chunk, from, size] = this.#locate(part);
    this.parts.enqueue(queue, from, size, chunk, eventSlot);
    const event = eventSlot[0] as cl_event;
    this.#crossing.push({ event, cancelHook: atWorkerEnd(cl.addressOf('clReleaseEvent'), event) });
    cl.clFlush(queue);
  }

  *#awaitOldest(): Steps {
    const [event, began] = [this.#crossing[0]?.event as cl_event, clock.now()];
    while (isUnderWay(this.cl, event)) yield clock.now() - began;
    this.#releaseOldest();
  }

  #releaseOldest(): void {
    const oldest = this.#crossing.shift();
    oldest?.cancelHook?.();
    if (oldest) this.cl.clReleaseEvent(oldest.event);
  }
}
