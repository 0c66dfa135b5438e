/** Adds the boards that Intel's variables, or their options, ask for to the list of devices. */
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { OpenCLError } from '../../ffi/index.js';
import { attemptOf, entryOf } from '../base/maps.js';
import type { BoardDescription } from '../format/board-description.js';
import { parseBoardDescription } from '../format/intel/index.js';
import { findDevices, pick, type Device, type Inventory } from '../runtime/device/index.js';
import { chosen, invalidValue, variable, virtualBoardNames } from '../settings/index.js';
import type { GivenSettings } from '../settings/index.js';
import { isSimulator } from './intel/index.js';
import { offlineDevice } from './offline.js';
import { plainBoard, simulate } from './simulator.js';

type Options = GivenSettings & Parameters<typeof findDevices>[0];
type Made = Map<string, Promise<Device[]>>;

/** The reference boards of Intel's runtime and its tests, with the bytes of their memory. */
const knownBoards = new Map([
  ['a10gx', 2 ** 31],
  ['a10_ref_small', 2 ** 27],
  ['s10gx', 2 ** 31],
  ['s5_net_small', 2 ** 27],
]);

/** One request gives the same devices each time, as a driver does. */
const offline: Made = new Map();
const simulated = new WeakMap<Device, Made>();

async function readDescription(path: string): Promise<BoardDescription> {
  const bytes = await readFile(path).catch((cause: unknown) => {
    const message = `Cannot read the board description ${path}: ${(cause as Error).message}`;
    throw new OpenCLError('CL_INVALID_VALUE', message, { cause });
  });
  return parseBoardDescription(bytes, path);
}

async function offlineBoards(name: string): Promise<Device[]> {
  const bytes = knownBoards.get(name);
  if (bytes) return [offlineDevice(plainBoard(name, bytes))];
  if (/\.xml$/i.test(name)) return [offlineDevice(await readDescription(resolve(name)))];
  const valid = `${[...knownBoards.keys()].join(', ')}, or the path of a board_spec.xml`;
  throw invalidValue('The offline device', valid, name);
}

function including(found: Inventory, boards: readonly Device[]): Inventory {
  const platforms = [...found.platforms, ...new Set(boards.map(({ platform }) => platform))];
  return { ...found, platforms, devices: [...found.devices, ...boards] };
}

/** `used` are the options that go with the one that counts. */
function refuseOthers(options: Options, used: readonly string[]): void {
  const all = [...virtualBoardNames, 'loader', 'servers'] as const;
  const unused = all.find((name) => options[name] !== undefined && !used.includes(name));
  if (unused) throw invalidValue(unused, `left out with this ${used[0] ?? ''}`, options[unused]);
}

async function withOfflineBoard(options: Options): Promise<Inventory> {
  const setting = chosen('offlineDevice', options) as string;
  const name = setting.replace(/^\+/, '');
  const alone = name === setting;
  if (options.offlineDevice !== undefined)
    refuseOthers(options, ['offlineDevice', ...(alone ? [] : ['loader', 'servers'])]);
  const boards = name ? await attemptOf(offline, name, () => offlineBoards(name)) : [];
  const found = alone ? { platforms: [], devices: [], faults: [] } : await findDevices(options);
  return including(found, boards);
}

/** With `forced`, they are programmed in every mode, and never keep their memory. */
async function withSimulators(options: Options, forced: boolean): Promise<Inventory> {
  const names = forced ? ['simulatedDevices', 'simulatorSpec'] : ['legacySimulator'];
  refuseOthers(options, [...names, 'loader', 'servers']);
  const length = forced
    ? (chosen('simulatedDevices', options) ?? 1)
    : Number(chosen('legacySimulator', options));
  const folder = forced && chosen('simulatorSpec', options);
  const found = await findDevices(options);
  // Intel's runtime has read the same variable, and lists the simulator of its own tools.
  if (length === 0 || (forced && found.devices.some(isSimulator))) return found;
  const host = pick(variable('CLHOST_DEVICE'), found);
  const made = entryOf(simulated, host, () => new Map());
  const boards = await attemptOf(made, JSON.stringify([length, folder, forced]), async () => {
    const description = folder
      ? await readDescription(join(folder, 'board_spec.xml'))
      : plainBoard('SimulatorDevice', 2 ** 31);
    const simulation = { description, preservesMemory: !forced, alwaysProgrammed: forced };
    return Promise.all(Array.from({ length }, () => simulate(simulation, host)));
  });
  return including(found, boards);
}

export function withVirtualBoards(options: Options): Promise<Inventory> {
  const first =
    virtualBoardNames.find((name) => options[name] !== undefined) ??
    virtualBoardNames.find((name) => chosen(name, {}) !== undefined);
  if (first === 'offlineDevice') return withOfflineBoard(options);
  return withSimulators(options, first !== 'legacySimulator');
}
