/**
 * The checked mode. Oclgrind interprets kernels and logs their faults, but lets the launch succeed.
 * So each launch is run to its end by itself, and fails if the log has grown meanwhile.
 */
import {
  alone,
  CL,
  OpenCLError,
  setVariable,
  type cl_command_queue,
  type cl_context,
  type cl_kernel,
  type cl_mem,
  type FunctionTable,
} from '../../../../ffi/internal.js';
import { scanDriver, type DriverDevice } from '../../../../icd/internal.js';
import { wrapPlatform, type Device } from '../../device/device.js';
import { Memory } from '../../memory/memory.js';
import type { Attachment, LaunchHook } from '../hook.js';
import type { CheckedLaunch } from '../fault.js';
import { explain, type Placed } from './explain.js';
import { Log } from './log.js';

type Variables = Readonly<Record<string, string>>;

/** Oclgrind takes all its options from the environment. Returns the way to take them out again. */
function putVariables(variables: Variables): () => void {
  const before = Object.keys(variables).map((name) => [name, process.env[name]] as const);
  // Oclgrind reads the environment at each launch, also on other threads.
  const put = (entries: typeof before): void =>
    alone(() => entries.forEach(([name, value]) => setVariable(name, value)));
  put(Object.entries(variables));
  return () => put(before);
}

/** Oclgrind is given more local memory than the device reports, since the marks of what is set are there too. */
const localMemory = { reported: 2 ** 16, given: 2 ** 24 };

/** Oclgrind's own limits, 128 MiB and 32 KiB, would refuse scripts that run on a GPU. */
const roomy: Variables = {
  OCLGRIND_GLOBAL_MEM_SIZE: String(2 ** 31),
  OCLGRIND_LOCAL_MEM_SIZE: String(localMemory.given),
};

function asReported(device: DriverDevice): DriverDevice {
  if (device.info.localMemSize !== localMemory.given) return device;
  return { ...device, info: Object.freeze({ ...device.info, localMemSize: localMemory.reported }) };
}

/** Oclgrind's device, in place of those that were asked for, unless it is one of them. */
export async function checkingDevice(asked: readonly Device[] = []): Promise<Device> {
  const own = asked.find(({ platform }) => platform.name === 'Oclgrind');
  if (own) return own;
  const restore = putVariables(
    Object.fromEntries(Object.entries(roomy).filter(([name]) => !process.env[name])),
  );
  const { platforms, faults } = await scanDriver('oclgrind').finally(restore);
  const [found] = platforms;
  const device =
    found && wrapPlatform({ ...found, devices: found.devices.map(asReported) }, 'oclgrind')[1][0];
  if (device) return device;
  const failed = faults.find(({ library }) => library);
  const cause = failed ? `could not be loaded: ${failed.reason}` : 'was not found.';
  throw new OpenCLError(
    'CL_DEVICE_NOT_FOUND',
    `The checked mode runs kernels on Oclgrind, which ${cause} Install it (on Debian and Ubuntu: ` +
      'apt install oclgrind; elsewhere, see https://github.com/jrprice/Oclgrind), or put the path of ' +
      'its liboclgrind-rt-icd in CLHOST_DRIVER_PATHS',
  );
}

/** The log has only addresses, and only a kernel can see the address of a buffer. */
const locator =
  'kernel void locate(global char *buffer, global ulong *at) { *at = (ulong)buffer; }';

export class Checker {
  /** A driver's context whose faults are logged. The caller releases it. */
  readonly context: cl_context;
  readonly #log = new Log();
  #locator: cl_kernel | undefined;

  constructor(
    private readonly cl: FunctionTable,
    create: () => cl_context,
  ) {
    // No other context, of this thread or another, must be made while these are set.
    this.context = alone(() => {
      const restore = putVariables({
        OCLGRIND_LOG: this.#log.path,
        OCLGRIND_DATA_RACES: '1',
        // The count is for the whole process, and later faults would go unreported.
        OCLGRIND_MAX_ERRORS: String(2 ** 32 - 1),
      });
      try {
        return create();
      } finally {
        restore();
        this.#log.unlink();
      }
    });
  }

  /** Makes each launch of a kernel fail with its first fault. */
  hookFor(kernel: CheckedLaunch): LaunchHook {
    return { attach: ({ args }) => this.#watch(kernel, args) };
  }

  close(): void {
    if (this.#locator) this.cl.clReleaseKernel(this.#locator);
    this.#log.close();
  }

  #watch(kernel: CheckedLaunch, args: readonly unknown[]): Attachment {
    let fault: Error | undefined;
    return {
      reroute: (route) => ({
        waits: 'nowhere',
        go: (queue, event) => {
          route.go(queue, event);
          // Oclgrind runs kernels on the thread that flushes, so this holds the event loop no longer.
          this.cl.clFinish(queue);
          const findings = this.#log.take();
          if (findings) fault = explain(findings, kernel, this.#place(kernel, args, queue));
        },
      }),
      check() {
        if (fault) throw fault;
      },
    };
  }

  #place(
    { parameters }: CheckedLaunch,
    args: readonly unknown[],
    queue: cl_command_queue,
  ): Placed[] {
    return parameters.flatMap((parameter, index) => {
      const memory = args[index];
      if (memory === null) return { parameter, address: 0n, bytes: 0 };
      if (!(memory instanceof Memory) || parameter.addressSpace === 'private' || parameter.access)
        return [];
      return { parameter, address: this.#addressOf(memory.handle, queue), bytes: memory.size };
    });
  }

  #buildLocator(): cl_kernel {
    const { cl } = this;
    const program = cl.clCreateProgramWithSource(this.context, 1, [locator], null);
    try {
      cl.clBuildProgram(program, 0, null, '', null, null);
      return cl.clCreateKernel(program, 'locate');
    } finally {
      cl.clReleaseProgram(program);
    }
  }

  #addressOf(buffer: cl_mem | null, queue: cl_command_queue): bigint {
    const { cl } = this;
    const locate = (this.#locator ??= this.#buildLocator());
    const address = new BigUint64Array(1);
    const answer = cl.clCreateBuffer(this.context, CL.MEM_READ_WRITE, 8, null);
    try {
      cl.clSetKernelArg(locate, 0, 8, BigUint64Array.of(buffer ?? 0n));
      cl.clSetKernelArg(locate, 1, 8, BigUint64Array.of(answer));
      cl.clEnqueueNDRangeKernel(queue, locate, 1, null, BigUint64Array.of(1n), null, 0, null, null);
      cl.clFinish(queue);
      cl.clEnqueueReadBuffer(queue, answer, CL.BLOCKING, 0, 8, address, 0, null, null);
    } finally {
      cl.clReleaseMemObject(answer);
    }
    return address[0] as bigint;
  }
}
