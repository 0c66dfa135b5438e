/** The devices that a program can ask for: those of the drivers, and boards that exist in software. */
import { withoutFix } from '../../icd/internal.js';
import { checkBoolean, checkOptions } from '../base/input.js';
import type * as boards from '../board/index.js';
import {
  bestOfType,
  findDevices,
  isBoard,
  isUsable,
  ofType,
  pick,
  type Device,
  type DeviceListOptions,
  type DeviceOptions,
  type Inventory,
  type Platform,
  type SkippedDriver,
} from '../runtime/device/index.js';
import { chosen, variable, virtualBoardNames, type GivenSettings } from '../settings/index.js';

/** The options that decide which devices there are. */
export const listingNames = ['loader', 'servers', ...virtualBoardNames] as const;
type Listing = Partial<Record<(typeof listingNames)[number], unknown>>;

export const loadBoards = (): Promise<typeof boards> => import('../board/index.js');

async function takeInventory(options: Listing): Promise<Inventory> {
  const asked = virtualBoardNames.some((name) => chosen(name, options) !== undefined);
  return asked ? (await loadBoards()).withVirtualBoards(options) : findDevices(options);
}

/** The installed platforms; with a `type`, those that have such a device. */
export async function getPlatforms(options?: DeviceOptions): Promise<Platform[]> {
  const given = checkOptions(options, ['type', ...listingNames], 'getPlatforms');
  const { platforms, devices } = await takeInventory(given);
  if (given.type === undefined) return [...platforms];
  const matches = ofType(devices, given.type).filter(isUsable);
  return platforms.filter((platform) => matches.some((device) => device.platform === platform));
}

/** The available devices. With no driver installed, that is `[]`. */
export async function getDevices(options?: DeviceListOptions): Promise<Device[]> {
  const keys = ['type', ...listingNames, 'includeUnavailable'] as const;
  const given = checkOptions(options, keys, 'getDevices');
  const everything = checkBoolean(given.includeUnavailable, "getDevices: 'includeUnavailable'");
  const devices = ofType((await takeInventory(given)).devices, given.type);
  return everything ? devices : devices.filter(isUsable);
}

/** The drivers that were registered but could not be used, each with the reason. */
export async function getSkippedDrivers(
  options?: Pick<DeviceOptions, 'loader'>,
): Promise<SkippedDriver[]> {
  const given = checkOptions(options, ['loader'], 'getSkippedDrivers');
  return (await takeInventory(given)).faults.map(withoutFix);
}

/**
 * The one device that `query` names: by id, by type, or by part of its own or its platform's name.
 * With no query, the one that `CLHOST_DEVICE` names, or else a GPU, an accelerator or a CPU.
 */
export async function getDevice(
  query: string | undefined = variable('CLHOST_DEVICE'),
  options?: Omit<DeviceListOptions, 'type'>,
): Promise<Device> {
  const given = checkOptions(options, [...listingNames, 'includeUnavailable'], 'getDevice');
  const everything = checkBoolean(given.includeUnavailable, "getDevice: 'includeUnavailable'");
  return pick(query, await takeInventory(given), everything);
}

/** For a context with these options: the best device, or all of a `type` on the best platform. */
export async function chooseDevices(
  options: Listing & GivenSettings & { readonly type?: unknown },
): Promise<[Device, ...Device[]]> {
  const all = await takeInventory(options);
  if (options.type === undefined) return [pick(variable('CLHOST_DEVICE'), all)];
  const locked = all.devices.some(isBoard) ? (await loadBoards()).lockedBoards(all, options) : [];
  return bestOfType(options.type, all, locked);
}

/** A device that holds one image at a time, as an FPGA does, for `createContext({ devices })`. */
export async function simulatedBoard(
  options?: boards.SimulatedBoardOptions,
): Promise<boards.SimulatedBoard> {
  return (await loadBoards()).createSimulatedBoard(options, getDevice);
}

/** In degrees Celsius. Undefined for a device that does not tell. */
export async function boardTemperature(device: Device): Promise<number | undefined> {
  return (await loadBoards()).temperatureOf(device);
}

/**
 * Low-level: the address of a function that a board's maker has added to its library for Intel's
 * runtime, such as a query of its power. Undefined if there is none.
 */
export async function boardFunction(device: Device, name: string): Promise<bigint | undefined> {
  return (await loadBoards()).functionOf(device, name);
}

/** Low-level: a device for a board of your own. */
export async function attachBoard(
  board: boards.Board,
  options?: boards.AttachOptions,
): Promise<Device> {
  return (await loadBoards()).createAttachedBoard(board, options, getDevice);
}
