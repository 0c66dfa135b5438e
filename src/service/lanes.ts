/**
 * Shared memory between a service's process and its parent, with a lane for each direction. The sender
 * copies an array into its lane and marks the place as taken. The receiver copies it out, and clears
 * the mark. Messages on the channel say where to look.
 */
import {
  addressOf,
  copyInParallel,
  copyMemory,
  createSharedMemory,
  discardPages,
  openSharedMemory,
  preferHugePages,
  readPointer,
  type Mapping,
} from '../../ffi/internal.js';
import type { Bypass } from './crossing.js';

/** Only addresses. Memory is taken as pages are touched. */
const laneSize = 8 * 2 ** 30;
/** Pages past this go back to the system after each use. */
const keptSize = 128 * 2 ** 20;
/** Smaller arrays are as quick through the channel. */
const leastSize = 16 * 1024;
/** A multiple of every size of page. */
const granule = 64 * 1024;
const markSize = 64;
const longList = 16;
const [taken, free] = [BigUint64Array.of(1n), BigUint64Array.of(0n)];

interface Place {
  readonly start: number;
  readonly end: number;
}

const spanOf = (size: number): number => Math.ceil((markSize + size) / granule) * granule;

export class Lanes implements Bypass {
  readonly #outgoing: bigint;
  readonly #incoming: bigint;
  /** What was sent and may not have been received, in the order of place. */
  #sent: Place[] = [];

  /** The parent's side. Undefined where the system has no such memory. */
  static create(): Lanes | undefined {
    const memory = createSharedMemory(2 * laneSize);
    return memory && new Lanes(memory, memory.path, 0);
  }

  /** The child's side. */
  static open(path: string): Lanes | undefined {
    const memory = openSharedMemory(path, 2 * laneSize);
    return memory && new Lanes(memory, path, 1);
  }

  private constructor(
    private readonly memory: Mapping,
    readonly path: string,
    side: 0 | 1,
  ) {
    this.#outgoing = memory.address + BigInt(side * laneSize);
    this.#incoming = memory.address + BigInt((1 - side) * laneSize);
  }

  put(bytes: Uint8Array): number | undefined {
    if (bytes.length < leastSize) return undefined;
    const span = spanOf(bytes.length);
    const index = this.#gapFor(span);
    const start = this.#sent[index - 1]?.end ?? 0;
    if (start + span > laneSize) return undefined;
    this.#sent.splice(index, 0, { start, end: start + span });
    const address = this.#outgoing + BigInt(start);
    copyMemory(address, taken, taken.byteLength);
    copyInParallel(address + BigInt(markSize), addressOf(bytes), bytes.length);
    return start;
  }

  /** Where in `#sent` the lowest gap that fits is, so that the same pages serve again and again. */
  #gapFor(span: number): number {
    const isTaken = ({ start }: Place): boolean => !!readPointer(this.#outgoing + BigInt(start));
    // A long list is searched only when about half of it has been received, or each array would search it.
    const middle = this.#sent[this.#sent.length >> 1];
    if (middle && this.#sent.length > longList && isTaken(middle)) return this.#sent.length;
    const sent = (this.#sent = this.#sent.filter(isTaken));
    const index = sent.findIndex(({ start }, at) => start - (sent[at - 1]?.end ?? 0) >= span);
    return index < 0 ? sent.length : index;
  }

  take(start: number, size: number): ArrayBuffer {
    const address = this.#incoming + BigInt(start);
    const bytes = Buffer.allocUnsafeSlow(size);
    preferHugePages(addressOf(bytes), size);
    copyInParallel(addressOf(bytes), address + BigInt(markSize), size);
    // The mark's page stays: once it reads as zeros, the sender may write here again.
    const from = Math.max(keptSize, start + granule);
    const end = start + spanOf(size);
    if (from < end) discardPages(this.#incoming + BigInt(from), end - from);
    copyMemory(address, free, free.byteLength);
    return bytes.buffer;
  }

  /** Nothing may be put or taken afterwards. */
  close(): void {
    this.memory.unmap();
  }
}
