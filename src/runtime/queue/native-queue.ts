/** Makes the driver's queue. What a device cannot do is left out, since each option only allows or hints. */
import { CL, type cl_command_queue } from '../../../ffi/internal.js';
import { backingOf, type Device } from '../device/device.js';
import type { QueueMode } from './flight.js';
import type { QueueOwner } from './owner.js';

export function createNativeQueue(
  { cl, handle: context }: QueueOwner,
  device: Device,
  mode: QueueMode,
): cl_command_queue {
  const { info, platform } = device;
  const { handle } = backingOf(device);
  const reorders = info.queueOnHostProperties.includes('out-of-order-exec-mode-enable');
  const flags =
    (mode.outOfOrder && reorders ? CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0) |
    (mode.profiling ? CL.QUEUE_PROFILING_ENABLE : 0);
  // PoCL lists the extension for its platform, and refuses it for a device that does not list it too.
  const canYield =
    mode.priority === 'low' && cl.inProcess && info.extensions.includes('cl_khr_priority_hints');
  if (!canYield) return cl.clCreateCommandQueue(context, handle, flags);
  const list = [CL.QUEUE_PROPERTIES, flags, CL.QUEUE_PRIORITY_KHR, CL.QUEUE_PRIORITY_LOW_KHR, 0];
  const properties = BigUint64Array.from(list, BigInt);
  // Before OpenCL 2.0, the function is that of an extension.
  return platform.info.version.startsWith('OpenCL 1.')
    ? cl.clCreateCommandQueueWithPropertiesKHR(context, handle, properties)
    : cl.clCreateCommandQueueWithProperties(context, handle, properties);
}
