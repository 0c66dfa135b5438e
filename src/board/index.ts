/**
 * Boards: devices that hold one image at a time, and may lose their memory when it changes. Each kind
 * is a `Programmer`, so programs run on them as on any device. Only a program that meets a board, or
 * splits its kernels, loads this folder.
 */
import { ordinaryProgrammer, type Programmer, type ProgramOwner } from '../build/program/index.js';
import { backingOf, type Device } from '../runtime/device/index.js';
import { modeOf, type Settings } from '../settings/index.js';
import { hostedProgrammer } from './hosted.js';
import { intelProgrammer, intelProperties } from './intel.js';
import { lockBoards } from './locks.js';
import { offlineProgrammer } from './offline.js';
import { splitProgrammer } from './split.js';

export type * from './board.js';
export * from './create.js';
export type * from './events.js';
export { lockedBoards } from './locks.js';
export type { SimulatedBoard } from './simulator.js';
export { withVirtualBoards } from './virtual-devices.js';

const programmers = {
  clhost: hostedProgrammer,
  driver: intelProgrammer,
  nobody: offlineProgrammer,
};

/** The boards of a context that is being created. They are locked until `close`. */
export interface OpenBoards {
  /** More properties for `clCreateContext`. */
  readonly properties: readonly number[];
  programmerFor(owner: ProgramOwner): Promise<Programmer>;
  readonly close: () => Promise<void>;
}

export async function openBoards(
  devices: readonly [Device, ...Device[]],
  settings: Settings,
): Promise<OpenBoards> {
  const { board } = backingOf(devices[0]).traits;
  return {
    close: await lockBoards(devices, settings),
    properties: board?.programmedBy === 'driver' ? intelProperties(settings) : [],
    async programmerFor(owner) {
      const whole = await (board ? programmers[board.programmedBy] : ordinaryProgrammer)(owner);
      return modeOf(settings).programs === 'on-demand' ? splitProgrammer(owner, whole) : whole;
    },
  };
}
