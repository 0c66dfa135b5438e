/** A device that shares the host's memory lends it out, so the bytes of a transfer are copied only once. */
import {
  atWorkerEnd,
  CL,
  clock,
  type cl_command_queue,
  type cl_event,
  type cl_mem,
  type FunctionTable,
  type Pointer,
} from '../../../ffi/internal.js';
import { exchangeInSlices, type HostSide } from './host-copy.js';
import { isUnderWay } from './passage.js';

/** Where in a buffer a range starts. */
interface Place {
  readonly handle: cl_mem;
  readonly start: number;
}

/**
 * Up to here, a trip to another thread costs as much as the copy. Larger ranges are mapped on another
 * thread, since a driver may copy them during the call.
 */
const mostMappedHere = 8 * 1024 * 1024;
/** The milliseconds for which this thread looks at a mapping before another one waits for it. */
const spinTime = 0.1;

async function awaitMapping(
  cl: FunctionTable,
  queue: cl_command_queue,
  slot: BigUint64Array,
): Promise<void> {
  const event = slot[0] as cl_event;
  const cancelHook = atWorkerEnd(cl.addressOf('clReleaseEvent'), event);
  try {
    cl.clFlush(queue);
    const end = clock.now() + spinTime;
    while (isUnderWay(cl, event)) {
      if (clock.now() < end) continue;
      await cl.offThread.clWaitForEvents(1, slot);
      return;
    }
  } finally {
    cancelHook?.();
    cl.clReleaseEvent(event);
  }
}

export interface Mapping {
  readonly address: bigint;
  /** Its event ends when the device has the bytes again. */
  readonly unmap: (event: Pointer) => unknown;
}

/** Resolves when the host may use the range. */
export async function mapRange(
  cl: FunctionTable,
  queue: cl_command_queue,
  { handle, start }: Place,
  size: number,
  flags: number,
): Promise<Mapping> {
  const slot = size <= mostMappedHere ? new BigUint64Array(1) : null;
  const { clEnqueueMapBuffer: map, clEnqueueUnmapMemObject: unmap } = slot ? cl : cl.offThread;
  const blocking = slot ? CL.NON_BLOCKING : CL.BLOCKING;
  const address = (await map(queue, handle, blocking, flags, start, size, 0, null, slot)) as bigint;
  if (slot) await awaitMapping(cl, queue, slot);
  return { address, unmap: (event) => unmap(queue, handle, address, 0, null, event) };
}

export async function moveMapped(
  cl: FunctionTable,
  queue: cl_command_queue,
  place: Place,
  host: HostSide,
  event: Pointer,
): Promise<void> {
  const flags = host.direction === 'send' ? CL.MAP_WRITE_INVALIDATE_REGION : CL.MAP_READ;
  const { address, unmap } = await mapRange(cl, queue, place, host.size, flags);
  const [copied] = await Promise.allSettled([exchangeInSlices(host, address)]);
  const failed = copied.status === 'rejected';
  await unmap(failed ? null : event);
  if (failed) throw copied.reason;
}
