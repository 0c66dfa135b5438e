import { debuglog } from 'node:util';
import {
  CL,
  withProcessLock,
  withThreadStacks,
  type cl_device_id,
  type cl_platform_id,
  type FunctionTable,
} from '../ffi/internal.js';
import { readDeviceInfo, readPlatformInfo, type DeviceInfo, type PlatformInfo } from './info.js';
import { enterLoader, enterVendor, listOrNone, systemLoader, type Entrance } from './routes.js';
import { findVendors, reasonOf, type Skipped, type Vendor } from './vendors.js';

/** Through the system's `libOpenCL`, or straight to each vendor's library. */
export type Loader = 'system' | 'direct';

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

export interface Discovery {
  readonly platforms: readonly DriverPlatform[];
  readonly skipped: readonly Skipped[];
}

/**
 * A CPU driver starts its threads as it is discovered, and keeps the private arrays of a whole
 * work-group on their stacks. With the usual 8 MiB, PoCL crashes on 2 KiB for each work-item.
 */
const driverStackSize = 64 * 1024 * 1024;

const debug = debuglog('clhost');

async function describe({ handle, connect }: Entrance, loader: Loader): Promise<DriverPlatform> {
  const cl = connect();
  const list = (type: number): Promise<cl_device_id[]> =>
    listOrNone(cl.offThread.clGetDeviceIDs.bind(null, handle, type));
  const ordinary = await list(CL.DEVICE_TYPE_ALL);
  // "All" leaves out custom devices, a type that drivers before OpenCL 1.2 refuse.
  // Asking for it along with the others spares a debugging driver's complaint that there is none.
  const { DEVICE_TYPE_CPU, DEVICE_TYPE_GPU, DEVICE_TYPE_ACCELERATOR, DEVICE_TYPE_CUSTOM } = CL;
  const custom = await list(
    DEVICE_TYPE_CPU | DEVICE_TYPE_GPU | DEVICE_TYPE_ACCELERATOR | DEVICE_TYPE_CUSTOM,
  ).catch(() => []);
  const devices = [...new Set([...ordinary, ...custom])].map((device) => ({
    handle: device,
    info: readDeviceInfo(cl, device),
  }));
  return { handle, cl, loader, info: readPlatformInfo(cl, handle), devices };
}

const routes = {
  system: {
    enter: enterLoader,
    find: (): Vendor[] => [{ source: 'the system loader', library: systemLoader }],
  },
  direct: { enter: enterVendor, find: findVendors },
} as const;

/** One library is one platform handle, whichever name or route led to it. */
async function scan(loader: Loader, earlier: Discovery): Promise<Discovery> {
  const platforms = [...earlier.platforms];
  const skipped = [...earlier.skipped];
  for (const entry of await routes[loader].find()) {
    const skip = (error: unknown): void => {
      skipped.push({ ...entry, reason: reasonOf(error) });
      debug('skipped %s: %s', entry.library ?? entry.source, reasonOf(error));
    };
    if ('reason' in entry) {
      skip(entry.reason);
      continue;
    }
    const entrances = await routes[loader].enter(entry.library).catch(skip);
    if (entrances?.length === 0) skip('It reports no platform.');
    for (const entrance of entrances ?? []) {
      if (platforms.some(({ handle }) => handle === entrance.handle)) continue;
      await describe(entrance, loader).then((platform) => platforms.push(platform), skip);
    }
  }
  return { platforms, skipped };
}

const discoveries = new Map<Loader | undefined, Promise<Discovery>>();
let latest: Promise<unknown> = Promise.resolve();

/**
 * Finds the installed platforms, once for each route. With no `loader` it takes both routes, and a
 * platform that both find is reached through the system's loader.
 */
export function discover(loader?: Loader): Promise<Discovery> {
  let discovery = discoveries.get(loader);
  if (!discovery) {
    const earlier = loader ? { platforms: [], skipped: [] } : discover('system');
    // One scan at a time, across threads too: a driver that is still starting tells a second caller
    // that it has no device, or gives out one that is half made.
    latest = discovery = latest.then(async () => {
      const found = await earlier;
      return withProcessLock(() =>
        withThreadStacks(driverStackSize, () => scan(loader ?? 'direct', found)),
      );
    });
    discoveries.set(loader, discovery);
  }
  return discovery;
}
