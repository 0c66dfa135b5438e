import { clock } from '../../../ffi/internal.js';
import type { cl_mem } from '../../../ffi/index.js';
import type { Release } from '../lifetime/index.js';
import { entryOf } from '../../base/maps.js';

/** An allocation of a driver's, or of the host's. */
export interface Block<Handle> {
  readonly handle: Handle;
  readonly size: number;
  readonly release: Release;
}

/** A block is given back once it has been idle for one to two of these, in milliseconds. */
const period = 1000;

/**
 * Blocks that no buffer or command uses any more, kept for the next buffer of the same size. Sizes
 * must match exactly, so that a driver's bounds checks and a foreign library see the true one.
 */
export class Pool<Handle = cl_mem> {
  bytes = 0;
  /** By size, in two generations. The older was idle when the timer was set. */
  #newer = new Map<number, Block<Handle>[]>();
  #older = new Map<number, Block<Handle>[]>();
  #timer: clock.Timer | undefined;

  constructor(private readonly capacity: number) {}

  take(size: number): Block<Handle> | undefined {
    const block = this.#newer.get(size)?.pop() ?? this.#older.get(size)?.pop();
    if (block) this.bytes -= size;
    return block;
  }

  put(block: Block<Handle>): void {
    if (this.bytes + block.size > this.capacity) {
      block.release();
      return;
    }
    entryOf(this.#newer, block.size, () => []).push(block);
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

  #release(generation: Map<number, Block<Handle>[]>): void {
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
