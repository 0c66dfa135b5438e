/** Listing devices, and choosing among them. */
import { OpenCLError } from '../../ffi/index.js';
import { discover, type DeviceType, type DriverPlatform, type Loader } from '../../icd/index.js';
import { checkOptions, describe } from '../input.js';
import { invalidValue, preferredDevice } from '../settings.js';
import { wrapPlatform, type Device, type Platform } from './device.js';

/** `'all'` leaves out custom devices; `'default'` is the first available device. */
export type DeviceFilter = DeviceType | 'default' | 'all';

export interface DeviceOptions {
  readonly type?: DeviceFilter;
  /** Use one route only. By default both are searched, and a device appears once. */
  readonly loader?: Loader;
}

/** A driver that gave no platform. */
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
  readonly skipped: readonly SkippedDriver[];
}

const bestFirst: readonly DeviceType[] = ['gpu', 'accelerator', 'cpu', 'custom'];
const filters: readonly unknown[] = [...bestFirst, 'default', 'all'];
const wrapped = new WeakMap<DriverPlatform, [Platform, Device[]]>();

async function takeInventory(loader: unknown): Promise<Inventory> {
  if (loader !== undefined && loader !== 'system' && loader !== 'direct') {
    throw invalidValue('loader', "'system' or 'direct'", loader);
  }
  const { platforms, skipped } = await discover(loader);
  const names = platforms.map(({ info }) =>
    (info.icdSuffixKhr || info.name).toLowerCase().replace(/\W+/g, '-'),
  );
  const entries = platforms.map((driver, index) => {
    const namesakes = names.slice(0, index).filter((name) => name === names[index]).length;
    const id = `${names[index] ?? ''}${namesakes ? `-${namesakes + 1}` : ''}`;
    const entry = wrapped.get(driver) ?? wrapPlatform(driver, id);
    wrapped.set(driver, entry);
    return entry;
  });
  return {
    platforms: entries.map(([platform]) => platform),
    devices: entries.flatMap(([, devices]) => devices),
    skipped,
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

/** The available ones among `matches`, best first. There is at least one. */
function usable(matches: readonly Device[], wanted: string, all: Inventory): [Device, ...Device[]] {
  const [best, ...rest] = matches
    .filter(isAvailable)
    .sort((a, b) => bestFirst.indexOf(a.type) - bestFirst.indexOf(b.type));
  if (best) return [best, ...rest];
  if (matches.length > 0) {
    const message = `No OpenCL device${wanted} is available now. Unavailable: ${list(matches)}`;
    throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
  }
  const advice = all.devices.length
    ? `Choose from: ${list(all.devices)}`
    : "Install your GPU's driver, or PoCL for the CPU (on Debian: apt install pocl-opencl-icd)";
  const skipped = all.skipped.map(({ source, library, reason }) => {
    return `\n  Skipped ${library ?? source}: ${reason}`;
  });
  const message = `Found no OpenCL device${wanted}. ${advice}${skipped.join('')}`;
  throw new OpenCLError('CL_DEVICE_NOT_FOUND', message);
}

/** The installed platforms; with a `type`, those that have such a device. */
export async function getPlatforms(options?: DeviceOptions): Promise<Platform[]> {
  const { type, loader } = checkOptions(options, ['type', 'loader'], 'getPlatforms');
  const { platforms, devices } = await takeInventory(loader);
  if (type === undefined) return [...platforms];
  const matches = ofType(devices, type).filter(isAvailable);
  return platforms.filter((platform) => matches.some((device) => device.platform === platform));
}

/** The available devices. With no driver installed, that is `[]`. */
export async function getDevices(options?: DeviceOptions): Promise<Device[]> {
  const { type, loader } = checkOptions(options, ['type', 'loader'], 'getDevices');
  return ofType((await takeInventory(loader)).devices, type).filter(isAvailable);
}

/** The drivers that were registered but could not be used, each with the reason. */
export async function getSkippedDrivers(
  options?: Pick<DeviceOptions, 'loader'>,
): Promise<SkippedDriver[]> {
  const { loader } = checkOptions(options, ['loader'], 'getSkippedDrivers');
  return [...(await takeInventory(loader)).skipped];
}

/**
 * The one device that `query` names: by id, by type, or by part of its name in any letter case.
 * With no query, the one that `CLHOST_DEVICE` names, or else a GPU, an accelerator or a CPU.
 */
export async function getDevice(
  query: string | undefined = preferredDevice(),
  options?: Pick<DeviceOptions, 'loader'>,
): Promise<Device> {
  const all = await takeInventory(checkOptions(options, ['loader'], 'getDevice').loader);
  if (query === undefined) return usable(ofType(all.devices), '', all)[0];
  if (typeof query !== 'string') throw invalidValue('The device query', 'a string', query);
  const text = query.trim().toLowerCase();
  const exact = filters.includes(text)
    ? ofType(all.devices, text)
    : all.devices.find(({ id }) => id === text);
  const matches = exact ?? all.devices.filter(({ name }) => name.toLowerCase().includes(text));
  const candidates = usable([matches].flat(), ` for '${query}'`, all);
  if (candidates.length === 1) return candidates[0];
  const message = `'${query}' fits several devices. Give the id of one: ${list(candidates)}`;
  throw new OpenCLError('CL_INVALID_VALUE', message);
}

/** Every available device of the type, on the platform that has the best of them. */
export async function devicesByType(
  type: unknown,
  loader: unknown,
): Promise<[Device, ...Device[]]> {
  const all = await takeInventory(loader);
  const [best, ...rest] = usable(ofType(all.devices, type), ` of type ${describe(type)}`, all);
  return [best, ...rest.filter(({ platform }) => platform === best.platform)];
}
