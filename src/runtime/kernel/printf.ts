/** Keeps what the driver's own `printf` prints whole, when standard output is a pipe or a socket. Only kernels without a twin use that. */
import { fstatSync } from 'node:fs';
import {
  atWorkerEnd,
  CL,
  makeOutputBlocking,
  waitAtWorkerEnd,
  type cl_device_id,
  type cl_event,
  type FunctionTable,
} from '../../../ffi/internal.js';
import { entryOf } from '../../base/maps.js';
import { tearsPrintedLines } from '../../base/quirks.js';
import type { KernelFacts } from '../../language/signature.js';
import { backingOf, type Device } from '../device/device.js';
import type { Owner } from '../lifetime/owner.js';
import type { Route } from '../queue/plan.js';
import type { LaunchHook } from './hook.js';
import { product } from './shape.js';

/** The room that each work-item must have in the buffer of the one core that runs them all. */
const bytesPerItem = 256;

/** Like all sub-devices, these last as long as the process. */
const firstCores = new WeakMap<Device, cl_device_id>();

function firstCoreOf(cl: FunctionTable, device: Device): cl_device_id {
  return entryOf(firstCores, device, () => {
    const counts = BigInt64Array.of(BigInt(CL.DEVICE_PARTITION_BY_COUNTS), 1n, 0n, 0n);
    const core = new BigUint64Array(1);
    cl.clCreateSubDevices(backingOf(device).handle, counts, 1, core, null);
    return core[0] as cl_device_id;
  });
}

/** Runs a launch on a queue of one core, in its place between the commands of the queue that it was given to. */
function onOneCore({ cl, handle }: Owner, device: Device, route: Route): Route {
  const go: Route['go'] = (queue, event) => {
    const own = cl.clCreateCommandQueue(handle, firstCoreOf(cl, device), CL.QUEUE_PROFILING_ENABLE);
    const cancelHooks = [
      atWorkerEnd(cl.addressOf('clReleaseCommandQueue'), own),
      waitAtWorkerEnd(cl.addressOf('clFinish'), own),
    ];
    const [before, after] = [new BigUint64Array(1), new BigUint64Array(1)];
    try {
      cl.clEnqueueMarkerWithWaitList(queue, 0, null, before);
      cl.clEnqueueBarrierWithWaitList(own, 1, before, null);
      route.go(own, event);
      cl.clEnqueueMarkerWithWaitList(own, 0, null, after);
      cl.clEnqueueBarrierWithWaitList(queue, 1, after, null);
    } finally {
      for (const [marker] of [before, after]) if (marker) cl.clReleaseEvent(marker as cl_event);
      for (const cancel of cancelHooks.reverse()) cancel?.();
      cl.clReleaseCommandQueue(own);
    }
  };
  return { waits: 'nowhere', go };
}

function isOutputPiped(): boolean {
  try {
    const output = fstatSync(1);
    return output.isFIFO() || output.isSocket();
  } catch {
    return false; // It is closed.
  }
}

function mayTearLines(device: Device): boolean {
  const { platform, info } = device;
  const isAffected = tearsPrintedLines(platform.name, info) && backingOf(device).traits.inProcess;
  return isAffected && info.maxComputeUnits > 1 && isOutputPiped();
}

/**
 * For a kernel that may print. Node makes a piped standard output non-blocking, and drivers then
 * drop whatever does not fit in the pipe. So this makes it blocking, as a file or a terminal is.
 */
export function printingHook(
  owner: Owner,
  device: Device,
  facts: KernelFacts | undefined,
): LaunchHook | undefined {
  makeOutputBlocking();
  const runner = backingOf(device).host ?? device;
  if (!facts || !mayTearLines(runner)) return undefined;
  const largest = (runner.info.printfBufferSize ?? 0) / bytesPerItem;
  const reroute = (route: Route): Route => onOneCore(owner, runner, route);
  return { attach: ({ sizes }) => (product(sizes.global) > largest ? undefined : { reroute }) };
}
