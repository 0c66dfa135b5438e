import { CL, type cl_mem } from '../../../ffi/index.js';
import { racesOverSubBuffers } from '../../base/quirks.js';
import { backingOf } from '../device/device.js';
import { PartHandles } from './part-handles.js';
import type { MemoryOwner } from './owner.js';
import { Resource, retryingNow, type Release } from '../lifetime/index.js';
import { History, none, type Access } from '../queue/index.js';

export interface MemoryAccess extends Access {
  readonly memory: Memory;
}

export function overlap(a: MemoryAccess, b: MemoryAccess): boolean {
  return a.memory.root === b.memory.root && Math.max(a.start, b.start) < Math.min(a.end, b.end);
}

/** Giving back more than this can take a driver over a millisecond. */
const quickReleaseLimit = 16 * 1024 * 1024;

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
export class Memory extends Resource<MemoryOwner> {
  override readonly noun: string = 'buffer';
  readonly root: Memory;
  readonly history: History;
  /** How a kernel uses all of it. */
  readonly reading: MemoryAccess;
  readonly updating: MemoryAccess;
  /** Whether the pool gets its handle afterwards. Not so if anyone else may know the handle. */
  recyclable = false;
  /** A part that starts where the device allows no sub-buffer. It has no handle of its own. */
  readonly misaligned: boolean;
  /** Once a pointer to it may be stored: the context's list of such buffers, which has it until it is disposed. */
  addressedIn: Set<Memory> | undefined;
  /** What `extendedBack` has made, by the bytes added. */
  #extensions: Map<number, Memory> | undefined;
  #partHandles: PartHandles | undefined;
  #ordering: MemoryAccess | undefined;

  static allocate(owner: MemoryOwner, size: number): Memory {
    if (size === 0) return new Memory(owner, null, 0, 0);
    makeRoom(owner, size);
    const block = owner.pool.take(size);
    const handle =
      block?.handle ??
      retryingNow(owner, () =>
        owner.cl.clCreateBuffer(owner.handle, CL.MEM_READ_WRITE, size, null),
      );
    const memory = new Memory(owner, handle, 0, size, undefined, block?.release);
    memory.recyclable = true;
    return memory;
  }

  /** It takes over one reference to `handle`. */
  constructor(
    owner: MemoryOwner,
    /** OpenCL has no empty buffers, so theirs is null. */
    readonly handle: cl_mem | null,
    /** Where it starts in `root`. */
    readonly origin: number,
    readonly size: number,
    root?: Memory,
    private readonly release: Release | undefined = handle
      ? owner.releaser.adopt('clReleaseMemObject', handle, size <= quickReleaseLimit)
      : undefined,
  ) {
    super(owner);
    this.root = root ?? this;
    this.misaligned = size > 0 && !handle;
    this.history = root?.history ?? new History();
    this.reading = this.access('read', 0, size);
    this.updating = this.access('update', 0, size);
    if (root) root.hold();
    else owner.ledger.count(size);
  }

  get ordering(): MemoryAccess {
    return (this.#ordering ??= this.access('order', 0, this.size));
  }

  access(kind: Access['kind'], offset: number, size: number): MemoryAccess {
    return { memory: this, kind, start: this.origin + offset, end: this.origin + offset + size };
  }

  /** OpenCL has no parts of parts, so every part is cut from the root. */
  part(offset: number, size: number): Memory {
    const { owner, root } = this;
    const origin = this.origin + offset;
    // A `cl_buffer_region`. koffi aborts the process if a worker is ended while it encodes a struct.
    const region = BigUint64Array.of(BigInt(origin), BigInt(size));
    const handle =
      root.handle && size > 0 && origin % owner.subBufferAlignment === 0
        ? owner.cl.clCreateSubBuffer(root.handle, 0, CL.BUFFER_CREATE_TYPE_REGION, region)
        : null;
    const { platform, info } = backingOf(owner.devices[0]).host ?? owner.devices[0];
    if (!handle || !racesOverSubBuffers(platform.name, info.driverVersion))
      return new Memory(owner, handle, origin, size, root);
    const release = (root.#partHandles ??= new PartHandles(owner)).adopt(handle);
    return new Memory(owner, handle, origin, size, root, release);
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

  override dispose(): void {
    for (const extension of this.#extensions?.values() ?? none) extension.dispose();
    const { addressedIn, root } = this;
    // An address that a part gave out stays good for as long as the whole does.
    if (addressedIn?.delete(this) && root !== this && !root.disposed) {
      root.addressedIn = addressedIn.add(root);
    }
    super.dispose();
  }

  /** The garbage collector cannot see the pointers that are stored on a device. */
  override forget(): void {
    if (!this.addressedIn) super.forget();
  }

  /** Commands hold what they use, so nothing that reaches the pool is still in flight. */
  protected override free(): void {
    const { owner, handle, size, release } = this;
    const hasParts = this.#partHandles?.releaseAll() === false;
    if (this.recyclable && !hasParts && handle && release)
      owner.pool.put({ handle, size, release });
    else release?.();
    if (this.root === this) owner.ledger.count(-size);
    else this.root.drop();
  }
}
