/**
 * Records in a buffer, which the host must read. A read costs as much as a launch, so a sheet holds the
 * records of many launches of one queue, and one read behind the batch fetches them all.
 */
import { addressOf, CL, failure, unchecked } from '../../../ffi/internal.js';
import type { cl_command_queue, cl_kernel, cl_mem, Pointer } from '../../../ffi/internal.js';
import { entryOf } from '../../base/maps.js';
import { record } from '../../language/record.js';
import { backingOf, type Device } from '../device/index.js';
import { Resource } from '../lifetime/index.js';
import type { MemoryOwner } from '../memory/owner.js';
import type { Scheduler } from '../queue/index.js';
import { blank, sizeOfRecord, type LaunchRecord } from './record.js';

const recordsInBatch = 32;
const handleSlot = new BigUint64Array(1);
const handleAddress = addressOf(handleSlot);

/** The blank sheets of a context, by device and then by size. */
const spares = (): Map<Device, Map<number, Sheet[]>> => new Map();
/** The sheet that a queue's next launch writes to, while that has room and is in use. */
const openOn = new WeakMap<Scheduler, Sheet>();

/** Pinned memory for sheets to be read into, by size. A read into other memory takes a GPU's driver five times as long. */
const freePlaces = (): Map<number, bigint[]> => new Map();
const bytesAtOnce = 64 * 1024;

function placesOf(owner: MemoryOwner, size: number): bigint[] {
  const places = entryOf(owner.slot(freePlaces), size, () => []);
  if (places.length > 0) return places;
  const count = Math.ceil(bytesAtOnce / size);
  const first = owner.staging.reserve(count * size);
  for (let at = 0; at < count; at++) places.push(first + BigInt(at * size));
  return places;
}

export function takeFromSheet(queue: Scheduler, capacity: number): LaunchRecord {
  const prints = capacity > 0;
  const open = !prints && openOn.get(queue);
  if (open) return open.take(queue);
  const [owner, { device, outOfOrder }] = [queue.owner as MemoryOwner, queue];
  // Boards and servers keep copies of buffers, and may take long to make one agree with its parts.
  const isAlone = prints || outOfOrder || !!owner.gate || !backingOf(device).traits.inProcess;
  const alignment = owner.subBufferAlignment;
  const stride = Math.ceil(record.size / alignment) * alignment;
  const count = isAlone ? 1 : recordsInBatch;
  const size = (count - 1) * stride + sizeOfRecord(capacity);
  const bySize = entryOf(owner.slot(spares), device, () => new Map<number, Sheet[]>());
  const blanks = entryOf(bySize, size, () => []);
  return (blanks.pop() ?? Sheet.create(owner, { device, blanks, count, stride, size })).take(queue);
}

interface Layout {
  readonly device: Device;
  readonly blanks: Sheet[];
  readonly count: number;
  readonly stride: number;
  readonly size: number;
}

class Sheet extends Resource<MemoryOwner> {
  override readonly noun = 'record';
  readonly #address: bigint;
  readonly #records: LaunchRecord[] = [];
  readonly #releases: (() => void)[];
  /** How many records have been taken, have a launch ahead of the next read, and have been read. */
  #taken = 0;
  #due = 0;
  #fetched = 0;
  #users = 0;
  #isBlank = true;
  #queue: Scheduler | undefined;
  /** One of its own, on which nothing is ever ahead. */
  #sideQueue: cl_command_queue | undefined;

  static create(owner: MemoryOwner, layout: Layout): Sheet {
    const { size, count, stride } = layout;
    const places = placesOf(owner, (count - 1) * stride + record.size);
    const zeros = new Uint8Array(size);
    const handle = owner.cl.clCreateBuffer(owner.handle, CL.MEM_COPY_HOST_PTR, size, zeros);
    return new Sheet(owner, layout, handle, places);
  }

  private constructor(
    owner: MemoryOwner,
    private readonly layout: Layout,
    private readonly handle: cl_mem,
    places: bigint[],
  ) {
    super(owner);
    this.#address = places.pop() as bigint;
    this.#releases = [
      () => places.push(this.#address),
      owner.releaser.adopt('clReleaseMemObject', handle, true),
    ];
  }

  take(queue: Scheduler): LaunchRecord {
    const { count } = this.layout;
    const taken = (this.#records[this.#taken] ??= this.#recordAt(this.#taken));
    if (this.#users++ === 0) this.hold();
    this.#queue = queue;
    if (++this.#taken < count) openOn.set(queue, this);
    else if (count > 1) openOn.delete(queue);
    return taken;
  }

  #recordAt(index: number): LaunchRecord {
    const { cl, releaser } = this.owner;
    const { count, stride } = this.layout;
    let { handle } = this;
    if (count > 1) {
      const region = BigUint64Array.of(BigInt(index * stride), BigInt(record.size));
      handle = cl.clCreateSubBuffer(handle, 0, CL.BUFFER_CREATE_TYPE_REGION, region);
      this.#releases.push(releaser.adopt('clReleaseMemObject', handle, true));
    }
    const direct = unchecked(cl, 'clSetKernelArg');
    return {
      address: this.#address + BigInt(index * stride),
      pass(kernel: cl_kernel, at: number) {
        handleSlot[0] = handle;
        if (!direct) {
          cl.clSetKernelArg(kernel, at, 8, handleAddress);
          return;
        }
        const status = direct(kernel, at, 8, handleAddress);
        if (status) throw failure('clSetKernelArg', status);
      },
      fetch: (queue, ran, event) => {
        this.#due = index + 1;
        if (event || this.#due === count) this.#read(queue, event, ran);
        else this.#queue?.trail(this.#read);
      },
      drain: (words) => this.#drain(words),
      giveBack: (isBlank) => this.#giveBack(isBlank),
    };
  }

  readonly #read = (
    queue: cl_command_queue,
    event: Pointer,
    ran: BigUint64Array | null = null,
  ): void => {
    const { count, stride } = this.layout;
    const [from, to] = [this.#fetched * stride, (this.#due - 1) * stride + record.size];
    const into = this.#address + BigInt(from);
    const { cl } = this.owner;
    cl.clEnqueueReadBuffer(
      queue,
      this.handle,
      CL.NON_BLOCKING,
      from,
      to - from,
      into,
      ran ? 1 : 0,
      ran,
      event,
    );
    this.#fetched = this.#due;
    if (count > 1) this.#queue?.trail(undefined);
  };

  #giveBack(isBlank: boolean): void {
    this.#isBlank &&= isBlank;
    if (--this.#users > 0) return;
    const queue = this.#queue as Scheduler;
    if (openOn.get(queue) === this) openOn.delete(queue);
    [this.#queue, this.#taken, this.#fetched] = [undefined, 0, 0];
    if (this.#isBlank) this.layout.blanks.push(this);
    else this.dispose();
    this.drop();
  }

  /** Only a record that is alone on its sheet prints. */
  #drain(words: BigUint64Array): void {
    const { cl, handle: context, releaser } = this.owner;
    if (!this.#sideQueue) {
      this.#sideQueue = cl.clCreateCommandQueue(context, backingOf(this.layout.device).handle, 0);
      this.#releases.push(releaser.adopt('clReleaseCommandQueue', this.#sideQueue));
    }
    const [queue, { handle }, at] = [this.#sideQueue, this, record.print.words];
    if (words.length > 0)
      cl.clEnqueueReadBuffer(
        queue,
        handle,
        CL.BLOCKING,
        at,
        words.byteLength,
        words,
        0,
        null,
        null,
      );
    cl.clEnqueueWriteBuffer(queue, handle, CL.BLOCKING, 0, record.size, blank, 0, null, null);
    // A blocking write may return before the device has the bytes, and the next launch is on another queue.
    cl.clFinish(queue);
  }

  protected override free(): void {
    for (const release of this.#releases.reverse()) release();
  }
}
