import { CL, encodeStruct, type cl_mem } from '../../ffi/index.js';
import type { ContextState } from '../context/state.js';
import { Resource } from '../lifetime/resource.js';
import { History, type Access } from './history.js';

/** Giving back more than this can take a driver over a millisecond. */
const quickReleaseLimit = 16 * 1024 * 1024;

/** Bytes on a device: an allocation, or a part of one. Commands read its handle only as they start. */
export class Memory extends Resource {
  override readonly noun = 'buffer';
  readonly root: Memory;
  readonly history: History;
  /** How a kernel uses all of it. */
  readonly reading: Access;
  readonly updating: Access;
  readonly #release: (() => void) | undefined;

  static allocate(owner: ContextState, size: number): Memory {
    const { cl, releaser, maxAllocation } = owner;
    if (size > maxAllocation) {
      const message = `A buffer of ${size} bytes is over this context's limit of ${maxAllocation}. Split the data over several buffers.`;
      throw Object.assign(new RangeError(message), { code: 'CL_INVALID_BUFFER_SIZE' });
    }
    if (size === 0) return new Memory(owner, null, 0, 0);
    const create = (): cl_mem => cl.clCreateBuffer(owner.handle, CL.MEM_READ_WRITE, size, null);
    let handle: cl_mem;
    try {
      handle = create();
    } catch (error) {
      if (!releaser.mayRelieve(error)) throw error;
      releaser.hurry();
      handle = create();
    }
    return new Memory(owner, handle, 0, size);
  }

  private constructor(
    owner: ContextState,
    /** OpenCL has no empty buffers, so theirs is null. */
    readonly handle: cl_mem | null,
    /** Where it starts in `root`. */
    readonly origin: number,
    readonly size: number,
    root?: Memory,
  ) {
    super(owner);
    this.root = root ?? this;
    this.history = root?.history ?? new History();
    this.reading = this.access('read', 0, size);
    this.updating = this.access('update', 0, size);
    const quick = size <= quickReleaseLimit;
    if (handle) this.#release = owner.releaser.adopt('clReleaseMemObject', handle, quick);
    if (root) root.hold();
    else owner.countBytes(size);
  }

  access(kind: Access['kind'], offset: number, size: number): Access {
    return { memory: this, kind, start: this.origin + offset, end: this.origin + offset + size };
  }

  /** OpenCL has no parts of parts, so every part is cut from the root. */
  part(offset: number, size: number): Memory {
    const { owner, root } = this;
    const origin = this.origin + offset;
    const region = encodeStruct('cl_buffer_region', { origin, size });
    const handle =
      root.handle && size > 0
        ? owner.cl.clCreateSubBuffer(root.handle, 0, CL.BUFFER_CREATE_TYPE_REGION, region)
        : null;
    return new Memory(owner, handle, origin, size, root);
  }

  protected override free(): void {
    this.#release?.();
    if (this.root === this) this.owner.countBytes(-this.size);
    else this.root.drop();
  }
}
