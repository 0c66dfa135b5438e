/** The host's side of `assert`: a record for each launch, read behind it on the same queue. */
import { atWorkerEnd, CL, copyMemory, hostMemory } from '../../../ffi/internal.js';
import type { cl_event, cl_kernel, cl_mem } from '../../../ffi/internal.js';
import { withoutRecord } from '../../language/signature.js';
import type { Instrumentation, LaunchSite } from '../../runtime/kernel/instrumentation.js';
import { Resource, type Release } from '../../runtime/lifetime/index.js';
import type { MemoryOwner } from '../../runtime/memory/index.js';
import type { Work } from '../../runtime/queue/index.js';
import { record } from './assert.js';
import { DeviceAssertionError } from './assertion-error.js';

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

/** Makes `launch` pass a record as argument `index` of its kernel, and fail if that is written to. */
function watchAsserts(
  launch: Work<void>,
  { owner, kernel }: LaunchSite,
  index: number,
): Work<void> {
  const { cl } = owner;
  const enqueue = launch.enqueue?.bind(launch);
  const ran = new BigUint64Array(1);
  let own: AssertRecord | undefined;
  let isBlank = false;
  let cancelHook: (() => void) | undefined;
  const watched: Partial<Work<void>> = {
    repeats: undefined,
    enqueue(queue, event) {
      if (!own) (own = AssertRecord.take(owner)).hold();
      // After a shortage of memory, this is called again.
      if (!ran[0]) {
        cl.clSetKernelArg(
          kernel.handles?.kernel as cl_kernel,
          index,
          8,
          BigUint64Array.of(own.handle),
        );
        enqueue?.(queue, ran);
        cancelHook = atWorkerEnd(cl.addressOf('clReleaseEvent'), ran[0] as cl_event);
      }
      const { handle, copy } = own;
      cl.clEnqueueReadBuffer(
        queue,
        handle,
        CL.NON_BLOCKING,
        0,
        record.size,
        copy.address,
        1,
        ran,
        event,
      );
    },
    timedEvent: () => ran[0] as cl_event,
    result() {
      const bytes = Buffer.alloc(record.size);
      copyMemory(bytes, (own as AssertRecord).copy.address, record.size);
      isBlank = bytes.readUInt32LE(record.failures) === 0 && bytes.readUInt32LE(record.line) === 0;
      if (!isBlank) throw new DeviceAssertionError(launch.name, bytes);
    },
    cleanUp() {
      if (isBlank) own?.giveBack();
      else own?.dispose();
      own?.drop();
      cancelHook?.();
      if (ran[0]) cl.clReleaseEvent(ran[0] as cl_event);
    },
  };
  return Object.assign(launch, watched);
}

export const assertInstrumentation: Instrumentation = ({ parameters }, site) => {
  const { length } = withoutRecord(parameters);
  return length < parameters.length ? (launch) => watchAsserts(launch, site, length) : undefined;
};
