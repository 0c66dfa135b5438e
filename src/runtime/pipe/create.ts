import { CL, OpenCLError, type cl_mem, type cl_program } from '../../../ffi/index.js';
import { checkChoice, checkCount, checkOptions, checkText } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { mappingPipesBlocks } from '../../base/quirks.js';
import type { BoardDescription } from '../../format/board-description.js';
import { elementType } from '../../language/element.js';
import { backingOf, isIntelBoard, type Device } from '../device/index.js';
import { retryingNow, type Parent, type Release, type Resource } from '../lifetime/index.js';
import type { QueueOwner } from '../queue/index.js';
import { BoardEnd } from './board-end.js';
import { Pipe, type AnyPipe } from './pipe.js';
import { mappingPort, namedPort, packetPort, withBulk, type Port } from './ports.js';
import { pumpPort } from './pump.js';
import { PipeState, type HostSide } from './state.js';
import { Transfers } from './transfers.js';

export interface PipeOptions<Host extends HostSide = HostSide> {
  /** How many packets it holds. By default, 1024. */
  readonly capacity?: number;
  /** Whether the host writes to it or reads from it. With neither, it is between kernels. */
  readonly host?: Host;
  /** What messages call it. By default, the parameter that it is passed for. */
  readonly name?: string;
}

export interface NamedPipeOptions<Host extends HostSide = HostSide> {
  readonly host: Host;
  /** By default, the program's first. */
  readonly device?: Device;
}

/** The driver's pipe. One that is created while a board is programmed has none until its first use. */
interface Held {
  readonly handle: cl_mem;
  readonly release: Release;
}

const flagsByHost = {
  read: CL.MEM_HOST_READ_ONLY | CL.MEM_WRITE_ONLY,
  write: CL.MEM_HOST_WRITE_ONLY | CL.MEM_READ_ONLY,
};
export const namedPipesExtension = 'cl_intel_program_scope_host_pipe';
const hostPipes = 'cl_intel_fpga_host_pipe';
/** From so many packets on, a bulk transfer is faster than a call for each. */
const leastInBulk = { mapped: 16, pumped: 1024 };

function lacking(caller: string, { name }: Device, what: string): OpenCLError {
  return new OpenCLError(
    'CL_INVALID_OPERATION',
    `${caller}: ${name} has no ${what}. Use buffers, or another device`,
  );
}

/** Intel's runtime for boards has the calls, but does not list the extension. */
function hasHostPipes(device: Device): boolean {
  return device.info.extensions.includes(hostPipes) || isIntelBoard(device);
}

/** OpenCL 2 has pipes, 3 may have them, and Intel's FPGA platforms add them to 1.2. */
function hasPipes(device: Device): boolean {
  return hasHostPipes(device) || (device.info.pipeSupport ?? !!device.info.maxPipeArgs);
}

function portFor(pipe: PipeState, device: Device): Port {
  const packets = packetPort(pipe, device);
  return mappingPipesBlocks((backingOf(device).host ?? device).platform.name)
    ? withBulk(pipe, packets, pumpPort(pipe, device, packets), leastInBulk.pumped)
    : withBulk(pipe, packets, mappingPort(pipe, device), leastInBulk.mapped);
}

export function createPipe(context: Parent<QueueOwner>, spec: unknown, options: unknown): AnyPipe {
  const [owner, caller] = [context[internal], 'createPipe'];
  const type = elementType(spec, caller);
  const given = checkOptions(options, ['capacity', 'host', 'name'], caller);
  const host =
    given.host === undefined
      ? undefined
      : checkChoice(given.host, flagsByHost, `${caller}: 'host'`);
  const name = given.name === undefined ? undefined : checkText(given.name, `${caller}: 'name'`);
  const capacity = checkCount(given.capacity ?? 1024, `${caller}: 'capacity'`);
  owner.assertOpen(caller);
  for (const device of owner.devices) {
    const { pipeMaxPacketSize = Infinity, maxMemAllocSize } = device.info;
    if (host && !hasHostPipes(device)) throw lacking(caller, device, `host pipes (${hostPipes})`);
    if (!hasPipes(device)) throw lacking(caller, device, 'pipes');
    if (type.size > pipeMaxPacketSize)
      throw new RangeError(
        `${caller}: a packet can have ${pipeMaxPacketSize} bytes on ${device.name}, but a ${type.name} has ${type.size}.`,
      );
    // Drivers count a pipe's bytes in an int, and add some of their own.
    const most = Math.floor(Math.min(maxMemAllocSize, 2 ** 30) / type.size);
    if (capacity < 1 || capacity > most)
      throw new RangeError(`${caller}: 'capacity' must be from 1 to ${most}, but is ${capacity}.`);
  }
  const flags = host ? flagsByHost[host] : 0;
  const create = (): cl_mem =>
    retryingNow(owner, () => owner.cl.clCreatePipe(owner.handle, flags, type.size, capacity, null));
  const own = (handle: cl_mem): Held => ({
    handle,
    release: owner.releaser.adopt('clReleaseMemObject', handle),
  });
  let held = owner.gate?.heldBy ? undefined : own(create());
  const state = new PipeState(owner, {
    type,
    host,
    capacity,
    name,
    get handle(): cl_mem {
      return (held ??= own(create())).handle;
    },
  });
  state.releases.push(() => held?.release());
  if (!host) return new Pipe(context, state);
  // Intel's runtime binds a pipe to one kernel for good, and a board's kernels go with its image.
  const renew = (): void => {
    held?.release();
    held = undefined;
  };
  const [device] = owner.devices;
  const connect = (): Port => portFor(state, device);
  const end = isIntelBoard(device) ? new BoardEnd(state, connect, capacity, renew) : undefined;
  return new Pipe(context, state, new Transfers(state, end?.port ?? connect()));
}

/** A program on one device, as the pipes that it declares see it. */
interface Declarer {
  readonly device: Device;
  readonly resource: Resource;
  /** On a board, there is one only while it holds the program's image. */
  readonly handle: () => cl_program;
  readonly description?: BoardDescription;
}

/** The depth of a pipe that the image has in that direction. */
function declaredDepth(
  { namedPipes = [] }: BoardDescription,
  name: string,
  host: HostSide,
): number {
  const direction = host === 'read' ? 'to-host' : 'to-device';
  const fitting = namedPipes.filter((pipe) => pipe.direction === direction);
  const found = fitting.find((pipe) => pipe.name === name);
  if (found) return found.depth ?? 0;
  const names = fitting.map((pipe) => pipe.name).join(', ') || 'none';
  const message = `hostPipe: the program has no pipe '${name}' for the host to ${host ?? ''}. It has: ${names}`;
  throw new OpenCLError('CL_INVALID_VALUE', message);
}

/** The host's end of a pipe that a driver's program declares. */
export function createNamedPipe(
  context: Parent<QueueOwner>,
  { device, resource, handle, description }: Declarer,
  given: Readonly<Record<'name' | 'type' | 'host', unknown>>,
): AnyPipe {
  const caller = 'hostPipe';
  const name = checkText(given.name, `${caller}: the name`);
  const type = elementType(given.type, caller);
  const host = checkChoice(given.host, flagsByHost, `${caller}: 'host'`);
  if (!device.info.extensions.includes(namedPipesExtension))
    throw lacking(caller, device, `named pipes (${namedPipesExtension})`);
  const depth = description ? declaredDepth(description, name, host) : 0;
  const state = new PipeState(context[internal], { type, host, name });
  resource.hold();
  state.releases.push(() => resource.drop());
  const connect = (): Port => namedPort(state, device, handle);
  const end = isIntelBoard(device) ? new BoardEnd(state, connect, depth) : undefined;
  return new Pipe(context, state, new Transfers(state, end?.port ?? connect()));
}
