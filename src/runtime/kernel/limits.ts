import { CL, queryIntegers, type cl_kernel, type FunctionTable } from '../../../ffi/internal.js';
import type { GroupLimits } from '../../format/intel/index.js';
import { backingOf, type Device } from '../device/device.js';

/** What a driver says of a kernel's work-groups. */
export function limitsOf(cl: FunctionTable, device: Device, kernel: cl_kernel): GroupLimits {
  const { handle } = backingOf(device);
  const ask = (query: number): number[] =>
    queryIntegers(cl.clGetKernelWorkGroupInfo.bind(null, kernel, handle, query), 8);
  const required = ask(CL.KERNEL_COMPILE_WORK_GROUP_SIZE);
  return {
    requiredLocal: required[0] ? required : undefined,
    largestGroup: ask(CL.KERNEL_WORK_GROUP_SIZE)[0] || 1,
    localBytes: ask(CL.KERNEL_LOCAL_MEM_SIZE)[0] ?? 0,
  };
}
