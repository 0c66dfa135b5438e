/** Listing devices, and choosing among them. */
import { OpenCLError } from '../../../ffi/index.js';
import {
  driverSettings,
  scan,
  withoutFix,
  type DeviceType,
  type DriverPlatform,
  type Fault,
  type Loader,
  type PlatformInfo,
} from '../../../icd/internal.js';
import { withAbsentBoards } from '../../board/virtual-devices.js';
import { checkBoolean, checkOptions, describe } from '../../base/input.js';
import { entryOf } from '../../base/maps.js';
import {
  virtualBoardNames,
  invalidValue,
  variable,
  type VirtualBoardOptions,
} from '../../settings/settings.js';
import { wrapPlatform, type Device, type Platform } from './device.js';
import { serverPlatforms } from './servers.js';

/** `'all'` leaves out custom devices; `'default'` is the first available device. */
export type DeviceFilter = DeviceType | 'default' | 'all';

export interface DeviceOptions extends VirtualBoardOptions {
  readonly type?: DeviceFilter;
  /** Use one route only. By default both are searched, and a device appears once. */
  readonly loader?: Loader;
  /**
   * `pocld` servers, as `'host'` or `'host:port'`, whose devices come ahead of this machine's.
   * Variable: `CLHOST_SERVERS`.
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

interface Inventory {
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

const listing = ['loader', 'servers', ...virtualBoardNames] as const;
type Listing = Partial<Record<(typeof listing)[number], unknown>>;

function takeInventory(options: Listing): Promise<Inventory> {
  const host = (real: Inventory): Device => pick(variable('CLHOST_DEVICE'), real);
  return withAbsentBoards(options, () => findRealDevices(options), host);
}

/** A simulator that was asked for comes first, and a board that is not there last. */
function rank({ simulated, offline, type }: Device): number {
  return simulated ? -1 : offline ? bestFirst.length : bestFirst.indexOf(type);
}

async function findRealDevices({ loader, servers }: Listing): Promise<Inventory> {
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
    entryOf(wrapped, driver, () => wrapPlatform(driver, ids[index] as string)),
  );
  return {
    platforms: entries.map(([platform]) => platform),
    devices: entries.flatMap(([, devices]) => devices),
    faults,
  };
}

const isAvailable = (device: Device): boolean => device.info.available;

function ofType(devices: readonly Device[], type: unknown = 'all'): Device[] {
  if (!filters.includes(type)) {
    const message = `type must be one of ${filters.join(', ')}, but got ${describe(type)}`;
    throw new OpenCLError('CL_INVALID_DEVICE_TYPE', message);
  }
  if (type !== 'all' && type !== 'default') return devices.filter((device) => device.type === type);
  const ordinary = devices.filter((device) => device.type !== 'custom');
  const first = ordinary.find(isAvailable);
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
    "Install your GPU's driver, or PoCL for the CPU (on Debian: apt install pocl-opencl-icd)";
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

/** The available ones among `matches`, best first; failing that, the others if they will do. */
function usable(
  matches: readonly Device[],
  wanted: string,
  all: Inventory,
  includeUnavailable = false,
): [Device, ...Device[]] {
  const available = matches.filter(isAvailable);
  const [best, ...rest] = (includeUnavailable && !available.length ? matches : available).toSorted(
    (a, b) => rank(a) - rank(b),
  );
  if (best) return [best, ...rest];
  if (matches.length === 0) throw notFound(wanted, all);
  const message = `No OpenCL device${wanted} is available now. Unavailable: ${list(matches)}`;
  throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
}

/** The installed platforms; with a `type`, those that have such a device. */
export async function getPlatforms(options?: DeviceOptions): Promise<Platform[]> {
  const { type, ...rest } = checkOptions(options, ['type', ...listing], 'getPlatforms');
  const { platforms, devices } = await takeInventory(rest);
  if (type === undefined) return [...platforms];
  const matches = ofType(devices, type).filter(isAvailable);
  return platforms.filter((platform) => matches.some((device) => device.platform === platform));
}

/** The available devices. With no driver installed, that is `[]`. */
export async function getDevices(options?: DeviceListOptions): Promise<Device[]> {
  const given = checkOptions(options, ['type', ...listing, 'includeUnavailable'], 'getDevices');
  const everything = checkBoolean(given.includeUnavailable, "getDevices: 'includeUnavailable'");
  const devices = ofType((await takeInventory(given)).devices, given.type);
  return everything ? devices : devices.filter(isAvailable);
}

/** The drivers that were registered but could not be used, each with the reason. */
export async function getSkippedDrivers(
  options?: Pick<DeviceOptions, 'loader'>,
): Promise<SkippedDriver[]> {
  const { loader } = checkOptions(options, ['loader'], 'getSkippedDrivers');
  return (await takeInventory({ loader })).faults.map(withoutFix);
}

/**
 * The one device that `query` names: by id, by type, or by part of its name in any letter case.
 * With no query, the one that `CLHOST_DEVICE` names, or else a GPU, an accelerator or a CPU.
 */
export async function getDevice(
  query: string | undefined = variable('CLHOST_DEVICE'),
  options?: Omit<DeviceListOptions, 'type'>,
): Promise<Device> {
  const given = checkOptions(options, [...listing, 'includeUnavailable'], 'getDevice');
  const everything = checkBoolean(given.includeUnavailable, "getDevice: 'includeUnavailable'");
  return pick(query, await takeInventory(given), everything);
}

function pick(query: string | undefined, all: Inventory, everything?: boolean): Device {
  if (query === undefined) return usable(ofType(all.devices), '', all, everything)[0];
  if (typeof query !== 'string') throw invalidValue('The device query', 'a string', query);
  const text = query.trim().toLowerCase();
  const exact = filters.includes(text)
    ? ofType(all.devices, text)
    : all.devices.find(({ id }) => id === text);
  const matches = exact ?? all.devices.filter(({ name }) => name.toLowerCase().includes(text));
  const candidates = usable([matches].flat(), ` for '${query}'`, all, everything);
  if (candidates.length === 1) return candidates[0];
  const message = `'${query}' fits several devices. Give the id of one: ${list(candidates)}`;
  throw new OpenCLError('CL_INVALID_VALUE', message);
}

/** Every available device of the type, on the platform that has the best of them. */
export async function devicesByType(
  type: unknown,
  options: Listing,
  isLocked: (device: Device) => boolean,
): Promise<[Device, ...Device[]]> {
  const all = await takeInventory(options);
  const [matches, wanted] = [ofType(all.devices, type), ` of type ${describe(type)}`];
  const free = matches.filter((device) => !isLocked(device));
  if (free.length === 0 && matches.length > 0) {
    const message = `Every device${wanted} is locked by a context in another compile mode: ${list(matches)}. Close that first`;
    throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
  }
  const [best, ...rest] = usable(free, wanted, all);
  return [best, ...rest.filter(({ platform }) => platform === best.platform)];
}
