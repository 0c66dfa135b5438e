/** The ways in which drivers let the host at a pipe. */
import {
  addressOf,
  bind,
  clock,
  copyMemory,
  CL,
  OpenCLError,
  type cl_event,
  type cl_program,
} from '../../../ffi/internal.js';
import { backingOf, isBoard, type Device } from '../device/index.js';
import { eventStatus } from '../queue/index.js';
import type { PipeState } from './state.js';

/** Moves as many whole packets as the pipe has, or has room for, right now. Gives their bytes. */
export type Port = (bytes: Uint8Array) => number | Promise<number>;

/** `cl_intel_fpga_host_pipe` is not in Khronos's registry. These are its "full" and "empty". */
const notReady = [-1111, -1112];
/** The most that one visit moves on this thread, which keeps it under a millisecond. */
const mostPackets = 2048;
const mostMapped = 2 ** 20;

function extension(
  device: Device,
  name: string,
  signature: Parameters<typeof bind>[1],
): ReturnType<typeof bind> {
  const { cl, handle } = backingOf(device).driver;
  const address = cl.clGetExtensionFunctionAddressForPlatform(handle, name);
  if (address) return bind(address, signature);
  throw new OpenCLError('CL_INVALID_OPERATION', `The driver of ${device.name} has no ${name}`);
}

function refusal({ title }: PipeState, status: number): OpenCLError {
  return new OpenCLError(status, `The driver refused to move the packets of ${title}`);
}

/** One call for each packet. */
export function packetPort(pipe: PipeState, device: Device): Port {
  const { host, type } = pipe.layout;
  const name = host === 'read' ? 'clReadPipeIntelFPGA' : 'clWritePipeIntelFPGA';
  const call = extension(device, name, ['int32', ['uintptr_t', 'uintptr_t'], 'result']);
  return (bytes) => {
    const [start, end] = [addressOf(bytes), Math.min(bytes.length, mostPackets * type.size)];
    for (let moved = 0; moved < end; moved += type.size) {
      const status = call(pipe.layout.handle, start + BigInt(moved)) as number;
      if (status === 0) continue;
      // A board takes no packet until the pipe has been passed to a kernel.
      if (notReady.includes(status) || status === CL.INVALID_KERNEL || moved > 0) return moved;
      throw refusal(pipe, status);
    }
    return end;
  };
}

/** Copies to or from the driver's own buffer. */
export function mappingPort(pipe: PipeState, device: Device): Port {
  const { host, type } = pipe.layout;
  // prettier-ignore
  const [map, unmap] = [
    extension(device, 'clMapHostPipeIntelFPGA', ['void *', ['void *', 'uint64', 'uint64', 'void *', 'void *'], 'none']),
    extension(device, 'clUnmapHostPipeIntelFPGA', ['int32', ['void *', 'void *', 'uint64', 'void *'], 'result']),
  ];
  const [size, status] = [new BigUint64Array(1), new Int32Array(1)];
  const most = Math.ceil(mostMapped / type.size) * type.size;
  return async (bytes) => {
    const { handle } = pipe.layout;
    const address = map(handle, 0, Math.min(bytes.length, most), size, status) as bigint;
    if (status[0] === CL.OUT_OF_RESOURCES) return 0;
    if (status[0]) throw refusal(pipe, status[0]);
    const mapped = Number(size[0]);
    if (host === 'read') copyMemory(bytes, address, mapped);
    else copyMemory(address, bytes, mapped);
    // The driver may take a mapping back in parts.
    for (let left = mapped; left > 0; left -= Number(size[0])) {
      if (left < mapped || size[0] === 0n) await clock.nextTurn();
      const refused = unmap(handle, address, left, size) as number;
      if (refused) throw refusal(pipe, refused);
    }
    return mapped;
  };
}

/** A packet first, since that is the cheap way to learn whether `bulk` would move anything. */
export function withBulk(
  { layout: { type, capacity = 0 } }: PipeState,
  packets: Port,
  bulk: Port,
  least: number,
): Port {
  if (capacity < least) return packets;
  return async (bytes) => {
    if (bytes.length < least * type.size) return packets(bytes);
    const first = await packets(bytes.subarray(0, type.size));
    return first && first + (await bulk(bytes.subarray(first)));
  };
}

/** For `cl_intel_program_scope_host_pipe`, where each packet is a command that fails if it cannot move. */
export function namedPort(pipe: PipeState, device: Device, program: () => cl_program): Port {
  const { owner, layout, title } = pipe;
  const { cl } = owner;
  const queue = cl.clCreateCommandQueue(owner.handle, backingOf(device).handle, 0);
  pipe.releases.push(owner.releaser.adopt('clReleaseCommandQueue', queue));
  const enqueue =
    layout.host === 'read' ? cl.clEnqueueReadHostPipeINTEL : cl.clEnqueueWriteHostPipeINTEL;
  // Intel's runtime keeps the pointer to the name.
  const [name, event] = [Buffer.from(`${layout.name ?? ''}\0`), new BigUint64Array(1)];
  return async (bytes) => {
    // A board may not hold the program before that.
    if (isBoard(device) && pipe.launches.ever === 0) return 0;
    try {
      enqueue(queue, program(), name, CL.NON_BLOCKING, bytes, layout.type.size, 0, null, event);
    } catch (cause) {
      const message = `The driver refused ${title}. Is that the name of a host pipe of the program?`;
      throw new OpenCLError((cause as OpenCLError).status, message, { cause });
    }
    try {
      await cl.offThread.clWaitForEvents(1, event);
      // Intel's runtime for boards ends the wait for a failed event without an error.
      return eventStatus(cl, event[0] as cl_event) === CL.COMPLETE ? layout.type.size : 0;
    } catch (error) {
      if ((error as OpenCLError).status === CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) return 0;
      throw error;
    } finally {
      cl.clReleaseEvent(event[0] as cl_event);
    }
  };
}
