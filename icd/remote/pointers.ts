/** The functions that work across processes, and the host memory that each of them uses. */
import {
  addressOf,
  CL,
  OpenCLError,
  queryInteger,
  queryIntegers,
  readPointer,
} from '../../ffi/internal.js';
import type {
  cl_mem,
  cl_program,
  FunctionName,
  FunctionTable,
  Pointer,
} from '../../ffi/internal.js';

export interface Region {
  readonly pointer: Pointer;
  readonly size: number;
  /** Whether the driver fills it, rather than reads it. */
  readonly filled: boolean;
  /** For `size` bytes that lie in rows with gaps between them. They cross without the gaps. */
  readonly rows?: { readonly size: number; readonly startOf: (row: number) => number };
}

type Arguments = readonly unknown[];
/**
 * Says what the arguments at some places point to; a negative place counts from the end. A typed
 * array that it leaves out is read whole. A number or null takes the argument's place.
 */
type Rule = (
  args: Arguments,
  cl: FunctionTable,
) => Record<number, Region | Region[] | number | null>;

const number = (args: Arguments, place: number): number => Number(args.at(place));

function region(filled: boolean) {
  return (args: Arguments, place: number, size: number): Record<number, Region> => ({
    [place]: { pointer: args.at(place) as Pointer, size, filled },
  });
}

const reads = region(false);
const fills = region(true);

/** For an array of pointers. */
function each(pointers: unknown, sizes: readonly number[], filled: boolean): Region[] {
  const address = typeof pointers === 'bigint' ? pointers : addressOf(pointers as ArrayBufferView);
  return sizes.map((size, index) => ({ pointer: readPointer(address, index), size, filled }));
}

const plain: Rule = () => ({});
const query: Rule = (args) => ({ ...fills(args, -2, number(args, -3)), ...fills(args, -1, 8) });
const list: Rule = (args) => ({ ...fills(args, -2, 8 * number(args, -3)), ...fills(args, -1, 4) });
const command: Rule = (args) => ({
  ...reads(args, -2, 8 * number(args, -3)),
  ...fills(args, -1, 8),
});
const commandThat =
  (rule: Rule): Rule =>
  (args, cl) => ({ ...command(args, cl), ...rule(args, cl) });

const programQuery: Rule = (args, cl) => {
  if (args[1] !== CL.PROGRAM_BINARIES || !args[3]) return query(args, cl);
  const sizes = cl.clGetProgramInfo.bind(null, args[0] as cl_program, CL.PROGRAM_BINARY_SIZES);
  return { 3: each(args[3], queryIntegers(sizes, 8), true) };
};

type Triple = [number, number, number];
const triple = (arg: unknown): Triple => Array.from(arg as BigUint64Array, Number) as Triple;

/** For a command whose last arguments are two pitches, a pointer and the events. */
function box(args: Arguments, [size, height, depth]: Triple, filled: boolean): ReturnType<Rule> {
  const rowPitch = number(args, -6) || size;
  const slicePitch = number(args, -5) || rowPitch * height;
  const startOf = (row: number): number =>
    (row % height) * rowPitch + Math.floor(row / height) * slicePitch;
  const pointer = args.at(-4) as Pointer;
  return {
    [-6]: 0,
    [-5]: 0,
    [-4]: { pointer, size: size * height * depth, filled, rows: { size, startOf } },
  };
}

/** The runtime moves the host's pointer rather than its origin. */
const rectangle = (filled: boolean): Rule =>
  commandThat((args) => box(args, triple(args[5]), filled));

const pixels = (filled: boolean): Rule =>
  commandThat((args, cl) => {
    const [width, height, depth] = triple(args[4]);
    const unit = queryInteger(
      cl.clGetImageInfo.bind(null, args[1] as cl_mem, CL.IMAGE_ELEMENT_SIZE),
      8,
    );
    return box(args, [width * unit, height, depth], filled);
  });

function refuse(code: ConstructorParameters<typeof OpenCLError>[0], what: string): never {
  throw new OpenCLError(code, `A device on a server ${what}`);
}

/** Left out on purpose: PoCL 7.1's client gives no binary for SPIR-V, and ignores its constants. */
export const rules: Partial<Record<FunctionName, Rule>> = {
  clGetPlatformInfo: query,
  clGetDeviceInfo: query,
  clCreateContext: () => ({ 3: null, 4: null }),
  clGetContextInfo: query,
  clReleaseContext: plain,

  clCreateCommandQueue: plain,
  clGetCommandQueueInfo: query,
  clFlush: plain,
  clFinish: plain,
  clReleaseCommandQueue: plain,

  clCreateBuffer: (args) =>
    number(args, 1) & CL.MEM_USE_HOST_PTR
      ? refuse('CL_INVALID_OPERATION', "cannot use the host's memory. Use an ordinary array")
      : reads(args, 3, number(args, 2)),
  // The client crashes on them.
  clCreateSubBuffer: () =>
    refuse('CL_INVALID_OPERATION', 'has no sub-buffers. Pass the whole buffer and an offset'),
  clGetMemObjectInfo: query,
  clReleaseMemObject: plain,
  clEnqueueReadBuffer: commandThat((args) => fills(args, 5, number(args, 4))),
  clEnqueueWriteBuffer: commandThat((args) => reads(args, 5, number(args, 4))),
  clEnqueueFillBuffer: commandThat((args) => reads(args, 2, number(args, 3))),
  clEnqueueCopyBuffer: command,
  clEnqueueReadBufferRect: rectangle(true),
  clEnqueueWriteBufferRect: rectangle(false),
  clEnqueueCopyBufferRect: command,

  clGetSupportedImageFormats: list,
  clCreateImage: plain,
  clGetImageInfo: query,
  clEnqueueReadImage: pixels(true),
  clEnqueueWriteImage: pixels(false),
  clEnqueueFillImage: command,
  clEnqueueCopyImage: command,
  clEnqueueCopyImageToBuffer: command,
  clEnqueueCopyBufferToImage: command,
  clCreateSampler: plain,
  clReleaseSampler: plain,

  clCreateProgramWithSource: plain,
  clCreateProgramWithBinary: (args) => ({
    4: each(args[4], Array.from(args[3] as BigUint64Array, Number), false),
  }),
  clCreateProgramWithBuiltInKernels: plain,
  clBuildProgram: plain,
  clCompileProgram: plain,
  // The client sends a link as a source to compile.
  clLinkProgram: () => refuse('CL_LINKER_NOT_AVAILABLE', 'cannot link'),
  clGetProgramInfo: programQuery,
  clGetProgramBuildInfo: query,
  clReleaseProgram: plain,

  clCreateKernel: plain,
  clCreateKernelsInProgram: list,
  clGetKernelInfo: query,
  clGetKernelArgInfo: query,
  clGetKernelWorkGroupInfo: query,
  clSetKernelArg: (args) => reads(args, 3, number(args, 2)),
  clEnqueueNDRangeKernel: commandThat((args) => {
    const size = 8 * number(args, 2);
    return { ...reads(args, 3, size), ...reads(args, 4, size), ...reads(args, 5, size) };
  }),
  clReleaseKernel: plain,

  clEnqueueMarkerWithWaitList: command,
  clEnqueueBarrierWithWaitList: command,
  clGetEventInfo: query,
  clGetEventProfilingInfo: query,
  clWaitForEvents: (args) => reads(args, 1, 8 * number(args, 0)),
  clRetainEvent: plain,
  clReleaseEvent: plain,
};

/** Their third argument says whether they block. */
export const isTransfer = (name: FunctionName): boolean => /^clEnqueue(Read|Write)/.test(name);

/** After these, the caller may take a transfer to have ended. */
export const observers: readonly FunctionName[] = ['clGetEventInfo', 'clWaitForEvents', 'clFinish'];
