/**
 * Pinned memory for transfers to and from a device whose memory is separate. Its driver would copy an
 * ordinary array on one thread, which takes most of a large transfer's time, and a small one's too.
 */
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import {
  CL,
  copyCall,
  maxThreads,
  runSequence,
  type cl_command_queue,
  type cl_mem,
} from '../../../ffi/internal.js';
import type { MemoryOwner } from './owner.js';
import type { Release } from '../lifetime/releaser.js';
import { pageAligned, pin } from './pinning.js';

const MiB = 1024 * 1024;
const chunkSize = 4 * MiB;
/** What a thread moves in one trip. Much less is not worth the trip, and more starves other work. */
const [shortestStripe, longestStripe] = [MiB, 32 * MiB];
const [slotSize, slotCount] = [64 * 1024, 16];
const lanes = Math.min(maxThreads, availableParallelism());

/** Up to here, the driver's own copy is as fast. */
export const stagingThreshold = lanes > 1 ? 4 * MiB : Infinity;

export interface Route {
  readonly call: 'clEnqueueReadBuffer' | 'clEnqueueWriteBuffer';
  readonly queue: cl_command_queue;
  readonly handle: cl_mem;
  /** Where in the buffer the bytes are. */
  readonly start: number;
  readonly size: number;
  /** Throws if the array has lost its memory. */
  readonly host: () => Uint8Array;
}

/** A context's slots for small transfers, and a chunk for each thread, made when first needed. */
export class Staging {
  readonly #limit = pLimit(lanes);
  readonly #slots: Uint8Array[] = [];
  readonly #idle: Uint8Array[] = [];
  readonly #releases: Release[] = [];

  constructor(private readonly owner: MemoryOwner) {}

  async prepareSlots(): Promise<void> {
    const whole = await this.#pinned(slotSize * slotCount);
    for (let at = 0; at < whole.length; at += slotSize)
      this.#slots.push(whole.subarray(at, at + slotSize));
  }

  /** Pinned memory for at least `size` bytes, if there is any to spare. */
  takeSlot(size: number): Uint8Array | undefined {
    return size <= slotSize ? this.#slots.pop() : undefined;
  }

  returnSlot(slot: Uint8Array): void {
    this.#slots.push(slot);
  }

  /** Settles when no thread touches the array any more. */
  async move(route: Route): Promise<void> {
    const rounds = Math.ceil(route.size / lanes / longestStripe);
    const stripe = Math.max(shortestStripe, Math.ceil(route.size / lanes / rounds / 4096) * 4096);
    const stripes = Array.from({ length: Math.ceil(route.size / stripe) }, (_, index) =>
      this.#limit(() => this.#moveStripe(route, index * stripe, stripe)),
    );
    await Promise.allSettled(stripes);
    await Promise.all(stripes);
  }

  /** Keep this object until the releases have happened: it has the chunks' memory. */
  close(): void {
    for (const release of this.#releases) release();
  }

  async #moveStripe(route: Route, from: number, length: number): Promise<void> {
    const { call, queue, handle, start, host } = route;
    const chunk = this.#idle.pop() ?? (await this.#pinned(chunkSize));
    try {
      const stripe = host().subarray(from, from + length);
      // All threads use the command's own queue, since OpenCL lets only one write to a buffer at a time.
      await runSequence(this.owner.cl, call, (enqueue) =>
        Array.from({ length: Math.ceil(stripe.length / chunkSize) }, (_, index) => {
          const part = stripe.subarray(index * chunkSize, (index + 1) * chunkSize);
          const [at, size] = [start + from + index * chunkSize, part.length];
          const move = enqueue(queue, handle, CL.BLOCKING, at, size, chunk, 0, null, null);
          return call === 'clEnqueueWriteBuffer'
            ? [copyCall(chunk, part), move]
            : [move, copyCall(part, chunk.subarray(0, size))];
        }).flat(),
      );
    } finally {
      this.#idle.push(chunk);
    }
  }

  async #pinned(size: number): Promise<Uint8Array> {
    const bytes = pageAligned(size);
    // Memory that cannot be pinned is only slower.
    const handle = await pin(this.owner, bytes).catch(() => undefined);
    if (handle) this.#releases.push(this.owner.releaser.adopt('clReleaseMemObject', handle));
    return bytes;
  }
}
