/**
 * Pinned memory for transfers to and from a device whose memory is separate. Its driver would copy an
 * ordinary array on one thread, which takes most of a large transfer's time, and a small one's too.
 */
import pLimit from 'p-limit';
import {
  addressOf,
  CL,
  type cl_command_queue,
  type cl_event,
  type cl_mem,
} from '../../../ffi/internal.js';
import type { Release } from '../lifetime/index.js';
import { exchange, exchangeInSlices, type HostSide } from './host-copy.js';
import type { MemoryOwner } from './owner.js';
import { pageAligned, pin, pinningFlags } from './pinning.js';

const MiB = 1024 * 1024;
const [slotSize, slotCount] = [64 * 1024, 16];
const [chunkSize, chunkCount] = [16 * MiB, 3];

/** Where in a buffer the bytes of a transfer start. */
export interface Place {
  readonly handle: cl_mem;
  readonly start: number;
}

/** The start and size of each part. With several, the host copies one while another crosses the bus. */
function partsOf(size: number): [from: number, size: number][] {
  const length = Math.min(chunkSize, Math.max(2, Math.ceil(size / 4 / MiB)) * MiB);
  return Array.from({ length: Math.ceil(size / length) }, (_, index) => [
    index * length,
    Math.min(length, size - index * length),
  ]);
}

/** A context's slots for small transfers, and its chunks for large ones, which are made when first needed. */
export class Staging {
  readonly #limit = pLimit(chunkCount);
  readonly #slots: bigint[] = [];
  readonly #idleChunks: bigint[] = [];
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

  /** Settles when all parts have ended, even after one has failed. */
  async move(queue: cl_command_queue, { handle, start }: Place, host: HostSide): Promise<void> {
    const sending = host.direction === 'send';
    const call = this.owner.cl.offThread[sending ? 'clEnqueueWriteBuffer' : 'clEnqueueReadBuffer'];
    const parts = partsOf(host.size).map(([from, size]) =>
      this.#limit(async () => {
        const chunk = this.#idleChunks.pop() ?? (await this.#pinned(chunkSize));
        try {
          if (sending) await exchangeInSlices(host, chunk, from, size);
          await call(queue, handle, CL.BLOCKING, start + from, size, chunk, 0, null, null);
          if (!sending) await exchangeInSlices(host, chunk, from, size);
        } finally {
          this.#idleChunks.push(chunk);
        }
      }),
    );
    await Promise.allSettled(parts);
    await Promise.all(parts);
  }

  /** Sends all of `host` before it returns. No other transfer may be under way. */
  sendNow(queue: cl_command_queue, { handle, start }: Place, host: HostSide): void {
    const { cl } = this.owner;
    const [write, chunks] = [cl.clEnqueueWriteBuffer, this.#idleChunks];
    while (chunks.length < 2) chunks.push(this.#pinnedNow(chunkSize));
    const sent = new BigUint64Array(1);
    // In rusticl 22.3, `clFinish` does not wait for commands that were flushed before.
    const awaitSent = (): void => {
      const event = sent[0] as cl_event;
      if (!event) return;
      try {
        cl.clWaitForEvents(1, sent);
      } finally {
        sent[0] = 0n;
        cl.clReleaseEvent(event);
      }
    };
    try {
      for (const [index, [from, size]] of partsOf(host.size).entries()) {
        const chunk = chunks[index % 2] as bigint;
        exchange(host, chunk, from, size);
        // That frees the other chunk for the next part.
        awaitSent();
        write(queue, handle, CL.NON_BLOCKING, start + from, size, chunk, 0, null, sent);
        cl.clFlush(queue);
      }
    } finally {
      awaitSent();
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
