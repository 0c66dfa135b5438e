import { setTimeout } from 'node:timers';
import type { cl_mem } from '../../ffi/index.js';
import type { Release } from '../lifetime/releaser.js';

/** An allocation of the driver's. */
export interface Block {
  readonly handle: cl_mem;
  readonly size: number;
  readonly release: Release;
}

const maxBlocks = 256;
/** A block goes back to the driver once it has been idle for one to two of these, in milliseconds. */
const period = 1000;

/**
 * Blocks that no buffer or command uses any more, kept for the next buffer of the same size. Sizes
 * must match exactly, so that a driver's bounds checks and a foreign library see the true one.
 */
export class Pool {
  bytes = 0;
  /** Oldest first. */
  readonly #idle: Block[] = [];
  /** How many of them were idle when the timer was set. */
  #stale = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly capacity: number) {}

  take(size: number): Block | undefined {
    const index = this.#idle.findLastIndex((block) => block.size === size);
    return index < 0 ? undefined : this.#remove(index);
  }

  put(block: Block): void {
    if (block.size > this.capacity) {
      block.release();
      return;
    }
    this.#idle.push(block);
    this.bytes += block.size;
    while (this.bytes > this.capacity || this.#idle.length > maxBlocks) this.#remove(0).release();
    if (!this.#timer) this.#expireLater();
  }

  /** Returns whether there was anything to give back. */
  empty(): boolean {
    const any = this.#idle.length > 0;
    while (this.#idle.length > 0) this.#remove(0).release();
    return any;
  }

  #remove(index: number): Block {
    const [block] = this.#idle.splice(index, 1) as [Block];
    this.bytes -= block.size;
    if (index < this.#stale) this.#stale--;
    return block;
  }

  #expireLater(): void {
    this.#stale = this.#idle.length;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      while (this.#stale > 0) this.#remove(0).release();
      if (this.#idle.length > 0) this.#expireLater();
    }, period).unref();
  }
}
