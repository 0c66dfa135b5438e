/** A device that a fault has put out of use. On NVIDIA's, one stray access does that to the whole process. */
import { channel } from 'node:diagnostics_channel';
import { OpenCLError } from '../../../ffi/index.js';
import { meansLostDevice } from '../../base/quirks.js';
import type { Device } from '../device/index.js';
import type { Command } from './command.js';
import type { Scheduler } from './scheduler.js';

/** The device will do no more work for this process. */
export class DeviceLostError extends OpenCLError {
  override readonly name: string = 'DeviceLostError';
  /** The kernels that the device had been given when it was lost. One of them was running. */
  readonly kernels: readonly string[];

  constructor(device: string, kernels: readonly string[], cause: OpenCLError) {
    const during =
      kernels.length > 0
        ? `while it ran ${kernels.join(' or ')}. The likely cause is an access outside the kernel's buffers`
        : 'through work of another thread or library';
    const advice = "Only a new process can use it again, and 'clhost/service' starts one by itself";
    super('CL_DEVICE_NOT_AVAILABLE', `${device} was lost ${during}. ${advice}`, { cause });
    this.kernels = kernels;
  }
}

const losses = new WeakMap<Device, DeviceLostError>();
const news = channel('clhost:device-lost');

/** The error for a refusal by `device`, which may be due to its loss. */
export function orLoss(device: Device, error: unknown): unknown {
  const isDue = error instanceof OpenCLError && meansLostDevice(error.status);
  return (isDue && losses.get(device)) || error;
}

/** The driver's calls fail in several ways after a loss, but a flush always tells it. */
function lossBehind({ owner, handle }: Scheduler, error: OpenCLError): OpenCLError | undefined {
  if (meansLostDevice(error.status)) return error;
  try {
    owner.cl.clFlush(handle);
  } catch (refusal) {
    if (meansLostDevice((refusal as OpenCLError).status)) return refusal as OpenCLError;
  }
  return undefined;
}

/** The error for commands that the driver failed with `error`, while it had `running`. */
export function diagnose(queue: Scheduler, error: unknown, running: readonly Command[]): unknown {
  const cause = error instanceof OpenCLError && lossBehind(queue, error);
  if (!cause) return error;
  const { device } = queue;
  if (!losses.has(device)) {
    const kernels = new Set(running.flatMap(({ plan }) => (plan.sizes ? plan.name : [])));
    losses.set(device, new DeviceLostError(device.name, [...kernels], cause));
    news.publish(losses.get(device));
  }
  return losses.get(device);
}
