/**
 * Pinned memory for transfers to and from a device whose memory is separate. Its driver would copy an
 * ordinary array on one thread, which takes most of a large transfer's time, and a small one's too.
 */
import pLimit from 'p-limit';
import { addressOf, clock, type cl_command_queue, type cl_mem } from '../../../ffi/internal.js';
import type { Release } from '../lifetime/releaser.js';
import { inSlice, smallTransfer, type HostCopy, type HostSide } from './host-copy.js';
import type { MemoryOwner } from './owner.js';
import { Passage, ringSize, type Parts } from './passage.js';
import { pageAligned, pin, pinningFlags } from './pinning.js';

export const slotSize = 64 * 1024;
/** How many slots there are of each size. The first are made with the context, the others on demand. */
const slotCounts = new Map([
  [slotSize, 16],
  [smallTransfer, 8],
]);
/** One for each direction of the bus. */
const ringCount = 2;
/** The milliseconds of waiting for the bus after which a timer asks, and not every turn of the event loop. */
const eagerTime = 2;

/** A context's slots for small transfers, and its rings for large ones, which are made when first needed. */
export class Staging {
  readonly #limit = pLimit(ringCount);
  readonly #slots = new Map<number, bigint[]>();
  readonly #idleRings: bigint[] = [];
  /** The arrays behind those addresses. */
  readonly #arrays: Uint8Array[] = [];
  readonly #releases: Release[] = [];

  constructor(private readonly owner: MemoryOwner) {}

  async prepareSlots(size = slotSize): Promise<void> {
    const [slots, count] = [new Array<bigint>(), slotCounts.get(size) as number];
    this.#slots.set(size, slots);
    const first = await this.#pinned(size * count);
    for (let index = 0; index < count; index++) slots.push(first + BigInt(index * size));
  }

  /** Pinned memory for at least `least` bytes, if there is any to spare. */
  takeSlot(least: number): HostCopy | undefined {
    const { owner } = this;
    if (least > smallTransfer || !owner.hasCopyEngines) return undefined;
    const size = least > slotSize ? smallTransfer : slotSize;
    const slots = this.#slots.get(size);
    if (!slots && !owner.closed) void owner.run('pin', () => this.prepareSlots(size));
    const address = slots?.pop();
    return address ? { address, free: () => slots?.push(address) } : undefined;
  }

  /** Pinned memory that lasts as long as the context. */
  reserve(size: number): bigint {
    return this.#pinnedNow(size);
  }

  /** Moves all of `host`, a slice in each turn of the event loop. */
  move(queue: cl_command_queue, parts: Parts, host: HostSide): Promise<void> {
    return this.#limit(async () => {
      const ring = this.#idleRings.pop() ?? (await this.#pinned(ringSize));
      const passage = new Passage(this.owner.cl, queue, parts, host, ring);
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
  sendNow(queue: cl_command_queue, parts: Parts, host: HostSide): void {
    const ring = this.#idleRings.pop() ?? this.#pinnedNow(ringSize);
    const steps = new Passage(this.owner.cl, queue, parts, host, ring).steps();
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
