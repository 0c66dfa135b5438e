import type { cl_device_id } from '../../ffi/index.js';
import type {
  DeviceInfo,
  DeviceType,
  DriverDevice,
  DriverPlatform,
  Loader,
  PlatformInfo,
} from '../../icd/index.js';
import { driverBoard, type Board } from '../board/board.js';
import { description } from '../input.js';
import { showAs } from '../lifetime/internal.js';
import { driverVersionOverride } from '../settings.js';

export interface Platform {
  readonly name: string;
  readonly info: PlatformInfo;
  /** The route by which it was found. */
  readonly loader: Loader;
  /** Its available devices. */
  readonly devices: readonly Device[];
}

export interface Device {
  /** Such as `pocl:0`: the same in every run on one machine, and valid in `CLHOST_DEVICE`. */
  readonly id: string;
  readonly name: string;
  readonly type: DeviceType;
  readonly platform: Platform;
  readonly info: DeviceInfo;
}

/** What stands behind a device. */
export interface Backing {
  readonly driver: DriverPlatform;
  readonly handle: cl_device_id;
  readonly board: Board;
  /** For a board that has no driver of its own: the device that runs its kernels. */
  readonly host?: Device;
}

/** What a binary is good for. */
export interface Target {
  readonly platform: string;
  readonly device: string;
  readonly driver: string;
}

export function targetOf({ platform, name, info }: Device): Target {
  return {
    platform: platform.name,
    device: name,
    driver: driverVersionOverride() ?? info.driverVersion,
  };
}

export function describeTarget(device: Device): string {
  return Object.values(targetOf(device)).join(' | ');
}

const backings = new WeakMap<object, Backing>();

export function isDevice(value: unknown): value is Device {
  return backings.has(value as object);
}

export function backingOf(device: Device): Backing {
  return backings.get(device) as Backing;
}

/** Returns the platform and all of its devices, the unavailable ones too. */
export function wrapPlatform(driver: DriverPlatform, id: string): [Platform, Device[]] {
  const available: Device[] = [];
  const { info, loader } = driver;
  const platform = Object.freeze({ name: info.name, info, loader, devices: available });
  const wrap = ({ handle, info }: DriverDevice, index: number): Device => {
    const device = { id: `${id}:${index}`, name: info.name, type: info.type, platform, info };
    Object.defineProperty(device, description, { value: `the device ${info.name}` });
    // The platform lists its devices, and that circle would stop `JSON.stringify`.
    Object.defineProperty(device, 'platform', { enumerable: false });
    showAs(device, 'Device', ['id', 'name', 'type']);
    backings.set(device, { driver, handle, board: driverBoard(driver.info, info) });
    return Object.freeze(device);
  };
  const devices = driver.devices.map(wrap);
  available.push(...devices.filter(({ info }) => info.available));
  Object.freeze(available);
  return [platform, devices];
}
