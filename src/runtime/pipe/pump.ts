/** Bulk transfers where mapping a pipe could block for ever: a small kernel stands in for the host. */
import { debuglog } from 'node:util';
import { CL, type cl_kernel, type cl_mem } from '../../../ffi/index.js';
import { attemptOf } from '../../base/maps.js';
import { backingOf, type Device } from '../device/index.js';
import { Resource } from '../lifetime/index.js';
import type { QueueOwner } from '../queue/index.js';
import type { Port } from './ports.js';
import type { PipeState } from './state.js';

const debug = debuglog('clhost');
const stagingBytes = 2 ** 20;
/** How often in a row the kernel finds the pipe full or empty before it ends. */
const tries = 2000;

/**
 * The emulator gives a host pipe only to a parameter at the kernel's end. So that end is declared, and
 * the function behind `read_pipe` or `write_pipe` is called by its own name.
 */
const kernelSource = (
  host: 'read' | 'write',
  end = host === 'read' ? 'write_only' : 'read_only',
): string => `
int host_${host}(${end} pipe packet, private void *, uint, uint) __asm__("__${host}_pipe_2_AS0");

kernel void pump_${host}(__attribute__((intel_host_accessible)) ${end} pipe packet p,
                         global packet *packets, uint count, global uint *moved) {
  uint done = 0;
  for (uint misses = 0; done < count && misses < ${tries};) {
    packet one ${host === 'write' ? '= packets[done]' : ''};
    if (host_${host}(p, &one, sizeof one, 1)) { misses++; continue; }
    ${host === 'read' ? 'packets[done] = one;' : ''}
    done++;
    misses = 0;
  }
  *moved = done;
}`;

/** The program for packets of one size. It lasts as long as its context. */
class PumpProgram extends Resource<QueueOwner> {
  override readonly noun = 'pump';
  readonly handle;
  readonly #release;

  constructor(owner: QueueOwner, size: number) {
    super(owner);
    const source = `#pragma OPENCL EXTENSION cl_intel_fpga_host_pipe : enable
typedef struct { uchar bytes[${size}]; } packet;${kernelSource('read')}${kernelSource('write')}`;
    this.handle = owner.cl.clCreateProgramWithSource(owner.handle, 1, [source], null);
    this.#release = owner.releaser.adopt('clReleaseProgram', this.handle);
  }

  protected override free(): void {
    this.#release();
  }
}

const programsOf = (): Map<number, Promise<PumpProgram>> => new Map();

function connect(pipe: PipeState, device: Device, program: PumpProgram): Port {
  const { owner, layout, releases } = pipe;
  const { cl, releaser } = owner;
  const { size } = layout.type;
  const queue = cl.clCreateCommandQueue(owner.handle, backingOf(device).handle, 0);
  releases.push(releaser.adopt('clReleaseCommandQueue', queue));
  const kernel: cl_kernel = cl.clCreateKernel(program.handle, `pump_${layout.host ?? ''}`);
  releases.push(releaser.adopt('clReleaseKernel', kernel));
  const [staging, counter] = [stagingBytes, 4].map((bytes) => {
    const buffer = cl.clCreateBuffer(owner.handle, CL.MEM_READ_WRITE, bytes, null);
    releases.push(releaser.adopt('clReleaseMemObject', buffer));
    return buffer;
  }) as [cl_mem, cl_mem];
  for (const [index, memory] of [
    [0, layout.handle as cl_mem],
    [1, staging],
    [3, counter],
  ] as const)
    cl.clSetKernelArg(kernel, index, 8, BigUint64Array.of(memory));
  const [one, moved] = [BigUint64Array.of(1n), new Uint32Array(1)];
  const [read, write] = [cl.offThread.clEnqueueReadBuffer, cl.clEnqueueWriteBuffer];
  return async (bytes) => {
    const count = Math.floor(Math.min(bytes.length, stagingBytes) / size);
    if (layout.host === 'write')
      write(queue, staging, CL.NON_BLOCKING, 0, count * size, bytes, 0, null, null);
    cl.clSetKernelArg(kernel, 2, 4, Uint32Array.of(count));
    cl.clEnqueueNDRangeKernel(queue, kernel, 1, null, one, one, 0, null, null);
    await read(queue, counter, CL.BLOCKING, 0, 4, moved, 0, null, null);
    const total = (moved[0] as number) * size;
    if (layout.host === 'read' && total > 0)
      await read(queue, staging, CL.BLOCKING, 0, total, bytes, 0, null, null);
    return total;
  };
}

/** Until the kernel is built, and if it cannot be, `packets` does the work. */
export function pumpPort(pipe: PipeState, device: Device, packets: Port): Port {
  const { owner, layout } = pipe;
  const build = (): Promise<PumpProgram> =>
    owner.run('createPipe', async () => {
      const made = new PumpProgram(owner, layout.type.size);
      await owner.cl.offThread.clBuildProgram(made.handle, 0, null, '', null, null);
      return made;
    });
  let port: Port | undefined;
  return (bytes) => {
    if (!port && !owner.closed) {
      port = packets;
      attemptOf(owner.slot(programsOf), layout.type.size, build)
        .then((program) => owner.resources.has(pipe) && (port = connect(pipe, device, program)))
        .catch((error: unknown) => debug('pipes move packet by packet: %s', error));
    }
    return (port ?? packets)(bytes);
  };
}
