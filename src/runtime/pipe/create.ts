import { CL, OpenCLError, type cl_program } from '../../../ffi/index.js';
import { checkChoice, checkCount, checkOptions, checkText } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { mappingPipesBlocks } from '../../base/quirks.js';
import { elementType } from '../../language/element.js';
import { backingOf, type Device } from '../device/index.js';
import { retryingNow, type Parent, type Resource } from '../lifetime/index.js';
import type { QueueOwner } from '../queue/index.js';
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

/** OpenCL 2 has pipes, 3 may have them, and Intel's FPGA platforms add them to 1.2. */
function hasPipes({ info }: Device): boolean {
  return info.extensions.includes(hostPipes) || (info.pipeSupport ?? !!info.maxPipeArgs);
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
    const { extensions, pipeMaxPacketSize = Infinity, maxMemAllocSize } = device.info;
    if (host && !extensions.includes(hostPipes))
      throw lacking(caller, device, `host pipes (${hostPipes})`);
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
  const handle = retryingNow(owner, () =>
    owner.cl.clCreatePipe(owner.handle, flags, type.size, capacity, null),
  );
  const state = new PipeState(owner, { type, host, capacity, name, handle });
  state.releases.push(owner.releaser.adopt('clReleaseMemObject', handle));
  return new Pipe(context, state, host && new Transfers(state, portFor(state, owner.devices[0])));
}

/** The host's end of a pipe that a driver's program declares. */
export function createNamedPipe(
  context: Parent<QueueOwner>,
  program: Resource & { readonly device: Device; readonly handle: cl_program },
  given: Readonly<Record<'name' | 'type' | 'host', unknown>>,
): AnyPipe {
  const [{ device }, caller] = [program, 'hostPipe'];
  const name = checkText(given.name, `${caller}: the name`);
  const type = elementType(given.type, caller);
  const host = checkChoice(given.host, flagsByHost, `${caller}: 'host'`);
  if (!device.info.extensions.includes(namedPipesExtension))
    throw lacking(caller, device, `named pipes (${namedPipesExtension})`);
  const state = new PipeState(context[internal], { type, host, name });
  program.hold();
  state.releases.push(() => program.drop());
  return new Pipe(context, state, new Transfers(state, namedPort(state, device, program.handle)));
}
