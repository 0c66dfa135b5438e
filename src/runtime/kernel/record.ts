/** The host's side of the hidden buffer that language/record.ts lays out. Each launch in flight has its own. */
import { addressOf, CL, copyMemory, freeAtWorkerEnd, OpenCLError } from '../../../ffi/internal.js';
import type { cl_command_queue, cl_kernel, cl_mem, Pointer } from '../../../ffi/internal.js';
import { entryOf } from '../../base/maps.js';
import { record } from '../../language/record.js';
import { backingOf, type Device } from '../device/index.js';
import { Resource } from '../lifetime/index.js';
import type { MemoryOwner } from '../memory/owner.js';

const zeros = new Uint8Array(record.size);
/** Whoever reads a record is done with it before the next is read. */
const head = Buffer.alloc(record.size);
const headAddress = addressOf(head);
const handleSlot = new BigUint64Array(1);

/** The blank records of a context, by device and then by whether they have room for printing. */
const spares = (): Map<Device, [LaunchRecord[], LaunchRecord[]]> => new Map();

/** Pinned memory for records to be read into. A read into other memory takes a GPU's driver five times as long. */
const freePlaces = (): bigint[] => [];
const placesAtOnce = 48;

export abstract class LaunchRecord extends Resource<MemoryOwner> {
  override readonly noun = 'record';

  static isShared(device: Device): boolean {
    const { traits, driver } = backingOf(device);
    return (
      traits.inProcess &&
      // Intel's FPGA emulator reports shared memory, though it is of OpenCL 1.2 and lacks the calls.
      !!driver.cl.addressOf('clSVMAlloc') &&
      !!device.info.svmCapabilities?.includes('fine-grain-buffer')
    );
  }

  static take(owner: MemoryOwner, device: Device, prints: boolean): LaunchRecord {
    const blanks = entryOf(owner.slot(spares), device, (): [LaunchRecord[], LaunchRecord[]] => [
      [],
      [],
    ])[prints ? 1 : 0];
    const size = record.size + (prints ? 8 * record.print.capacity : 0);
    const taken =
      blanks.pop() ??
      (LaunchRecord.isShared(device)
        ? new SharedRecord(owner, blanks, size)
        : new CopiedRecord(owner, blanks, size, device));
    taken.hold();
    return taken;
  }

  protected constructor(
    owner: MemoryOwner,
    private readonly blanks: LaunchRecord[],
    /** Where the host finds all but the printed words, once the launch has ended. */
    protected readonly address: bigint,
  ) {
    super(owner);
  }

  abstract pass(kernel: cl_kernel, index: number): void;
  /** The command that must follow the kernel, if the host cannot see the record without one. */
  abstract readonly fetch?: (
    queue: cl_command_queue,
    ran: BigUint64Array | null,
    event: Pointer,
  ) => void;
  /** Fills `words` with what was printed, and makes the record blank. */
  abstract drain(words: BigUint64Array): void;

  read(): Buffer {
    copyMemory(headAddress, this.address, record.size);
    return head;
  }

  giveBack(isBlank: boolean): void {
    if (isBlank) this.blanks.push(this);
    else this.dispose();
    this.drop();
  }
}

/** In memory that the host and the device share byte by byte, so reading it takes no command. */
class SharedRecord extends LaunchRecord {
  readonly fetch = undefined;
  readonly #cancelHook: (() => void) | undefined;

  constructor(owner: MemoryOwner, blanks: LaunchRecord[], size: number) {
    const address = owner.cl.clSVMAlloc(
      owner.handle,
      CL.MEM_READ_WRITE | CL.MEM_SVM_FINE_GRAIN_BUFFER,
      size,
      0,
    );
    if (!address)
      throw new OpenCLError(
        'CL_MEM_OBJECT_ALLOCATION_FAILURE',
        "There is no room for a launch's record",
      );
    super(owner, blanks, address);
    this.#cancelHook = freeAtWorkerEnd(owner.cl.addressOf('clSVMFree'), owner.handle, address);
    copyMemory(address, zeros, record.size);
  }

  pass(kernel: cl_kernel, index: number): void {
    this.owner.cl.clSetKernelArgSVMPointer(kernel, index, this.address);
  }

  drain(words: BigUint64Array): void {
    if (words.length > 0)
      copyMemory(words, this.address + BigInt(record.print.words), words.byteLength);
    copyMemory(this.address, zeros, record.size);
  }

  protected override free(): void {
    this.owner.releaser.freeShared(this.owner.handle, this.address, this.#cancelHook);
  }
}

/** In a buffer, which is read behind each launch. */
class CopiedRecord extends LaunchRecord {
  readonly #handle: cl_mem;
  readonly #releases: (() => void)[];
  /** One of its own, on which nothing is ever ahead. */
  #queue: cl_command_queue | undefined;

  constructor(
    owner: MemoryOwner,
    blanks: LaunchRecord[],
    size: number,
    private readonly device: Device,
  ) {
    const handle = owner.cl.clCreateBuffer(
      owner.handle,
      CL.MEM_COPY_HOST_PTR,
      size,
      size > record.size ? new Uint8Array(size) : zeros,
    );
    const places = owner.slot(freePlaces);
    if (places.length === 0) {
      const first = owner.staging.reserve(placesAtOnce * record.size);
      for (let at = 0; at < placesAtOnce; at++) places.push(first + BigInt(at * record.size));
    }
    const address = places.pop() as bigint;
    super(owner, blanks, address);
    this.#handle = handle;
    this.#releases = [
      owner.releaser.adopt('clReleaseMemObject', handle, true),
      () => places.push(address),
    ];
  }

  pass(kernel: cl_kernel, index: number): void {
    handleSlot[0] = this.#handle;
    this.owner.cl.clSetKernelArg(kernel, index, 8, handleSlot);
  }

  readonly fetch = (queue: cl_command_queue, ran: BigUint64Array | null, event: Pointer): void =>
    this.owner.cl.clEnqueueReadBuffer(
      queue,
      this.#handle,
      CL.NON_BLOCKING,
      0,
      record.size,
      this.address,
      ran ? 1 : 0,
      ran,
      event,
    );

  drain(words: BigUint64Array): void {
    const { cl, handle, releaser } = this.owner;
    if (!this.#queue) {
      this.#queue = cl.clCreateCommandQueue(handle, backingOf(this.device).handle, 0);
      this.#releases.push(releaser.adopt('clReleaseCommandQueue', this.#queue));
    }
    if (words.length > 0)
      cl.clEnqueueReadBuffer(
        this.#queue,
        this.#handle,
        CL.BLOCKING,
        record.print.words,
        words.byteLength,
        words,
        0,
        null,
        null,
      );
    cl.clEnqueueWriteBuffer(
      this.#queue,
      this.#handle,
      CL.BLOCKING,
      0,
      record.size,
      zeros,
      0,
      null,
      null,
    );
    // A blocking write may return before the device has the bytes, and the next launch is on another queue.
    cl.clFinish(this.#queue);
  }

  protected override free(): void {
    for (const release of this.#releases) release();
  }
}
