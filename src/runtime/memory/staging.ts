/**
 * Pinned memory for transfers to and from a device whose memory is separate. Its driver would copy an
 * ordinary array on one thread, which takes most of a large transfer's time, and a small one's too.
 */
import pLimit from 'p-limit';
import { addressOf, clock, type cl_command_queue, type cl_mem } from '../../../ffi/internal.js';
import type { Release } from '../lifetime/releaser.js';
import { inSlice, type HostSide } from './host-copy.js';
import type { MemoryOwner } from './owner.js';
import { Passage, ringSize, type Place } from './passage.js';
import { pageAligned, pin, pinningFlags } from './pinning.js';

export const slotSize = 64 * 1024;
const slotCount = 16;
/** One for each direction of the bus. */
const ringCount = 2;
/** The milliseconds of waiting for the bus after which a timer asks, and not every turn of the event loop. */
const eagerTime = 2;

/** A context's slots for small transfers, and its rings for large ones, which are made when first needed. */
export class Staging {
  readonly #limit = pLimit(ringCount);
  readonly #slots: bigint[] = [];
  readonly #idleRings: bigint[] = [];
  /** The arrays behind those addresses. */
  readonly #arrays: Uint8Array[] = [];
  readonly #releases: Release[] = [];

  constructor(private readonly owner: MemoryOwner) {}

  async prepareSlots(): Promise<void> {
    const first = await this.#pinned(slotSize * slotCount);
    for (let index = 0; index < slotCount; index++)
      this.#slots.push(first + BigInt(index * slotSize));
  }

  /** Pinned memory for at least `size` bytes, if there is any to spare. */
  takeSlot(size: number): bigint | undefined {
    return size <= slotSize ? this.#slots.pop() : undefined;
  }

  returnSlot(slot: bigint): void {
    this.#slots.push(slot);
  }

  /** Pinned memory that lasts as long as the context. */
  reserve(size: number): bigint {
    return this.#pinnedNow(size);
  }

  /** Moves all of `host`, a slice in each turn of the event loop. */
  move(queue: cl_command_queue, place: Place, host: HostSide): Promise<void> {
    return this.#limit(async () => {
      const ring = this.#idleRings.pop() ?? (await this.#pinned(ringSize));
      const passage = new Passage(this.owner.cl, queue, place, host, ring);
      const steps = passage.steps();
      try {
        for (;;) {
          const step = await inSlice((deadline) => ((passage.deadline = deadline), steps.next()));
          if (step.done) return;
          if (step.value > eagerTime) await clock.sleep(1);
        }
      } finally {
        this.#idleRings.push(ring);
      }
    });
  }

  /** Sends all of `host` before it returns. */
  sendNow(queue: cl_command_queue, place: Place, host: HostSide): void {
    const ring = this.#idleRings.pop() ?? this.#pinnedNow(ringSize);
    const steps = new Passage(this.owner.cl, queue, place, host, ring).steps();
    try {
      while (!steps.next().done);
    } finally {
      this.#idleRings.push(ring);
    }
  }

  /** Keep this object until the releases have happened: it has the pinned memory. */
  close(): void {
    for (const release of this.#releases) release();
  }

  async #pinned(size: number): Promise<bigint> {
    const bytes = pageAligned(size);
    // Memory that cannot be pinned is only slower.
    const handle = await pin(this.owner, bytes).catch(() => undefined);
    return this.#keep(bytes, handle);
  }

  #pinnedNow(size: number): bigint {
    const { cl, handle } = this.owner;
    const bytes = pageAligned(size);
    try {
      return this.#keep(bytes, cl.clCreateBuffer(handle, pinningFlags, size, bytes));
    } catch {
      return this.#keep(bytes, undefined);
    }
  }

  #keep(bytes: Uint8Array, handle: cl_mem | undefined): bigint {
    if (handle) this.#releases.push(this.owner.releaser.adopt('clReleaseMemObject', handle));
    this.#arrays.push(bytes);
    return addressOf(bytes);
  }
}
