/** Counts live bytes, and prompts the garbage collector, which cannot see device or pinned memory. */
import { openOwners } from '../lifetime/index.js';
import type { Pool } from './pool.js';

const MiB = 1024 * 1024;
/** The share of device memory at which a context warns, and keeps nothing in its pool. */
const nearlyFull = 0.9;
/** What a context counts as by itself, for the memory that its driver and its staging take. */
const contextBytes = 32 * MiB;

/** The bytes of all this thread's contexts, and the least that they were since the last prompt. */
let [allBytes, lowest] = [0, 0];
/** The bytes of arrays that nothing needs any more, since the last prompt. */
let garbage = 0;

/** V8 starts to collect, in small steps, once its arrays have grown by 64 MiB. No page is touched. */
function promptCollector(): ArrayBuffer {
  [lowest, garbage] = [weight(), 0];
  return new ArrayBuffer(128 * MiB);
}

function weight(): number {
  return allBytes + openOwners.size * contextBytes;
}

/** V8 does not count a `SharedArrayBuffer`, so it would keep any number of them that are unreachable. */
export function countGarbage(size: number): void {
  if ((garbage += size) >= 64 * MiB) promptCollector();
}

/** One context's part. */
export class Ledger {
  bytes = 0;
  /** The growth after which forgotten buffers and contexts are looked for. */
  readonly #step: number;
  #warned = false;

  constructor(
    private readonly deviceBytes: number,
    private readonly pool: Pool,
  ) {
    this.#step = Math.min(deviceBytes / 16, 1024 * MiB);
    this.expect(0);
  }

  /** Call it before allocating. */
  expect(size: number): void {
    lowest = Math.min(lowest, weight());
    if (weight() > lowest + this.#step) promptCollector();
    if (this.bytes + size + this.pool.bytes > nearlyFull * this.deviceBytes) this.pool.empty();
  }

  /** Whether the device is far from full, even with `size` more bytes. */
  isRoomy(size: number): boolean {
    return this.bytes + size <= this.deviceBytes / 4;
  }

  count(change: number): void {
    this.bytes += change;
    allBytes += change;
    if (this.#warned || this.bytes <= nearlyFull * this.deviceBytes) return;
    this.#warned = true;
    process.emitWarning(
      `Buffers hold ${this.bytes} bytes, nearly all of the device's memory. ` +
        'Call `dispose` on those you are done with, or make them in `context.scope`.',
      { code: 'CLHOST_MEMORY' },
    );
  }
}
