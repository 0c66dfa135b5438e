/**
 * Which block of the driver's a buffer gets. The block of a disposed buffer serves the next one at once,
 * though commands may still be using it, if those are all with the driver on an in-order queue and the new
 * buffer's first command writes all of it on that queue. So nothing ever waits for a block.
 *
 * Whether that is so shows only as the first command starts. While a block may be about to come free, a new
 * buffer therefore goes without one until then.
 */
import { CL, type cl_mem } from '../../../ffi/index.js';
import { entryOf } from '../../base/maps.js';
import { checksBufferBounds } from '../../base/quirks.js';
import { retryingNow } from '../lifetime/index.js';
import type { Scheduler } from '../queue/index.js';
import { blockOutsideHeap, isTooLargeForHeap } from './electron-heap.js';
import type { MemoryOwner } from './owner.js';
import type { PartHandles } from './part-handles.js';
import { mostCompared, type Block } from './pool.js';

export interface DeviceBlock extends Block<cl_mem> {
  /** They go with the block from one buffer to the next. */
  parts?: PartHandles;
}

/** A disposed buffer whose commands have not all ended. */
export interface Tenant {
  /** Gives up its block, if a command that starts now on `queue` is behind all that use it. */
  handOn(queue: Scheduler): DeviceBlock | undefined;
}

const octaveOf = (size: number): number =>
  size < 2 ** 32 ? 31 - Math.clz32(size) : Math.floor(Math.log2(size));

export class Allocator {
  /** Whether a block must have its buffer's very size, since a driver or a library goes by that. */
  isExact: boolean;
  /** With the sizes of their blocks, by the octave of those. */
  readonly #tenants = new Map<number, Map<Tenant, number>>();
  /** A driver may judge a `constant` argument by its block. */
  readonly #constantLimit: number;

  constructor(private readonly owner: MemoryOwner) {
    const { devices } = owner;
    this.isExact = checksBufferBounds(devices[0].platform.name);
    this.#constantLimit = Math.min(...devices.map(({ info }) => info.maxConstantBufferSize));
  }

  /**
   * A block for a new buffer, unless one of about its size may be free by the buffer's first command,
   * or a board is being programmed.
   */
  takeNow(size: number): DeviceBlock | undefined {
    const most = this.#mostFor(size);
    const idle = this.owner.pool.take(size, most);
    if (this.owner.gate?.heldBy) return idle;
    if (idle || this.#hasTenant(most > size ? size / 2 : size, most)) return idle;
    return this.#create(size, most);
  }

  /** `queue`: a command that writes all of the buffer is starting there. */
  take(size: number, queue?: Scheduler): DeviceBlock {
    const most = this.#mostFor(size);
    const block =
      queue && !queue.outOfOrder ? this.#find(size, most, (one) => one.handOn(queue)) : undefined;
    return block ?? this.owner.pool.take(size, most) ?? this.#create(size, most);
  }

  /** A board's memory is counted and saved buffer by buffer, so there a block waits until it is idle. */
  add(tenant: Tenant, size: number): void {
    if (!this.owner.gate) entryOf(this.#tenants, octaveOf(size), () => new Map()).set(tenant, size);
  }

  remove(tenant: Tenant, size: number): void {
    this.#tenants.get(octaveOf(size))?.delete(tenant);
  }

  /** The largest block that may serve `size` bytes. No room is wasted on a device that is filling up. */
  #mostFor(size: number): number {
    const { gate, ledger, maxAllocation } = this.owner;
    if (this.isExact || gate || !ledger.isRoomy(size)) return size;
    return Math.min(2 * size, size <= this.#constantLimit ? this.#constantLimit : maxAllocation);
  }

  #find<Found>(
    least: number,
    most: number,
    look: (tenant: Tenant) => Found | undefined,
  ): Found | undefined {
    for (let octave = octaveOf(least); octave <= octaveOf(most); octave++) {
      let left = mostCompared;
      for (const [tenant, size] of this.#tenants.get(octave) ?? []) {
        const found = size >= least && size <= most ? look(tenant) : undefined;
        if (found) return found;
        if (--left === 0) break;
      }
    }
    return undefined;
  }

  #hasTenant(least: number, most: number): boolean {
    return !!this.#find(least, most, () => true);
  }

  /** A smaller block that was given up is a sign of a growing size, so then there is room to grow into. */
  #create(wanted: number, most: number): DeviceBlock {
    const { owner } = this;
    const smaller = [wanted / 2, wanted - 1] as const;
    const grows = most > wanted && (owner.pool.has(...smaller) || this.#hasTenant(...smaller));
    const size = grows ? Math.min(most, Math.ceil(wanted * 1.25)) : wanted;
    if (isTooLargeForHeap(owner, size)) return blockOutsideHeap(owner, size);
    const handle = retryingNow(owner, () =>
      owner.cl.clCreateBuffer(owner.handle, CL.MEM_READ_WRITE, size, null),
    );
    return { handle, size, release: owner.releaser.adoptMemory(handle, size) };
  }
}
