import { oneAtATime, type cl_device_id, type FunctionTable } from '../../../ffi/internal.js';
import type {
  DeviceInfo,
  DeviceType,
  DriverDevice,
  DriverPlatform,
  Loader,
  PlatformInfo,
} from '../../../icd/index.js';
import type { BoardDescription } from '../../format/board-description.js';
import { description } from '../../base/input.js';
import { showAs } from '../../base/internal.js';
import { flushingBlocks, lacksLocks } from '../../base/quirks.js';
import { variable } from '../../settings/index.js';
import { traitsOf, type Traits } from './traits.js';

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
  /**
   * A board as it is with its present image, which `info` follows too. One of Intel's runtime has none
   * until a binary has been loaded.
   */
  readonly board?: BoardDescription;
  /** Whether it is a board that exists in software only. */
  readonly simulated?: boolean;
  /** Whether it is a board that is absent, and only serves to build for. */
  readonly offline?: boolean;
}

/** What stands behind a device. */
export interface Backing {
  readonly driver: DriverPlatform;
  readonly handle: cl_device_id;
  readonly traits: Traits;
  /** For a board that has no driver of its own: the device that runs its kernels. */
  readonly host?: Device;
  /** For a board that one process at a time may open. */
  readonly serial?: string;
}

/** By their handles, the boards of Intel's runtime that have been opened: what they are at present. */
export const presentBoards = new Map<cl_device_id, Pick<Device, 'info' | 'board'>>();

/** What a binary is good for. */
export interface Target {
  readonly platform: string;
  readonly device: string;
  readonly driver: string;
}

export function targetOf(device: Device): Target {
  const { platform, name, info } = device;
  const { host } = backingOf(device);
  return {
    platform: platform.name,
    device: host ? `${name} on ${host.name}` : name,
    driver: variable('CLHOST_DRIVER_VERSION_OVERRIDE') ?? info.driverVersion,
  };
}

export function describeTarget(device: Device): string {
  return Object.values(targetOf(device)).join(' | ');
}

/** What a library or a bundle calls the device: a board's images may outlive its drivers. */
export function binaryTarget(device: Device): string {
  const { keying, board } = backingOf(device).traits;
  return keying === 'verbatim' && board ? board.name : describeTarget(device);
}

/**
 * clhost fills buffers, and asks for kernels' parameters, as only OpenCL 1.2 and later can. Intel's
 * runtime for boards can do both, although it reports 1.0.
 */
export function isTooOld(device: Device): boolean {
  const versions = [device.info.version, device.platform.info.version];
  return !isIntelBoard(device) && versions.some((version) => /^OpenCL 1\.[01]\b/.test(version));
}

export const isUsable = (device: Device): boolean => device.info.available && !isTooOld(device);

const backings = new WeakMap<object, Backing>();

export function isDevice(value: unknown): value is Device {
  return backings.has(value as object);
}

export function backingOf(device: Device): Backing {
  return backings.get(device) as Backing;
}

/** Whether it holds one image at a time, be that seen to by clhost or by its driver. */
export function isBoard(device: Device): boolean {
  return backingOf(device).traits.board !== undefined;
}

/** Whether Intel's runtime drives it. */
export function isIntelBoard(device: Device): boolean {
  return backingOf(device).traits.board?.programmedBy === 'driver';
}

/** Makes `fields` a device, in place. */
export function makeDevice<Fields extends Device>(fields: Fields, backing: Backing): Fields {
  Object.defineProperty(fields, description, { value: `the device ${fields.name}` });
  // The platform lists its devices, and that circle would stop `JSON.stringify`.
  Object.defineProperty(fields, 'platform', { enumerable: false });
  showAs(fields, 'Device', ['id', 'name', 'type']);
  backings.set(fields, backing);
  return Object.freeze(fields);
}

/** The driver's functions, made safe to call on the application's thread. */
function tamed({ cl, info }: DriverPlatform): FunctionTable {
  if (lacksLocks(info.name)) return oneAtATime(cl);
  if (!flushingBlocks(info.name)) return cl;
  return Object.create(cl, { clFlush: { value: () => undefined } }) as FunctionTable;
}

/** Returns the platform and all of its devices, the unavailable ones too. */
export function wrapPlatform(
  started: DriverPlatform,
  id: string,
  inProcess = true,
): [Platform, Device[]] {
  const available: Device[] = [];
  const { info, loader } = started;
  const driver = { ...started, cl: tamed(started) };
  const platform = Object.freeze({ name: info.name, info, loader, devices: available });
  const wrap = ({ handle, info }: DriverDevice, index: number): Device => {
    const device = { id: `${id}:${index}`, name: info.name, type: info.type, platform, info };
    const traits = { ...traitsOf(driver.info, info), inProcess };
    if (!traits.board) return makeDevice(device, { driver, handle, traits });
    const board = {
      ...device,
      get info(): DeviceInfo {
        return presentBoards.get(handle)?.info ?? info;
      },
      get board(): BoardDescription | undefined {
        return presentBoards.get(handle)?.board;
      },
    };
    return makeDevice(board, { driver, handle, traits, serial: `${device.id} ${device.name}` });
  };
  const devices = driver.devices.map(wrap);
  available.push(...devices.filter(isUsable));
  Object.freeze(available);
  return [platform, devices];
}
