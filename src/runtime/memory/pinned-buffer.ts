/** Buffers that are a typed array at the same time, and so need no copy on the host. */
import { AsyncResource } from 'node:async_hooks';
import { CL, type cl_command_queue, type cl_mem, type Pointer } from '../../../ffi/index.js';
import { retrying, type Parent } from '../lifetime/index.js';
import type { MemoryOwner } from './owner.js';
import { checkCount, checkFunction, checkOptions, isThenable, mismatch } from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import { place, submit, type CommandOptions, type Completion, type Run } from '../queue/index.js';
import { isIntelBoard } from '../device/index.js';
import { DeviceBuffer, element } from './buffer.js';
import { elementType, type TypedArray } from '../../language/element.js';
import { checkTransferSize } from '../../base/host-array.js';
import { countGarbage } from './ledger.js';
import { mapRange, type Mapping } from './mapping.js';
import { makeRoom, Memory } from './memory.js';
import { pageAligned, pin } from './pinning.js';
import { fillPlan } from './transfer.js';

const accessModes = {
  read: { kind: 'fetch', flags: CL.MAP_READ },
  update: { kind: 'update', flags: CL.MAP_READ | CL.MAP_WRITE },
  overwrite: { kind: 'overwrite', flags: CL.MAP_WRITE_INVALIDATE_REGION },
} as const;

export interface PinnedMapOptions extends CommandOptions {
  /** By default `'update'`. `'read'` saves the way back to the device, `'overwrite'` the way from it. */
  readonly access?: keyof typeof accessModes;
}

class PinnedMemory extends Memory {
  constructor(
    owner: MemoryOwner,
    handle: cl_mem | null,
    public bytes: Uint8Array,
  ) {
    super(owner, handle, 0, bytes.length);
  }

  protected override free(): void {
    super.free();
    // They must outlive the handle, but not last as long as a kernel or a variable remembers this.
    void this.owner.releaser.drained().then(() => {
      this.bytes = new Uint8Array();
      countGarbage(this.size);
    });
  }
}

/**
 * Intel's runtime for boards corrupts memory when it unmaps a buffer over the host's memory that no
 * kernel has used yet. A board has to copy anyway, so there the array is kept beside a plain buffer.
 */
const keepsCopy = ({ devices }: MemoryOwner): boolean => isIntelBoard(devices[0]);

/** Brings the array up to date, and gives the way to hand it back to the device. */
async function lend(
  { owner, bytes, size }: PinnedMemory,
  handle: cl_mem,
  queue: cl_command_queue,
  flags: number,
): Promise<Mapping['unmap']> {
  if (!keepsCopy(owner)) {
    return (await mapRange(owner.cl, queue, { handle, start: 0 }, size, flags)).unmap;
  }
  const cl = owner.cl.offThread;
  const whole = [queue, handle, CL.BLOCKING, 0, size, bytes, 0, null] as const;
  if (flags & CL.MAP_READ) await cl.clEnqueueReadBuffer(...whole, null);
  return (event) =>
    flags === CL.MAP_READ
      ? cl.clEnqueueMarkerWithWaitList(queue, 0, null, event)
      : cl.clEnqueueWriteBuffer(...whole, event);
}

/** A buffer in page-locked host memory, which a GPU reads and writes at the full speed of its bus. */
export class PinnedBuffer<Data extends TypedArray = TypedArray> extends DeviceBuffer<Data> {
  declare readonly [internal]: PinnedMemory;

  /**
   * When its turn comes, calls `visit` with the buffer's own memory, and gives what that returns.
   * Later commands wait for it, so it cannot be async. At any other time the array means nothing.
   */
  map<Result>(visit: (array: Data) => Result, options?: PinnedMapOptions): Completion<Result> {
    const checked = checkOptions(options, ['access', 'queue', 'after'], 'map');
    const { access = 'update' } = checked;
    checkFunction(visit, 'map');
    if (typeof access !== 'string' || !Object.hasOwn(accessModes, access)) {
      throw mismatch("map: 'access'", "'read', 'update' or 'overwrite'", access);
    }
    const { kind, flags } = accessModes[access as keyof typeof accessModes];
    const memory = this[internal];
    const { owner, handle, size } = memory;
    const Kind = this[element].scalar?.array ?? Uint8Array;

    // What `visit` makes belongs to the scope of this call. `AsyncResource.bind` would take 20 µs.
    const call = new AsyncResource('map');
    const open = (): Run<Result> => {
      let outcome: (() => Result) | undefined;
      const go = async (queue: cl_command_queue, event: Pointer): Promise<void> => {
        // The user's code must not run inside the scheduler.
        await Promise.resolve();
        const { buffer, byteOffset } = memory.bytes;
        const view = [buffer, byteOffset, size / Kind.BYTES_PER_ELEMENT];
        const giveBack = handle && (await lend(memory, handle, queue, flags));
        const array = Reflect.construct(Kind, view) as Data;
        outcome ??= outcomeOf(() => call.runInAsyncScope(visit, undefined, array));
        if (giveBack) await giveBack(event);
      };
      return { route: () => ({ waits: 'aside', go }), result: () => outcome?.() as Result };
    };
    const accesses = [memory.access(kind, 0, size)];
    const placement = place(owner, checked, 'map');
    return submit(owner, placement, { name: 'map', accesses, role: 'host', open });
  }
}

showAs(PinnedBuffer.prototype, 'PinnedBuffer', ['type', 'length', 'disposed']);

/** Calls `visit` now, and gives a function that returns or throws as it did. */
function outcomeOf<Result>(visit: () => Result): () => Result {
  try {
    const result = visit();
    if (!isThenable(result)) return () => result;
    throw new TypeError('map: the function must not be async. Copy what you need, and return it.');
  } catch (error) {
    return () => {
      throw error;
    };
  }
}

export async function allocatePinned(
  context: Parent<MemoryOwner>,
  spec: unknown,
  length: unknown,
): Promise<PinnedBuffer> {
  const caller = 'allocatePinned';
  const owner = context[internal];
  const type = elementType(spec, caller);
  const size = checkCount(length, `${caller}: length`) * type.size;
  return owner.run(caller, async () => {
    makeRoom(owner, size);
    const bytes = pageAligned(checkTransferSize(size, caller));
    const refused = (error: Error): never => {
      owner.notify(error.message);
      throw error;
    };
    const create = (): Promise<cl_mem> =>
      keepsCopy(owner)
        ? owner.cl.offThread.clCreateBuffer(owner.handle, CL.MEM_READ_WRITE, size, null)
        : pin(owner, bytes);
    const handle = size > 0 ? await retrying(create).catch(refused) : null;
    const memory = new PinnedMemory(owner, handle, bytes);
    if (handle && keepsCopy(owner) && !owner.closed) {
      const zeros = fillPlan(caller, memory.replacing, Uint8Array.of(0));
      void submit(owner, place(owner, {}, caller), zeros);
    }
    return new PinnedBuffer(context, memory, type);
  });
}
