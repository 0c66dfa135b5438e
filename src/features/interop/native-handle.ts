import type {
  cl_command_queue,
  cl_context,
  cl_device_id,
  cl_kernel,
  cl_mem,
  cl_platform_id,
  cl_program,
} from '../../../ffi/index.js';
import { mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { entryOf } from '../../base/maps.js';
import { LoadedProgram, Program } from '../../build/program/index.js';
import { absentFromDriver, duplicateKernel, partFor } from '../../build/program/kernel-info.js';
import type { Kernel } from '../../build/program/kernel.js';
import { Context } from '../../context/context.js';
import { backingOf, isDevice } from '../../runtime/device/index.js';
import type { Backing, Device, Platform } from '../../runtime/device/index.js';
import { DeviceImage } from '../../runtime/image/image.js';
import type { DeviceKernel } from '../../runtime/kernel/index.js';
import { Owned, type Resource } from '../../runtime/lifetime/index.js';
import { DeviceBuffer } from '../../runtime/memory/index.js';
import { Queue } from '../../runtime/queue/index.js';
import { expose } from './handle.js';

const caller = 'nativeHandle';
const duplicates = new WeakMap<DeviceKernel, cl_kernel>();

function driverSide(device: Device): Backing {
  if (!device.offline) return backingOf(device);
  throw new TypeError(`${caller}: ${device.name} is an offline board, which no driver knows.`);
}

function kernelHandle(program: LoadedProgram, name: string, device: unknown): cl_kernel {
  program.assertUsable(caller);
  const { kernels, native } = partFor(program.parts, device, caller);
  const original = kernels.get(name);
  if (!original || !native) throw absentFromDriver(caller);
  return entryOf(duplicates, original, () => {
    const [handle] = duplicateKernel(program, name, device, caller);
    native.adoptKernel(handle);
    return handle;
  });
}

/**
 * The driver's handle behind an object. It is borrowed: valid until the object is disposed or
 * collected, or its context closed. Retain it to keep it longer, and release only what you retained.
 */
export function nativeHandle(platform: Platform): cl_platform_id;
export function nativeHandle(device: Device): cl_device_id;
export function nativeHandle(context: Context): cl_context;
export function nativeHandle(queue: Queue): cl_command_queue;
/** Null for an empty buffer. */
export function nativeHandle(buffer: DeviceBuffer): cl_mem | null;
export function nativeHandle(image: DeviceImage): cl_mem;
/** Each device has a `cl_program` of its own. By default, that of the program's first. */
export function nativeHandle(program: Program, device?: Device): cl_program;
/** A `cl_kernel` that clhost never launches, so its arguments are yours to set. */
export function nativeHandle(kernel: Kernel, device?: Device): cl_kernel;
export function nativeHandle(object: unknown, device?: unknown): bigint | null {
  if (isDevice(object)) return driverSide(object).handle;
  if (object instanceof Context) {
    object[internal].assertOpen(caller);
    return object[internal].handle;
  }
  if (object instanceof Owned) (object[internal] as Resource).assertUsable(caller);
  if (object instanceof Queue) return object[internal].handle;
  if (object instanceof DeviceBuffer || object instanceof DeviceImage) {
    object[internal].assertAligned(caller);
    return expose(object[internal]);
  }
  if (object instanceof Program) {
    const { native } = partFor(object[internal].parts, device, caller);
    if (!native) throw absentFromDriver(caller);
    return native.handle;
  }
  const { [internal]: program, name, devices } = Object(object) as Record<PropertyKey, unknown>;
  if (program instanceof LoadedProgram) return kernelHandle(program, name as string, device);
  const first: unknown = Array.isArray(devices) && devices[0];
  if (isDevice(first) && first.platform === object) return driverSide(first).driver.handle;
  throw mismatch(
    caller,
    'a platform, device, context, queue, buffer, image, program or kernel',
    object,
  );
}
