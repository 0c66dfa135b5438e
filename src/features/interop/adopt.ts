/** Objects that other code made. Each is retained here and released on disposal, as our own are. */
import { CL, OpenCLError, queryBytes, queryInteger, readPointer } from '../../../ffi/internal.js';
import type {
  cl_command_queue,
  cl_context,
  cl_device_id,
  cl_mem,
  FunctionTable,
  Query,
} from '../../../ffi/internal.js';
import { checkOptions, mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { Context } from '../../context/context.js';
import { openContext } from '../../context/create.js';
import { getPlatforms } from '../../context/devices.js';
import type { ContextState } from '../../context/state.js';
import { elementType, type ArrayOf, type ElementSpec } from '../../language/element.js';
import { backingOf, type Device } from '../../runtime/device/index.js';
import { subDevice } from '../../runtime/device/partition.js';
import { DeviceBuffer, Memory } from '../../runtime/memory/index.js';
import { Queue, Scheduler } from '../../runtime/queue/index.js';
import { settingNames, type SettingOptions } from '../../settings/index.js';
import { checkHandle, expose, findExposed } from './handle.js';

function queryHandles<Handle extends bigint>(query: Query): Handle[] {
  return [...new BigUint64Array(queryBytes(query).buffer)].filter(Boolean) as Handle[];
}

function findDevice(cl: FunctionTable, known: readonly Device[], handle: cl_device_id): Device {
  const device = known.find((device) => backingOf(device).handle === handle);
  if (device) return device;
  const [parent] = queryHandles<cl_device_id>(
    cl.clGetDeviceInfo.bind(null, handle, CL.DEVICE_PARENT_DEVICE),
  );
  if (parent) return subDevice(findDevice(cl, known, parent), handle);
  const message = 'adoptContext: one of its devices is not among those of getDevices()';
  throw new OpenCLError('CL_INVALID_DEVICE', message);
}

/**
 * A clhost context on an existing `cl_context`, with a default queue of its own. Closing it leaves
 * the caller's reference alone.
 */
export async function adoptContext(handle: bigint, options?: SettingOptions): Promise<Context> {
  const context = checkHandle(handle, 'adoptContext') as cl_context;
  const checked = { ...checkOptions(options, settingNames, 'adoptContext') };
  const known = (await getPlatforms()).flatMap(({ devices }) => devices);
  // Every object of a driver starts with the address of its dispatch table. macOS has one platform.
  const driver = known
    .map((device) => backingOf(device).driver)
    .find(
      (own) => process.platform === 'darwin' || readPointer(own.handle) === readPointer(context),
    );
  if (!driver) {
    const message =
      'adoptContext: the handle is of no driver that clhost has loaded. `clhost doctor` lists those';
    throw new OpenCLError('CL_INVALID_CONTEXT', message);
  }
  const { cl } = driver;
  const devices = queryHandles<cl_device_id>(
    cl.clGetContextInfo.bind(null, context, CL.CONTEXT_DEVICES),
  ).map((device) => findDevice(cl, known, device));
  return openContext(devices as [Device, ...Device[]], checked, context);
}

function stateOf(context: unknown, caller: string): ContextState {
  if (!(context instanceof Context)) throw mismatch(caller, 'a context', context);
  context[internal].assertOpen(caller);
  return context[internal];
}

function assertBelongs(owner: ContextState, contextQuery: Query, caller: string): void {
  if (queryHandles(contextQuery)[0] === owner.handle) return;
  const message = `${caller}: the handle belongs to another cl_context. Adopt that with adoptContext`;
  throw new OpenCLError('CL_INVALID_CONTEXT', message);
}

/** A clhost queue on an existing `cl_command_queue` of the context, with the modes that it has. */
export function adoptQueue(context: Context, handle: bigint): Queue {
  const owner = stateOf(context, 'adoptQueue');
  const { cl } = owner;
  const queue = checkHandle(handle, 'adoptQueue') as cl_command_queue;
  const ask = (name: number): Query => cl.clGetCommandQueueInfo.bind(null, queue, name);
  assertBelongs(owner, ask(CL.QUEUE_CONTEXT), 'adoptQueue');
  const [deviceHandle] = queryHandles(ask(CL.QUEUE_DEVICE));
  const device = owner.devices.find((device) => backingOf(device).handle === deviceHandle);
  const properties = queryInteger(ask(CL.QUEUE_PROPERTIES), 8);
  if (!device || properties & CL.QUEUE_ON_DEVICE) {
    const message = 'adoptQueue: it must be a queue on the host, for one of `context.devices`';
    throw new OpenCLError('CL_INVALID_COMMAND_QUEUE', message);
  }
  const mode = {
    outOfOrder: (properties & CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) !== 0,
    profiling: (properties & CL.QUEUE_PROFILING_ENABLE) !== 0,
  };
  cl.clRetainCommandQueue(queue);
  return new Queue(context, new Scheduler(owner, device, queue, mode));
}

/** Memory that overlaps shares one history, however its handles came in. */
function adoptMemory(owner: ContextState, handle: cl_mem): Memory {
  const { cl } = owner;
  const ask = (name: number): Query => cl.clGetMemObjectInfo.bind(null, handle, name);
  const same = findExposed(owner, handle);
  const size = queryInteger(ask(CL.MEM_SIZE), 8);
  const origin = queryInteger(ask(CL.MEM_OFFSET), 8);
  const [parent] = queryHandles<cl_mem>(ask(CL.MEM_ASSOCIATED_MEMOBJECT));
  const whole = parent && adoptMemory(owner, parent);
  cl.clRetainMemObject(handle);
  const memory = new Memory(owner, handle, origin, size, whole ? whole.root : same);
  if (whole) whole.dispose();
  expose(memory);
  return memory;
}

/** A clhost buffer of `type` elements over all of an existing `cl_mem` of the context. */
export function adoptBuffer<Spec extends ElementSpec>(
  context: Context,
  handle: bigint,
  type: Spec,
): DeviceBuffer<ArrayOf<Spec>> {
  const element = elementType(type, 'adoptBuffer');
  const owner = stateOf(context, 'adoptBuffer');
  const buffer = checkHandle(handle, 'adoptBuffer') as cl_mem;
  const ask = (name: number): Query => owner.cl.clGetMemObjectInfo.bind(null, buffer, name);
  assertBelongs(owner, ask(CL.MEM_CONTEXT), 'adoptBuffer');
  if (queryInteger(ask(CL.MEM_TYPE), 4) !== CL.MEM_OBJECT_BUFFER) {
    const message = 'adoptBuffer: the handle is an image or a pipe. Copy it to a buffer first';
    throw new OpenCLError('CL_INVALID_MEM_OBJECT', message);
  }
  const memory = adoptMemory(owner, buffer);
  if (memory.size % element.size === 0) return new DeviceBuffer(context, memory, element);
  memory.dispose();
  throw new RangeError(
    `adoptBuffer: ${memory.size} bytes are no whole number of ${element.name} (${element.size} bytes).`,
  );
}
