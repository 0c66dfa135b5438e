/** Loads one library, and starts its platforms and devices. What fails is left out, with its fault. */
import {
  bindAhead,
  CL,
  OpenCLError,
  openLibrary,
  withThreadStacks,
  type cl_device_id,
  type cl_platform_id,
  type FunctionTable,
  type Library,
} from '../ffi/internal.js';
import type { Candidate } from './candidates.js';
import { DriverError, fixForNoDevice, reinstall, type Fault } from './fault.js';
import { readDeviceInfo, readPlatformInfo, type DeviceInfo, type PlatformInfo } from './info.js';
import { setIntelTarget } from './intel-target.js';
import { fileNameOf } from './known.js';
import { avoidUnsoundOptimizations } from './pocl-optimizations.js';
import { useParameters } from './parameters.js';
import { checkDevice, checkHandle } from './plausibility.js';
import { enterLoader, enterVendor, listOrNone, type Entrance, type Loader } from './routes.js';
import { reasonOf } from './vendors.js';

export interface DriverPlatform {
  readonly handle: cl_platform_id;
  readonly cl: FunctionTable;
  readonly loader: Loader;
  readonly info: PlatformInfo;
  readonly devices: readonly DriverDevice[];
}

export interface DriverDevice {
  readonly handle: cl_device_id;
  readonly info: DeviceInfo;
}

export interface Started {
  readonly platforms: readonly DriverPlatform[];
  readonly faults: readonly Fault[];
}

/**
 * A CPU driver starts its threads as it is discovered, and keeps the private arrays of a whole
 * work-group on their stacks. With the usual 8 MiB, PoCL crashes on 2 KiB for each work-item.
 */
const driverStackSize = 64 * 1024 * 1024;

const routes = { system: enterLoader, direct: enterVendor } as const;

/** By its path, and failing that by its name. It is the first failure that tells the cause. */
async function load(candidate: Candidate): Promise<Library> {
  const { library } = candidate;
  try {
    return await openLibrary(library);
  } catch (error) {
    const name = fileNameOf(library);
    const byName = name !== library && (await openLibrary(name).catch(() => undefined));
    if (byName) return byName;
    const { explainLoadFailure } = await import('./load-failure.js');
    throw await explainLoadFailure(candidate, reasonOf(error));
  }
}

async function listDevices(cl: FunctionTable, platform: cl_platform_id): Promise<cl_device_id[]> {
  const list = (type: number): Promise<cl_device_id[]> =>
    listOrNone(cl.offThread.clGetDeviceIDs.bind(null, platform, type));
  const ordinary = await list(CL.DEVICE_TYPE_ALL);
  // "All" leaves out custom devices, a type that drivers before OpenCL 1.2 refuse.
  // Asking for it along with the others spares a debugging driver's complaint that there is none.
  const { DEVICE_TYPE_CPU, DEVICE_TYPE_GPU, DEVICE_TYPE_ACCELERATOR, DEVICE_TYPE_CUSTOM } = CL;
  const custom = await list(
    DEVICE_TYPE_CPU | DEVICE_TYPE_GPU | DEVICE_TYPE_ACCELERATOR | DEVICE_TYPE_CUSTOM,
  ).catch(() => []);
  return [...new Set([...ordinary, ...custom])];
}

/**
 * Where a variable names an offline board, Intel's runtime lists one of its own, last, and aborts when
 * that is asked for its name. clhost has offline boards itself.
 */
function withoutOfflineBoard(devices: cl_device_id[], { name }: PlatformInfo): cl_device_id[] {
  const { CL_CONTEXT_OFFLINE_DEVICE_INTELFPGA: board, CL_CONTEXT_OFFLINE_DEVICE_ALTERA: old } =
    process.env;
  const listsOne = name.startsWith('Intel(R) FPGA SDK') && /^\+?[^+]/.test(board ?? old ?? '');
  return listsOne ? devices.slice(0, -1) : devices;
}

/** To answer a query, a board's driver has to open the board. */
function explained(error: unknown): unknown {
  if (!(error instanceof OpenCLError) || error.status !== CL.DEVICE_NOT_AVAILABLE) return error;
  return new DriverError(
    'It has a device that it cannot open.',
    'If another process is using the device, end that. Otherwise check your permission to open it.',
  );
}

async function describe(
  { handle, connect }: Entrance,
  loader: Loader,
  skip: (error: unknown) => void,
): Promise<DriverPlatform> {
  const cl = connect();
  await bindAhead(cl);
  const listed = await listDevices(cl, handle);
  const info = readPlatformInfo(cl, handle);
  const devices = withoutOfflineBoard(listed, info).flatMap((device) => {
    try {
      checkHandle(device);
      const info = readDeviceInfo(cl, device);
      checkDevice(info);
      return { handle: device, info };
    } catch (error) {
      skip(explained(error));
      return [];
    }
  });
  for (const device of devices) setIntelTarget(info.name, device.info.driverVersion);
  avoidUnsoundOptimizations(info.name);
  return { handle, cl, loader, info, devices };
}

/** One library is one platform handle, whichever name or route led to it: `known` ones are passed over. */
export function startDriver(
  candidate: Candidate,
  known: readonly DriverPlatform[] = [],
): Promise<Started> {
  const { name, source, library, loader, parameters } = candidate;
  const platforms: DriverPlatform[] = [];
  const faults: Fault[] = [];
  const skip = (error: unknown): void => {
    const { message: reason, fix = reinstall(name) } =
      error instanceof DriverError
        ? error
        : new DriverError(`It failed to start: ${reasonOf(error)}`);
    // clhost can do without the loader, and a driver's own fault shows on the direct route.
    faults.push({ source, library, reason, fix: loader === 'system' ? undefined : fix });
  };
  const start = async (): Promise<void> => {
    const entrances = await routes[loader](library, await load(candidate));
    if (entrances.length === 0)
      throw new DriverError('It reports no platform.', fixForNoDevice(name));
    for (const entrance of entrances) {
      if ([...known, ...platforms].some(({ handle }) => handle === entrance.handle)) continue;
      await describe(entrance, loader, skip).then((platform) => platforms.push(platform), skip);
    }
  };
  useParameters(parameters);
  return withThreadStacks(driverStackSize, async () => {
    await start().catch(skip);
    return { platforms, faults };
  });
}
