/** The devices that Intel's variables, and their options, ask for. */
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { OpenCLError, type cl_device_id, type cl_platform_id } from '../../ffi/index.js';
import { readDeviceInfo, readPlatformInfo } from '../../icd/internal.js';
import { makeDevice, type Device } from '../runtime/device/device.js';
import { invalidValue } from '../settings/settings.js';
import { boardInfo } from './attach.js';
import type { BoardDescription } from '../format/board-description.js';
import { offlineDriver } from './offline-driver.js';
import { parseBoardDescription } from '../format/parse-board.js';
import { defaultProgrammingTime, plainBoard, simulate } from './simulator.js';

/** The reference boards of Intel's runtime and its tests, with the bytes of their memory. */
const knownBoards = new Map([
  ['a10gx', 2 ** 31],
  ['a10_ref_small', 2 ** 27],
  ['s10gx', 2 ** 31],
  ['s5_net_small', 2 ** 27],
]);

async function readDescription(path: string): Promise<BoardDescription> {
  const bytes = await readFile(path).catch((cause: unknown) => {
    const message = `Cannot read the board description ${path}: ${(cause as Error).message}`;
    throw new OpenCLError('CL_INVALID_VALUE', message, { cause });
  });
  return parseBoardDescription(bytes, path);
}

async function offlineDescription(name: string): Promise<BoardDescription> {
  const bytes = knownBoards.get(name);
  if (bytes) return plainBoard(name, bytes);
  if (/\.xml$/i.test(name)) return readDescription(resolve(name));
  const valid = `${[...knownBoards.keys()].join(', ')}, or the path of a board_spec.xml`;
  throw invalidValue('The offline device', valid, name);
}

export async function offlineDevice(wanted: string): Promise<Device> {
  const board = await offlineDescription(wanted);
  const cl = offlineDriver();
  const [platformHandle, handle] = [1n as cl_platform_id, 1n as cl_device_id];
  const common = { vendor: 'clhost', version: 'OpenCL 1.2 offline', profile: 'EMBEDDED_PROFILE' };
  const name = `${board.name} (offline)`;
  // Launches are checked against the limits, so these refuse none that a real board might take.
  const limits = {
    available: true,
    driverVersion: 'none',
    endianLittle: true,
    hostUnifiedMemory: true,
    addressBits: 64,
    memBaseAddrAlign: 1024 * 8,
    maxMemAllocSize: Number.MAX_SAFE_INTEGER,
    maxConstantBufferSize: Number.MAX_SAFE_INTEGER,
    localMemSize: Number.MAX_SAFE_INTEGER,
    maxWorkItemDimensions: 3,
    maxWorkItemSizes: [2 ** 31, 2 ** 31, 2 ** 31],
    maxWorkGroupSize: 2 ** 31,
  };
  const info = boardInfo({ ...readDeviceInfo(cl, handle), ...common, ...limits }, name, board);
  const about = { ...readPlatformInfo(cl, platformHandle), ...common, name: 'Offline boards' };
  const devices: Device[] = [];
  const platform = Object.freeze({
    name: about.name,
    info: about,
    loader: 'direct',
    devices,
  } as const);
  const driver = { handle: platformHandle, cl, loader: platform.loader, info: about, devices: [] };
  const fields = { id: 'offline:0', name, type: info.type, platform, info, board, offline: true };
  devices.push(makeDevice(fields, { driver, handle, intelName: board.name }));
  return devices[0] as Device;
}

export interface Simulators {
  readonly count: number;
  readonly folder?: string;
  /** Whether they are programmed in every mode, and never keep their memory. */
  readonly forced: boolean;
}

export async function simulatedDevices(
  { count, folder, forced }: Simulators,
  host: Device,
): Promise<Device[]> {
  const description = folder
    ? await readDescription(join(folder, 'board_spec.xml'))
    : plainBoard('SimulatorDevice', 2 ** 31);
  const simulation = {
    description,
    preservesMemory: !forced,
    programmingTime: defaultProgrammingTime,
    alwaysProgrammed: forced,
  };
  return Promise.all(Array.from({ length: count }, () => simulate(simulation, host)));
}
