/** What a driver says about a kernel on a device. */
import { CL, OpenCLError, queryInteger, queryIntegers, queryText } from '../../../ffi/internal.js';
import type { cl_kernel, Query } from '../../../ffi/internal.js';
import { checkOptions, mismatch } from '../../base/input.js';
import { backingOf, type Device } from '../../runtime/device/index.js';
import { extent, type Extent } from '../../runtime/kernel/range.js';
import type { ProgramOwner } from './owner.js';
import type { LoadedProgram } from './program.js';

export interface KernelInfoOptions {
  /** By default, the program's first device. */
  readonly device?: Device;
  /** The work-group size that `subGroups` is about. By default, the required or else the largest one. */
  readonly local?: Extent;
}

/** The `CL_KERNEL_*` queries. Sizes of memory are in bytes. */
export interface KernelInfo {
  /** The most work-items that a work-group of this kernel can have. */
  readonly workGroupSize: number;
  /** The work-group sizes that run best are multiples of this. */
  readonly preferredWorkGroupSizeMultiple: number;
  /** The kernel's `reqd_work_group_size`, if it has one. */
  readonly compileWorkGroupSize: readonly number[] | undefined;
  /** What the kernel itself takes for each work-group, without its `local` parameters. */
  readonly localMemSize: number;
  /** For each work-item. */
  readonly privateMemSize: number;
  /** How a work-group is divided. Undefined on a device without sub-groups. */
  readonly subGroups: { readonly count: number; readonly maxSize: number } | undefined;
}

type Part = LoadedProgram['parts'][number];

/** The part of a program that is for `device`, or its first. */
export function partFor(parts: readonly Part[], device: unknown, caller: string): Part {
  const part = parts.find((part) => device === undefined || part.device === device);
  if (!part) throw mismatch(`${caller}: 'device'`, 'one of `program.devices`', device);
  return part;
}

export function absentFromDriver(caller: string): OpenCLError {
  const message = `${caller}: no driver holds this program, as it has split kernels, is for a board of Intel's runtime, or was only recorded for an offline compiler`;
  return new OpenCLError('CL_INVALID_OPERATION', message);
}

/**
 * Another `cl_kernel` for one of a program's kernels, for the caller to release. The one that
 * launches use remembers its arguments, which nobody else may set, and counts them in its answers.
 */
export function duplicateKernel(
  program: LoadedProgram,
  name: string,
  wanted: unknown,
  caller: string,
): [cl_kernel, Device] {
  program.assertUsable(caller);
  const holders = program.parts.filter(({ kernels }) => kernels.has(name));
  const { kernels, device, native } = partFor(holders, wanted, caller);
  const handles = kernels.get(name)?.handles;
  // The handles of a split kernel are stale whenever another image is loaded.
  if (!handles || !native) throw absentFromDriver(caller);
  const { cl } = program.owner;
  const driverName = queryText(
    cl.clGetKernelInfo.bind(null, handles.kernel, CL.KERNEL_FUNCTION_NAME),
  );
  return [cl.clCreateKernel(handles.program, driverName), device];
}

function subGroupsOf(
  { cl }: ProgramOwner,
  kernel: cl_kernel,
  device: Device,
  local: readonly number[],
): KernelInfo['subGroups'] {
  if (!device.info.maxNumSubGroups) return undefined;
  const sizes = BigUint64Array.from(local, BigInt);
  const { handle } = backingOf(device);
  const ask = (name: number): number =>
    queryInteger(
      (...answer) =>
        cl.clGetKernelSubGroupInfo(kernel, handle, name, sizes.byteLength, sizes, ...answer),
      8,
    );
  return {
    count: ask(CL.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE),
    maxSize: ask(CL.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE),
  };
}

export function kernelInfo(program: LoadedProgram, name: string, options: unknown): KernelInfo {
  const caller = `${name}.info`;
  const checked = checkOptions(options, ['device', 'local'], caller);
  const local = checked.local === undefined ? undefined : extent(checked.local, caller, 'local');
  if (local?.includes(0)) throw new RangeError(`${caller}: 'local' cannot be zero.`);
  const { owner } = program;
  const holders = program.parts.filter(({ kernels }) => kernels.has(name));
  const { kernels, native, onBoard } = partFor(holders, checked.device, caller);
  const limits = kernels.get(name)?.limits;
  if (onBoard && !native && limits) {
    program.assertUsable(caller);
    // Intel's runtime answers the rest alike for every kernel.
    return {
      workGroupSize: limits.largestGroup,
      preferredWorkGroupSizeMultiple: 1,
      compileWorkGroupSize: limits.requiredLocal,
      localMemSize: limits.localBytes,
      privateMemSize: 0,
      subGroups: undefined,
    };
  }
  const [kernel, device] = duplicateKernel(program, name, checked.device, caller);
  const release = owner.releaser.adopt('clReleaseKernel', kernel, true);
  const ask = (query: number): Query =>
    owner.cl.clGetKernelWorkGroupInfo.bind(null, kernel, backingOf(device).handle, query);
  try {
    const workGroupSize = queryInteger(ask(CL.KERNEL_WORK_GROUP_SIZE), 8);
    const required = queryIntegers(ask(CL.KERNEL_COMPILE_WORK_GROUP_SIZE), 8);
    const compileWorkGroupSize = required[0] ? required : undefined;
    return {
      workGroupSize,
      // A driver with no preference may say zero.
      preferredWorkGroupSizeMultiple:
        queryInteger(ask(CL.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE), 8) || 1,
      compileWorkGroupSize,
      localMemSize: queryInteger(ask(CL.KERNEL_LOCAL_MEM_SIZE), 8),
      privateMemSize: queryInteger(ask(CL.KERNEL_PRIVATE_MEM_SIZE), 8),
      subGroups: subGroupsOf(
        owner,
        kernel,
        device,
        local ?? compileWorkGroupSize ?? [workGroupSize],
      ),
    };
  } finally {
    release();
  }
}
