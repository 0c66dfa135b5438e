import type { Pool } from './pool.js';

/** The share of device memory at which a context warns, and keeps nothing in its pool. */
const nearlyFull = 0.9;

/** V8 starts to collect, in small steps, once its arrays have grown by 64 MiB. No page is touched. */
function promptCollector(): ArrayBuffer {
  return new ArrayBuffer(128 * 1024 * 1024);
}

/** Counts a context's live bytes, since the garbage collector cannot see device memory. */
export class Ledger {
  bytes = 0;
  /** The growth after which forgotten buffers are looked for. */
  readonly #step: number;
  #collectAbove: number;
  #warned = false;

  constructor(
    private readonly deviceBytes: number,
    private readonly pool: Pool,
  ) {
    this.#collectAbove = this.#step = Math.min(deviceBytes / 16, 1024 ** 3);
  }

  /** Call it before allocating. */
  expect(size: number): void {
    if (this.bytes > this.#collectAbove) {
      this.#collectAbove = this.bytes + this.#step;
      promptCollector();
    }
    if (this.bytes + size + this.pool.bytes > nearlyFull * this.deviceBytes) this.pool.empty();
  }

  count(change: number): void {
    this.bytes += change;
    this.#collectAbove = Math.min(this.#collectAbove, this.bytes + this.#step);
    if (this.#warned || this.bytes <= nearlyFull * this.deviceBytes) return;
    this.#warned = true;
    process.emitWarning(
      `Buffers hold ${this.bytes} bytes, nearly all of the device's memory. ` +
        'Call `dispose` on those you are done with, or make them in `context.scope`.',
      { code: 'CLHOST_MEMORY' },
    );
  }
}
