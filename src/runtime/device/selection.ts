/** Listing devices, and choosing among them. */
import { OpenCLError } from '../../../ffi/index.js';
import {
  driverSettings,
  scan,
  type DeviceType,
  type DriverPlatform,
  type Fault,
  type Loader,
  type PlatformInfo,
} from '../../../icd/internal.js';
import { describe, withCode } from '../../base/input.js';
import { entryOf } from '../../base/maps.js';
import { invalidValue, type VirtualBoardOptions } from '../../settings/index.js';
import { isTooOld, isUsable, wrapPlatform, type Device, type Platform } from './device.js';
import { serverPlatforms } from './servers.js';

/** `'all'` leaves out custom devices; `'default'` is the first available device. */
export type DeviceFilter = DeviceType | 'default' | 'all';

export interface DeviceOptions extends VirtualBoardOptions {
  readonly type?: DeviceFilter;
  /** Use one route only. By default both are searched, and a device appears once. */
  readonly loader?: Loader;
  /**
   * `pocld` servers, as `'ssh://host'`, `'host'` or `'host:port'`, whose devices come ahead of this
   * machine's. Variable: `CLHOST_SERVERS`.
   */
  readonly servers?: readonly string[];
}

export interface DeviceListOptions extends DeviceOptions {
  /** Also gives devices that are not available, which may still serve to compile for. */
  readonly includeUnavailable?: boolean;
}

/** A driver that gave no platform, or a part of one that could not be used. */
export interface SkippedDriver {
  /** The variable, file or registry key that names it. */
  readonly source: string;
  readonly library?: string;
  readonly reason: string;
}

export interface Inventory {
  readonly platforms: readonly Platform[];
  /** Unavailable ones too. */
  readonly devices: readonly Device[];
  readonly faults: readonly Fault[];
}

const bestFirst: readonly DeviceType[] = ['gpu', 'accelerator', 'cpu', 'custom'];
const filters: readonly unknown[] = [...bestFirst, 'default', 'all'];
const wrapped = new WeakMap<DriverPlatform, [Platform, Device[]]>();

/** What the ids of each platform's devices start with. */
export function platformIds(platforms: readonly { readonly info: PlatformInfo }[]): string[] {
  const names = platforms.map(({ info }) =>
    (info.icdSuffixKhr || info.name).toLowerCase().replace(/\W+/g, '-'),
  );
  return names.map((name, index) => {
    const namesakes = names.slice(0, index).filter((other) => other === name).length;
    return namesakes ? `${name}-${namesakes + 1}` : name;
  });
}

/** A simulator that was asked for comes first, and a board that is not there last. */
function rank({ simulated, offline, type }: Device): number {
  return simulated ? -1 : offline ? bestFirst.length : bestFirst.indexOf(type);
}

/** The devices of the drivers and the servers. */
export async function findDevices(options: {
  readonly loader?: unknown;
  readonly servers?: unknown;
}): Promise<Inventory> {
  const { loader, servers } = options;
  if (loader !== undefined && loader !== 'system' && loader !== 'direct') {
    throw invalidValue('loader', "'system' or 'direct'", loader);
  }
  const [remote, { platforms: local, faults }] = await Promise.all([
    serverPlatforms(servers),
    scan(loader),
  ]);
  const platforms = [...remote, ...local];
  const ids = platformIds(platforms);
  const entries = platforms.map((driver, index) =>
    entryOf(wrapped, driver, () =>
      wrapPlatform(driver, ids[index] as string, index >= remote.length),
    ),
  );
  return {
    platforms: entries.map(([platform]) => platform),
    devices: entries.flatMap(([, devices]) => devices),
    faults,
  };
}

export function ofType(devices: readonly Device[], type: unknown = 'all'): Device[] {
  if (!filters.includes(type)) {
    const message = `type must be one of ${filters.join(', ')}, but got ${describe(type)}`;
    throw withCode(new TypeError(`${message}.`), 'CL_INVALID_DEVICE_TYPE');
  }
  if (type !== 'all' && type !== 'default') return devices.filter((device) => device.type === type);
  const ordinary = devices.filter((device) => device.type !== 'custom');
  const first = ordinary.find(isUsable);
  return type === 'default' && first ? [first] : ordinary;
}

function list(devices: readonly Device[]): string {
  return devices.map(({ id, name, type }) => `${id} (${type}, ${name})`).join('; ');
}

/** What to do where there is no device at all. A driver may be installed, and only left out. */
export function adviceForNoDevice(): string {
  if (driverSettings().drivers)
    return "Repair the selected drivers, or select others with CLHOST_DRIVERS or the option 'drivers'";
  const install =
    "Install your GPU's driver, or PoCL for the CPU (npx clhost install-driver, or on Debian: apt install pocl-opencl-icd)";
  return process.env.OCL_ICD_VENDORS
    ? `${install}. If you have one, unset OCL_ICD_VENDORS, which hides it`
    : install;
}

/** The short form of `clhost doctor`. */
function notFound(wanted: string, { platforms, devices, faults }: Inventory): OpenCLError {
  const selected = driverSettings().drivers;
  const empty = platforms.filter((platform) => !devices.some((one) => one.platform === platform));
  const lines = [
    devices.length ? `Choose from: ${list(devices)}` : adviceForNoDevice(),
    ...(selected ? [`Only these drivers are selected: ${selected.join(', ') || 'none'}.`] : []),
    ...faults.flatMap(({ source, library, reason, fix }) => [
      `Skipped ${library ?? source}: ${reason}`,
      ...(fix ? [`  ${fix}`] : []),
    ]),
    ...empty.map(({ name }) => `${name} has no device.`),
    'For the whole story, run: npx clhost doctor',
  ];
  const message = `Found no OpenCL device${wanted}. ${lines.join('\n  ')}`;
  return new OpenCLError('CL_DEVICE_NOT_FOUND', message);
}

export function assertModern(devices: readonly Device[]): void {
  const old = devices.find(isTooOld);
  if (!old) return;
  const message = `clhost needs OpenCL 1.2 or later, but ${old.name} has ${old.info.version}, on a platform of ${old.platform.info.version}. Install a newer driver, or PoCL for the CPU`;
  throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
}

/** The available ones among `matches`, best first; failing that, the others if they will do. */
function usable(
  matches: readonly Device[],
  wanted: string,
  all: Inventory,
  includeUnavailable = false,
): [Device, ...Device[]] {
  const available = matches.filter(isUsable);
  const [best, ...rest] = (includeUnavailable && !available.length ? matches : available).toSorted(
    (a, b) => rank(a) - rank(b),
  );
  if (best) return [best, ...rest];
  if (matches.length === 0) throw notFound(wanted, all);
  assertModern(matches.filter(({ info }) => info.available));
  const message = `No OpenCL device${wanted} is available now. Unavailable: ${list(matches)}`;
  throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
}

/** The devices that a query in lower case names: by type, by id, or else by part of a name. */
function named(text: string, devices: readonly Device[]): Device[] {
  if (filters.includes(text)) return ofType(devices, text);
  const tests: ((device: Device) => boolean)[] = [
    ({ id }) => id === text,
    ({ name }) => name.toLowerCase().includes(text),
    ({ id, platform }) => id.startsWith(`${text}:`) || platform.name.toLowerCase().includes(text),
  ];
  return tests.map((test) => devices.filter(test)).find(({ length }) => length > 0) ?? [];
}

/** The one device that `query` names, or with no query the best. */
export function pick(query: string | undefined, all: Inventory, everything?: boolean): Device {
  if (query === undefined) return usable(ofType(all.devices), '', all, everything)[0];
  if (typeof query !== 'string') throw invalidValue('The device query', 'a string', query);
  const matches = named(query.trim().toLowerCase(), all.devices);
  const candidates = usable(matches, ` for '${query}'`, all, everything);
  if (candidates.length === 1) return candidates[0];
  const message = `'${query}' fits several devices. Give the id of one: ${list(candidates)}`;
  throw new OpenCLError('CL_INVALID_VALUE', message);
}

/** Every available device of the type, on the platform that has the best of them. */
export function bestOfType(
  type: unknown,
  all: Inventory,
  locked: readonly Device[],
): [Device, ...Device[]] {
  const [matches, wanted] = [ofType(all.devices, type), ` of type ${describe(type)}`];
  const free = matches.filter((device) => !locked.includes(device));
  if (free.length === 0 && matches.length > 0) {
    const message = `Every device${wanted} is locked by a context in another compile mode: ${list(matches)}. Close that first`;
    throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
  }
  const [best, ...rest] = usable(free, wanted, all);
  return [best, ...rest.filter(({ platform }) => platform === best.platform)];
}
