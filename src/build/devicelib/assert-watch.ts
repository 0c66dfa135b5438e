/** The host's side of `assert`: a record for each launch, read behind it on the same queue. */
import { CL, copyMemory, hostMemory } from '../../../ffi/internal.js';
import type { cl_mem } from '../../../ffi/internal.js';
import { withoutRecord, type Signature } from '../../language/signature.js';
import type { Attachment, LaunchHook } from '../../runtime/kernel/index.js';
import { Resource, type Release } from '../../runtime/lifetime/index.js';
import type { MemoryOwner } from '../../runtime/memory/index.js';
import { record as layout } from '../../language/record.js';
import { DeviceAssertionError } from './assertion-error.js';

const record = { ...layout.assert, size: layout.size };

/** A launch in which nothing fails leaves its record blank, for the next. */
const blankRecords = (): AssertRecord[] => [];

class AssertRecord extends Resource<MemoryOwner> {
  override readonly noun = 'record';
  readonly copy = hostMemory(record.size);
  readonly #release: Release;

  static take(owner: MemoryOwner): AssertRecord {
    const blank = owner.slot(blankRecords).pop();
    if (blank) return blank;
    const zeros = new Uint8Array(record.size);
    const handle = owner.cl.clCreateBuffer(owner.handle, CL.MEM_COPY_HOST_PTR, record.size, zeros);
    return new AssertRecord(owner, handle);
  }

  private constructor(
    owner: MemoryOwner,
    readonly handle: cl_mem,
  ) {
    super(owner);
    this.#release = owner.releaser.adopt('clReleaseMemObject', handle, true);
  }

  giveBack(): void {
    this.owner.slot(blankRecords).push(this);
  }

  protected override free(): void {
    this.#release();
    this.copy.free();
  }
}

/** Makes a launch pass a record as argument `index` of its kernel, and fail if that is written to. */
function watchAsserts(name: string, owner: MemoryOwner, index: number): Attachment {
  const { cl } = owner;
  let own: AssertRecord | undefined;
  let isBlank = false;
  return {
    before(kernel) {
      if (!own) (own = AssertRecord.take(owner)).hold();
      cl.clSetKernelArg(kernel, index, 8, BigUint64Array.of(own.handle));
    },
    after(queue, ran, event) {
      const { handle, copy } = own as AssertRecord;
      const waitList = [ran ? 1 : 0, ran, event] as const;
      cl.clEnqueueReadBuffer(
        queue,
        handle,
        CL.NON_BLOCKING,
        0,
        record.size,
        copy.address,
        ...waitList,
      );
    },
    check() {
      const bytes = Buffer.alloc(record.size);
      copyMemory(bytes, (own as AssertRecord).copy.address, record.size);
      isBlank = bytes.readUInt32LE(record.failures) === 0 && bytes.readUInt32LE(record.line) === 0;
      if (!isBlank) throw new DeviceAssertionError(name, bytes);
    },
    cleanUp() {
      if (isBlank) own?.giveBack();
      else own?.dispose();
      own?.drop();
    },
  };
}

export function assertHooks({ name, parameters }: Signature): LaunchHook[] {
  const { length } = withoutRecord(parameters);
  if (length === parameters.length) return [];
  return [{ attach: (_launch, { owner }) => watchAsserts(name, owner as MemoryOwner, length) }];
}
