import { clock } from '../../../ffi/internal.js';
import type { cl_mem } from '../../../ffi/index.js';
import type { Release } from '../lifetime/index.js';
import { entryOf } from '../../base/maps.js';

/** An allocation of a driver's, or of the host's. */
export interface Block<Handle> {
  readonly handle: Handle;
  readonly size: number;
  readonly release: Release;
  /** For an image's: it serves only another image of which this is the same. */
  readonly layout?: string;
}

type Key = number | string;

/** A block is given back once it has been idle for one to two of these, in milliseconds. */
const period = 1000;

/** How many blocks of other sizes a search looks at. */
export const mostCompared = 64;

/** Blocks that no buffer or command uses any more, kept for the next buffer that they fit. */
export class Pool<Handle = cl_mem> {
  bytes = 0;
  /** By layout or else by size, in two generations. The older was idle when the timer was set. */
  #newer = new Map<Key, Block<Handle>[]>();
  #older = new Map<Key, Block<Handle>[]>();
  #timer: clock.Timer | undefined;

  constructor(private readonly capacity: number) {}

  /** The smallest block of `least` to `most` bytes. */
  take(least: number, most = least): Block<Handle> | undefined {
    const size = this.#smallest(least, most);
    return size === undefined ? undefined : this.takeExact(size);
  }

  takeExact(key: Key): Block<Handle> | undefined {
    return this.#takeFrom(this.#newer.has(key) ? this.#newer : this.#older, key);
  }

  #takeFrom(generation: Map<Key, Block<Handle>[]>, key: Key): Block<Handle> | undefined {
    const blocks = generation.get(key);
    if (blocks?.length === 1) generation.delete(key);
    const block = blocks?.pop();
    this.bytes -= block?.size ?? 0;
    return block;
  }

  has(least: number, most: number): boolean {
    return this.#smallest(least, most) !== undefined;
  }

  put(block: Block<Handle>): void {
    if (block.size > this.capacity) {
      block.release();
      return;
    }
    // The latest block is the likeliest to be wanted next, so others make way for it.
    while (this.bytes + block.size > this.capacity) {
      const generation = this.#older.size > 0 ? this.#older : this.#newer;
      const [key] = generation.keys();
      this.#takeFrom(generation, key as Key)?.release();
    }
    entryOf(this.#newer, block.layout ?? block.size, () => []).push(block);
    this.bytes += block.size;
    if (!this.#timer) this.#age();
  }

  /** Returns whether there was anything to give back. */
  empty(): boolean {
    const any = this.bytes > 0;
    this.#release(this.#older);
    this.#release(this.#newer);
    return any;
  }

  #smallest(least: number, most: number): number | undefined {
    if (this.#newer.has(least) || this.#older.has(least)) return least;
    let best: number | undefined;
    for (const generation of most > least && this.bytes > 0 ? [this.#newer, this.#older] : []) {
      let left = mostCompared;
      for (const size of generation.keys()) {
        if (typeof size === 'number' && size >= least && size <= (best ?? most)) best = size;
        if (--left === 0) break;
      }
    }
    return best;
  }

  #release(generation: Map<Key, Block<Handle>[]>): void {
    for (const block of [...generation.values()].flat()) {
      this.bytes -= block.size;
      block.release();
    }
    generation.clear();
  }

  #age(): void {
    this.#release(this.#older);
    [this.#older, this.#newer] = [this.#newer, this.#older];
    this.#timer = this.bytes > 0 ? clock.setTimeout(() => this.#age(), period).unref() : undefined;
  }
}
