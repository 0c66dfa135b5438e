/** The two ways from a library to its platforms. Both end in the same kind of function table. */
import {
  CL,
  coreVersionOf,
  createFunctionTable,
  dispatchSlots,
  icd2Tag,
  keepingVariable,
  listHandles,
  OpenCLError,
  queryText,
  readPointer,
  type cl_platform_id,
  type FunctionName,
  type FunctionTable,
  type Library,
  type Query,
} from '../ffi/internal.js';
import { DriverError } from './fault.js';
import { bounded, checkCount } from './plausibility.js';

/** Through the system's `libOpenCL`, or straight to each vendor's library. */
export type Loader = 'system' | 'direct';

export interface Entrance {
  readonly handle: cl_platform_id;
  /** Throws if the platform does not answer. */
  readonly connect: () => FunctionTable;
}

type Resolver = FunctionTable['addressOf'];

const framework = '/System/Library/Frameworks/OpenCL.framework/OpenCL';

export const systemLoader =
  process.platform === 'win32'
    ? 'OpenCL.dll'
    : process.platform === 'darwin'
      ? framework
      : 'libOpenCL.so.1';

/** Takes "there is none" for an answer. */
export async function listOrNone<Item extends bigint>(list: Query<Promise<void>>): Promise<Item[]> {
  try {
    return await listHandles<Item>(async (room, handles, count) => {
      await list(room, handles, count);
      checkCount(count);
    });
  } catch (error) {
    const none: number[] = [CL.PLATFORM_NOT_FOUND_KHR, CL.DEVICE_NOT_FOUND];
    if (error instanceof OpenCLError && none.includes(error.status)) return [];
    throw error;
  }
}

function dispatchSlot(platform: cl_platform_id, name: FunctionName): bigint | null {
  const table = readPointer(platform);
  return (table && readPointer(table, dispatchSlots.indexOf(name))) || null;
}

function isIcd2(platform: cl_platform_id): boolean {
  return dispatchSlot(platform, 'clGetPlatformIDs') === icd2Tag;
}

/** A dispatch table ends with the version that its driver was written for, so look no further. */
function platformTable(platform: cl_platform_id, library: string, core: Resolver): FunctionTable {
  const { clGetPlatformInfo } = createFunctionTable(library, core);
  const text = (name: number): string =>
    queryText(bounded(clGetPlatformInfo.bind(null, platform, name)));
  const reported = Number(/^OpenCL (\d+\.\d+)/.exec(text(CL.PLATFORM_VERSION))?.[1] ?? 1);
  // Intel's FPGA platforms have the functions of OpenCL 1.2 and `clCreatePipe`, whatever they report.
  const isIntelFpga = text(CL.PLATFORM_NAME).startsWith('Intel(R) FPGA');
  const version = Math.max(reported, isIntelFpga ? 1.2 : 1);
  const table = createFunctionTable(text(CL.PLATFORM_NAME), (name) => {
    const since = coreVersionOf(name);
    if (name === 'clCreatePipe' && isIntelFpga) return core(name);
    if (since) return since <= version ? core(name) : null;
    return table.addressOf('clGetExtensionFunctionAddressForPlatform')
      ? table.clGetExtensionFunctionAddressForPlatform(platform, name)
      : table.addressOf('clGetExtensionFunctionAddress') &&
          table.clGetExtensionFunctionAddress(name);
  });
  return table;
}

export async function enterLoader(library: string, { symbol }: Library): Promise<Entrance[]> {
  const { offThread } = createFunctionTable(library, symbol);
  // The loader that comes with CUDA splits this list in place, which leaves only its first entry
  // for the direct route and for child processes.
  const platforms = await keepingVariable('OCL_ICD_FILENAMES', () =>
    listOrNone<cl_platform_id>(offThread.clGetPlatformIDs),
  );
  return platforms.map((handle) => {
    // A loader exports every function and jumps through the driver's slot, be it null or not.
    // Apple's framework is no loader. A loader that knows version 2 fills the gaps of such a driver,
    // in a table of its own that the handle's second word points to.
    const trusted = library === framework || (isIcd2(handle) && readPointer(handle, 1) !== 0n);
    const core: Resolver = (name) =>
      trusted || name === 'clGetPlatformIDs' || dispatchSlot(handle, name) ? symbol(name) : null;
    return { handle, connect: () => platformTable(handle, library, core) };
  });
}

export async function enterVendor(library: string, { symbol }: Library): Promise<Entrance[]> {
  const exported = createFunctionTable(library, symbol);
  const lookUp = exported.addressOf('clGetExtensionFunctionAddress')
    ? exported.clGetExtensionFunctionAddress
    : () => null;
  const vendor = createFunctionTable(library, lookUp);
  if (!vendor.addressOf('clIcdGetPlatformIDsKHR')) {
    throw new DriverError(
      'It is not an OpenCL driver: it offers no clIcdGetPlatformIDsKHR.',
      "Name the vendor's own library there, not a loader or a part of the driver.",
    );
  }
  const platforms = await listOrNone<cl_platform_id>(vendor.offThread.clIcdGetPlatformIDsKHR);
  return platforms.filter(Boolean).map((handle) => {
    const core: Resolver = (name) => {
      if (name === 'clGetPlatformIDs') return vendor.addressOf('clIcdGetPlatformIDsKHR');
      // The dispatch data of version 2 is for a loader to find its tables by. We have no use for it.
      if (isIcd2(handle)) return vendor.clIcdGetFunctionAddressForPlatformKHR(handle, name);
      return dispatchSlot(handle, name);
    };
    return { handle, connect: () => platformTable(handle, library, core) };
  });
}
