/** The two ways for a program to make a board. */
import { types } from 'node:util';
import { OpenCLError } from '../../ffi/index.js';
import { checkBoolean, checkCount, checkOptions, describe, mismatch } from '../base/input.js';
import { checkBoard, type BoardDescription } from '../format/board-description.js';
import { backingOf, isDevice, type Device } from '../runtime/device/index.js';
import { boardDevice } from './attach.js';
import type { Board } from './board.js';
import { plainBoard, simulate, type SimulatedBoard } from './simulator.js';

export interface AttachOptions {
  /** The device that runs the board's kernels and holds its buffers. By default, the best one. */
  readonly host?: Device;
}

export interface SimulatedBoardOptions extends AttachOptions, Pick<Board, 'serial' | 'preloaded'> {
  /** Whether programming keeps the memory. It does by default; if not, it overwrites it. */
  readonly preservesMemory?: boolean;
  /** In milliseconds. By default, 25. */
  readonly programmingTime?: number;
  /** By default, `'simulated_board'`. */
  readonly name?: string;
  /** In bytes, a multiple of 1024. By default, 2 GiB. */
  readonly memory?: number;
  /** In place of `name` and `memory`. */
  readonly description?: BoardDescription;
}

type BestDevice = () => Promise<Device>;

async function chooseHost(given: unknown, best: BestDevice, caller: string): Promise<Device> {
  const device = given === undefined ? await best() : given;
  if (!isDevice(device)) throw mismatch(`${caller}: 'host'`, 'a device from getDevices()', given);
  if (!device.offline) return backingOf(device).host ?? device;
  const message = `${caller}: ${device.name} cannot run a board's kernels. Give a 'host' that is present`;
  throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
}

function checkIdentity(
  { serial, preloaded }: { readonly serial?: unknown; readonly preloaded?: unknown },
  caller: string,
): Pick<Board, 'serial' | 'preloaded'> {
  if (serial !== undefined && typeof serial !== 'string') {
    throw mismatch(`${caller}: 'serial'`, 'a string', serial);
  }
  if (preloaded !== undefined && !types.isUint8Array(preloaded)) {
    throw mismatch(`${caller}: 'preloaded'`, 'a Uint8Array', preloaded);
  }
  return { serial, preloaded };
}

export async function createSimulatedBoard(
  options: unknown,
  best: BestDevice,
): Promise<SimulatedBoard> {
  const caller = 'simulatedBoard';
  // prettier-ignore
  const given = checkOptions(options, ['preservesMemory', 'programmingTime', 'name', 'memory',
    'description', 'serial', 'preloaded', 'host'], caller);
  const { name = 'simulated_board', memory = 2 ** 31, programmingTime: time } = given;
  if (given.description !== undefined && (given.name ?? given.memory) !== undefined) {
    throw new TypeError(`${caller}: give 'description', or 'name' and 'memory', but not both.`);
  }
  const description =
    given.description ?? plainBoard(name as string, checkCount(memory, `${caller}: 'memory'`));
  if (time !== undefined && !(typeof time === 'number' && time >= 0 && time < 2 ** 31)) {
    throw new RangeError(
      `${caller}: 'programmingTime' must be milliseconds, from 0 to 2^31, but got ${describe(time)}.`,
    );
  }
  const simulation = {
    ...checkIdentity(given, caller),
    description: structuredClone(checkBoard(description, `${caller}: the board`)),
    preservesMemory: checkBoolean(given.preservesMemory, `${caller}: 'preservesMemory'`) ?? true,
    programmingTime: time,
  };
  return simulate(simulation, await chooseHost(given.host, best, caller));
}

export async function createAttachedBoard(
  board: Board,
  options: unknown,
  best: BestDevice,
): Promise<Device> {
  const caller = 'attachBoard';
  const { host } = checkOptions(options, ['host'], caller);
  if (typeof (board as Partial<Board> | undefined)?.program !== 'function') {
    throw mismatch(caller, 'a board with a `program` method', board);
  }
  checkIdentity(board, caller);
  checkBoard(board.description, `${caller}: the board's description`);
  return boardDevice(board, await chooseHost(host, best, caller), {});
}
