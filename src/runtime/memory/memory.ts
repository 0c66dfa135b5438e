import { CL, type cl_mem } from '../../../ffi/index.js';
import { isIntelBoard } from '../device/index.js';
import type { DeviceBlock, Tenant } from './allocator.js';
import { releaseOnceMerged } from './copied-part.js';
import { PartHandles } from './part-handles.js';
import type { MemoryOwner } from './owner.js';
import { Resource, type Release } from '../lifetime/index.js';
import { History, none, writes, type Access, type Scheduler } from '../queue/index.js';

export interface MemoryAccess extends Access {
  readonly memory: Memory;
}

export function overlap(a: MemoryAccess, b: MemoryAccess): boolean {
  return a.memory.root === b.memory.root && Math.max(a.start, b.start) < Math.min(a.end, b.end);
}

/** Comes before every allocation. Throws if the context cannot have `size` more bytes in one piece. */
export function makeRoom(owner: MemoryOwner, size: number): void {
  const { maxAllocation, gate, ledger } = owner;
  try {
    if (size > maxAllocation) {
      const message = `An allocation of ${size} bytes is over this context's limit of ${maxAllocation}. Split the data over several.`;
      throw Object.assign(new RangeError(message), { code: 'CL_INVALID_BUFFER_SIZE' });
    }
    gate?.reserve(size);
  } catch (error) {
    owner.notify((error as Error).message);
    throw error;
  }
  ledger.expect(size);
}

/** Bytes on a device: an allocation, or a part of one. Commands read its handle only as they start. */
export class Memory extends Resource<MemoryOwner> implements Tenant {
  override readonly noun: string = 'buffer';
  readonly root: Memory;
  readonly history: History;
  /** How a kernel uses all of it. */
  readonly reading: MemoryAccess;
  readonly updating: MemoryAccess;
  /** Whether another buffer gets its block afterwards. Not so if anyone else may know the handle. */
  recyclable = false;
  /** A part that starts where the device allows no sub-buffer. It has no handle of its own. */
  readonly misaligned: boolean;
  /** Once a pointer to it may be stored: the context's list of such buffers, which has it until it is disposed. */
  addressedIn: Set<Memory> | undefined;
  #handle: cl_mem | null | undefined;
  /** What it has to give back. An allocation's block may be larger than it is. */
  #block: DeviceBlock | undefined;
  /** For a root: how many of itself and its parts are not disposed. */
  #views = 0;
  /** For a root: the bytes that the ledger has for it. */
  #counted = 0;
  /** What `extendedBack` has made, by the bytes added. */
  #extensions: Map<number, Memory> | undefined;
  /** For an allocation in a larger block: a sub-buffer of its true size. */
  #exact: DeviceBlock | undefined;
  #ordering: MemoryAccess | undefined;
  #replacing: MemoryAccess | undefined;

  static allocate(owner: MemoryOwner, size: number): Memory {
    if (size === 0) return new Memory(owner, null, 0, 0);
    makeRoom(owner, size);
    const block = owner.allocator.takeNow(size);
    const memory = new Memory(owner, undefined, 0, size);
    memory.recyclable = true;
    if (block) memory.own(block);
    return memory;
  }

  /** It takes over one reference to `handle`. Without one, it gets a handle when that is first needed. */
  constructor(
    owner: MemoryOwner,
    handle: cl_mem | null | undefined,
    /** Where it starts in `root`. */
    readonly origin: number,
    readonly size: number,
    root?: Memory,
  ) {
    super(owner);
    this.root = root ?? this;
    this.misaligned = size > 0 && handle === null;
    this.history = root?.history ?? new History();
    this.reading = this.access('read', 0, size);
    this.updating = this.access('update', 0, size);
    root?.hold();
    this.#handle = handle;
    if (handle) this.#block = { handle, size, release: this.#adopt(handle) };
    this.root.#countViews(1);
  }

  /** OpenCL has no empty buffers, so theirs is null. */
  get handle(): cl_mem | null {
    if (this.#handle !== undefined) return this.#handle;
    return this.own(this.root === this ? this.takeBlock() : this.#cut());
  }

  get replacing(): MemoryAccess {
    return (this.#replacing ??= this.access('overwrite', 0, this.size));
  }

  get ordering(): MemoryAccess {
    return (this.#ordering ??= this.access('order', 0, this.size));
  }

  access(kind: Access['kind'], offset: number, size: number): MemoryAccess {
    return { memory: this, kind, start: this.origin + offset, end: this.origin + offset + size };
  }

  /** Every other command waits for one that writes it all, and so is behind the block's last tenant too. */
  prepare(access: Access, queue: Scheduler): void {
    const { root } = this;
    if (root.#handle !== undefined) return;
    const writesAll = writes(access) && access.end - access.start === root.size;
    root.own(root.takeBlock(writesAll ? queue : undefined));
  }

  /** For an allocation that has none yet. `queue`: a command that writes all of it is starting there. */
  protected takeBlock(queue?: Scheduler): DeviceBlock {
    return this.owner.allocator.take(this.size, queue);
  }

  handOn(queue: Scheduler): DeviceBlock | undefined {
    const block = this.#block;
    if (!block || !this.recyclable || this.#views > 0) return undefined;
    if (!this.history.isUsedOnlyBy((user) => user.hasStarted && user.queue === queue)) {
      return undefined;
    }
    this.#giveUpBlock();
    return block;
  }

  /** The handle for other code, which may go by its size, and may use it at any time. */
  expose(): cl_mem | null {
    const { owner, root } = this;
    root.recyclable = false;
    owner.allocator.isExact = true;
    const { handle } = this;
    if (!this.#block || this.#block.size === this.size) return handle;
    return (this.#exact ??= this.#cut()).handle;
  }

  part(offset: number, size: number): Memory {
    const { owner, root } = this;
    const origin = this.origin + offset;
    const hasHandle = size > 0 && origin % owner.subBufferAlignment === 0;
    if (hasHandle && isIntelBoard(owner.devices[0])) this.history.orderTransfersAsWhole();
    return new Memory(owner, hasHandle ? undefined : null, origin, size, root);
  }

  /** This part with the `bytes` that come before it. It is disposed along with this one. */
  extendedBack(bytes: number): Memory {
    let extension = this.#extensions?.get(bytes);
    if (!extension || extension.disposed) {
      extension = this.part(-bytes, this.size + bytes);
      (this.#extensions ??= new Map()).set(bytes, extension);
    }
    return extension;
  }

  /** For whatever passes its handle on. */
  assertAligned(subject: string): void {
    if (!this.misaligned) return;
    throw new RangeError(
      `${subject}: the sub-buffer starts at byte ${this.origin}, but the device needs a multiple of ` +
        `${this.owner.subBufferAlignment}. Pass its \`aligned.buffer\`, and have the kernel add \`aligned.offset\`.`,
    );
  }

  override revive(): void {
    super.revive();
    this.root.#countViews(1);
  }

  override dispose(): void {
    if (this.disposed) return;
    for (const extension of this.#extensions?.values() ?? none) extension.dispose();
    const { addressedIn, root } = this;
    // An address that a part gave out stays good for as long as the whole does.
    if (addressedIn?.delete(this) && root !== this && !root.disposed) {
      root.addressedIn = addressedIn.add(root);
    }
    super.dispose();
    root.#countViews(-1);
  }

  /** The garbage collector cannot see the pointers that are stored on a device. */
  override forget(): void {
    if (!this.addressedIn) super.forget();
  }

  /** Commands hold what they use, so nothing that reaches the pool is still in flight. */
  protected override free(): void {
    const block = this.#block;
    this.#exact?.release();
    const hasParts = block?.parts?.releaseAll() === false;
    this.#giveUpBlock();
    if (block && this.recyclable && !hasParts) this.owner.pool.put(block);
    else block?.release();
    if (this.root === this) this.history.end();
    else this.root.drop();
  }

  /** OpenCL has no parts of parts, so every part is cut from the root. */
  #cut(): DeviceBlock {
    const { owner, root, origin, size } = this;
    // A `cl_buffer_region`. koffi aborts the process if a worker is ended while it encodes a struct.
    const region = BigUint64Array.of(BigInt(origin), BigInt(size));
    const whole = root.handle as cl_mem;
    const handle = owner.cl.clCreateSubBuffer(whole, 0, CL.BUFFER_CREATE_TYPE_REGION, region);
    return { handle, size, release: this.#adopt(handle) };
  }

  #adopt(handle: cl_mem): Release {
    const { owner, root } = this;
    if (handle === root.#handle) return owner.releaser.adoptMemory(handle, this.size);
    if (isIntelBoard(owner.devices[0])) return releaseOnceMerged(root, handle);
    return ((root.#block as DeviceBlock).parts ??= new PartHandles(owner)).adopt(handle);
  }

  protected own(block: DeviceBlock): cl_mem {
    this.#block = block;
    this.#handle = block.handle;
    if (this.root === this) this.#countViews(0);
    return block.handle;
  }

  #giveUpBlock(): void {
    if (this.#block) this.owner.allocator.remove(this, this.#block.size);
    this.#block = undefined;
    if (this.root === this) this.#countViews(0);
  }

  /** An allocation counts until it is disposed and has no block. In between, its block is on offer. */
  #countViews(change: number): void {
    const { ledger, allocator } = this.owner;
    const isLive = (this.#views += change) > 0;
    const bytes = isLive || this.#block ? this.size : 0;
    if (bytes !== this.#counted) ledger.count(bytes - this.#counted);
    this.#counted = bytes;
    const block = this.#block;
    if (!isLive && block && this.recyclable && !block.layout) allocator.add(this, block.size);
  }
}
