/**
 * Large transfers to and from a device whose memory is separate. Its driver copies an ordinary array
 * to pinned memory on one thread, which takes most of the time. Here several threads do that.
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
} from '../../ffi/internal.js';
import type { ContextState } from '../context/state.js';
import type { Release } from '../lifetime/releaser.js';
import { pageAligned, pin } from './pinning.js';

const MiB = 1024 * 1024;
const chunkSize = 4 * MiB;
/** What a thread moves in one trip. Much less is not worth the trip, and more starves other work. */
const [shortestStripe, longestStripe] = [2 * MiB, 32 * MiB];
const lanes = Math.min(maxThreads, availableParallelism());

/** Below this, the driver's own copy is as fast. */
export const stagingThreshold = lanes > 1 ? 4 * shortestStripe : Infinity;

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

/** A context's pinned chunks: one for each thread, made when first needed. */
export class Staging {
  readonly #limit = pLimit(lanes);
  readonly #idle: Uint8Array[] = [];
  readonly #releases: Release[] = [];

  constructor(private readonly owner: ContextState) {}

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
    const chunk = this.#idle.pop() ?? (await this.#createChunk());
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

  async #createChunk(): Promise<Uint8Array> {
    const chunk = pageAligned(chunkSize);
    // A chunk that cannot be pinned is only slower.
    const handle = await pin(this.owner, chunk).catch(() => undefined);
    if (handle) this.#releases.push(this.owner.releaser.adopt('clReleaseMemObject', handle));
    return chunk;
  }
}
