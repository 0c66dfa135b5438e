/** Asks a driver about the kernels of a built program. */
import { CL, OpenCLError, queryInteger, queryText } from '../../../ffi/internal.js';
import type { cl_kernel, FunctionTable, Query } from '../../../ffi/internal.js';
import { isPlaceholderType } from '../../base/quirks.js';
import { factsOf, factsOfPipe, normalTypeName } from '../../language/signature.js';
import type { AddressSpace, ImageAccess, Parameter } from '../../language/signature.js';

const addressSpaces: Readonly<Record<number, AddressSpace>> = {
  [CL.KERNEL_ARG_ADDRESS_GLOBAL]: 'global',
  [CL.KERNEL_ARG_ADDRESS_CONSTANT]: 'constant',
  [CL.KERNEL_ARG_ADDRESS_LOCAL]: 'local',
};

const accesses: Readonly<Record<number, ImageAccess>> = {
  [CL.KERNEL_ARG_ACCESS_READ_ONLY]: 'read_only',
  [CL.KERNEL_ARG_ACCESS_WRITE_ONLY]: 'write_only',
  [CL.KERNEL_ARG_ACCESS_READ_WRITE]: 'read_write',
};

export function kernelName(cl: FunctionTable, kernel: cl_kernel): string {
  return queryText(cl.clGetKernelInfo.bind(null, kernel, CL.KERNEL_FUNCTION_NAME));
}

/** Only a driver with Intel's host pipes answers. */
function hostAccess(ask: (name: number) => Query): Pick<Parameter, 'hostAccessible'> {
  try {
    return { hostAccessible: queryInteger(ask(CL.KERNEL_ARG_HOST_ACCESSIBLE_PIPE_INTEL), 4) !== 0 };
  } catch (error) {
    if (error instanceof OpenCLError) return {};
    throw error;
  }
}

function declaredParameter(
  cl: FunctionTable,
  kernel: cl_kernel,
  index: number,
): Parameter | undefined {
  const ask = (name: number): Query => cl.clGetKernelArgInfo.bind(null, kernel, index, name);
  const typeName = normalTypeName(queryText(ask(CL.KERNEL_ARG_TYPE_NAME)));
  if (!typeName) return undefined;
  const name = queryText(ask(CL.KERNEL_ARG_NAME));
  const qualifiers = queryInteger(ask(CL.KERNEL_ARG_TYPE_QUALIFIER), 8);
  const access = accesses[queryInteger(ask(CL.KERNEL_ARG_ACCESS_QUALIFIER), 4)];
  const addressSpace =
    addressSpaces[queryInteger(ask(CL.KERNEL_ARG_ADDRESS_QUALIFIER), 4)] ?? 'private';
  if (isPlaceholderType(typeName)) {
    const isValue = addressSpace === 'private' || !typeName.includes('ptr');
    return {
      name: '',
      addressSpace: isValue ? 'private' : addressSpace,
      typeName: '',
      readOnly: false,
    };
  }
  // Only images and pipes have an access qualifier, whatever a typedef calls them.
  if (access) {
    const handle = { name, addressSpace: 'private', typeName, readOnly: false, access } as const;
    if (!(qualifiers & CL.KERNEL_ARG_TYPE_PIPE)) return { ...handle, resolvedType: 'image' };
    const carried = typeName.replace(/^pipe /, '');
    return { ...handle, typeName: carried, ...factsOfPipe(factsOf(carried)), ...hostAccess(ask) };
  }
  const readOnly = addressSpace === 'constant' || (qualifiers & CL.KERNEL_ARG_TYPE_CONST) !== 0;
  return { name, addressSpace, typeName, readOnly, ...factsOf(typeName) };
}

/**
 * Without argument information, `clSetKernelArg` still tells pointers from values: only a pointer
 * may be given no value, and a local one must be. So bytes are never taken for a handle.
 */
function observedParameter(cl: FunctionTable, kernel: cl_kernel, index: number): Parameter {
  const accepts = (value: Uint8Array | null): boolean => {
    try {
      cl.clSetKernelArg(kernel, index, 8, value);
      return true;
    } catch {
      return false;
    }
  };
  const addressSpace = !accepts(null) ? 'private' : accepts(new Uint8Array(8)) ? 'global' : 'local';
  return { name: '', addressSpace, typeName: '', readOnly: false };
}

export function kernelParameters(cl: FunctionTable, kernel: cl_kernel): Parameter[] {
  const length = queryInteger(cl.clGetKernelInfo.bind(null, kernel, CL.KERNEL_NUM_ARGS), 4);
  return Array.from({ length }, (_, index) => {
    try {
      const parameter = declaredParameter(cl, kernel, index);
      if (parameter) return parameter;
    } catch (error) {
      if (!(error instanceof OpenCLError)) throw error;
    }
    return observedParameter(cl, kernel, index);
  });
}
