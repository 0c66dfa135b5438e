/** Records in memory that the host and the device share byte by byte, so that reading one takes no command. */
import {
  CL,
  copyMemory,
  freeAtWorkerEnd,
  OpenCLError,
  type cl_kernel,
} from '../../../ffi/internal.js';
import { entryOf } from '../../base/maps.js';
import { record } from '../../language/record.js';
import { backingOf, type Device } from '../device/index.js';
import { Resource } from '../lifetime/index.js';
import type { MemoryOwner } from '../memory/owner.js';
import { blank, sizeOfRecord, type LaunchRecord } from './record.js';

/** The blank records of a context, by size. */
const spares = (): Map<number, SharedRecord[]> => new Map();

export function sharesRecords(device: Device): boolean {
  const { traits, driver } = backingOf(device);
  return (
    traits.inProcess &&
    // Intel's FPGA emulator reports shared memory, though it is of OpenCL 1.2 and lacks the calls.
    !!driver.cl.addressOf('clSVMAlloc') &&
    !!device.info.svmCapabilities?.includes('fine-grain-buffer')
  );
}

export class SharedRecord extends Resource<MemoryOwner> implements LaunchRecord {
  override readonly noun = 'record';
  readonly #cancelHook: (() => void) | undefined;

  static take(owner: MemoryOwner, capacity: number): SharedRecord {
    const size = sizeOfRecord(capacity);
    const blanks = entryOf(owner.slot(spares), size, () => []);
    const taken = blanks.pop() ?? SharedRecord.#create(owner, blanks, size);
    taken.hold();
    return taken;
  }

  static #create(owner: MemoryOwner, blanks: SharedRecord[], size: number): SharedRecord {
    const flags = CL.MEM_READ_WRITE | CL.MEM_SVM_FINE_GRAIN_BUFFER;
    const address = owner.cl.clSVMAlloc(owner.handle, flags, size, 0);
    if (address) return new SharedRecord(owner, blanks, address);
    throw new OpenCLError(
      'CL_MEM_OBJECT_ALLOCATION_FAILURE',
      "There is no room for a launch's record",
    );
  }

  private constructor(
    owner: MemoryOwner,
    private readonly blanks: SharedRecord[],
    readonly address: bigint,
  ) {
    super(owner);
    this.#cancelHook = freeAtWorkerEnd(owner.cl.addressOf('clSVMFree'), owner.handle, address);
    copyMemory(address, blank, record.size);
  }

  pass(kernel: cl_kernel, index: number): void {
    this.owner.cl.clSetKernelArgSVMPointer(kernel, index, this.address);
  }

  drain(words: BigUint64Array): void {
    if (words.length > 0)
      copyMemory(words, this.address + BigInt(record.print.words), words.byteLength);
    copyMemory(this.address, blank, record.size);
  }

  giveBack(isBlank: boolean): void {
    if (isBlank) this.blanks.push(this);
    else this.dispose();
    this.drop();
  }

  protected override free(): void {
    this.owner.releaser.freeShared(this.owner.handle, this.address, this.#cancelHook);
  }
}
