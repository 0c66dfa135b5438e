/**
 * Boards: devices that hold one image at a time, and may lose their memory when it changes. Each kind
 * is a `Programmer`, so programs run on them as on any device. Only a program that meets a board, or
 * splits its kernels, loads this folder.
 */
import type { FunctionTable } from '../../ffi/index.js';
import { ordinaryProgrammer, type Programmer, type ProgramOwner } from '../build/program/index.js';
import { backingOf, isIntelBoard, type Device } from '../runtime/device/index.js';
import { modeOf, type Settings } from '../settings/index.js';
import { hostedProgrammer } from './hosted.js';
import { createIntelContext, intelProgrammer, intelProperties } from './intel/index.js';
import { lockBoards } from './locks.js';
import { offlineProgrammer } from './offline.js';
import { splitProgrammer } from './split.js';

export type * from './board.js';
export * from './create.js';
export type * from './events.js';
export { lockedBoards } from './locks.js';
export * from './queries.js';
export type { SimulatedBoard } from './simulator.js';
export { withVirtualBoards } from './virtual-devices.js';

const programmers = {
  clhost: (owner: ProgramOwner) => hostedProgrammer(owner),
  driver: intelProgrammer,
  nobody: offlineProgrammer,
};

/** The boards of a context that is being created. They are locked until `close`. */
export interface OpenBoards {
  /** More properties for `clCreateContext`. */
  readonly properties: readonly number[];
  /** In place of the driver's `clCreateContext`. */
  readonly createContext?: FunctionTable['offThread']['clCreateContext'];
  /** `isAdopted`: others made the driver's context, and may have programs in it. */
  programmerFor(owner: ProgramOwner, isAdopted: boolean): Promise<Programmer>;
  readonly close: () => Promise<void>;
}

export async function openBoards(
  devices: readonly [Device, ...Device[]],
  settings: Settings,
): Promise<OpenBoards> {
  const { driver, traits } = backingOf(devices[0]);
  const isIntel = isIntelBoard(devices[0]);
  return {
    close: await lockBoards(devices, settings),
    properties: isIntel ? intelProperties(settings) : [],
    createContext: isIntel ? (...args) => createIntelContext(driver.cl, args) : undefined,
    async programmerFor(owner, isAdopted) {
      const make = traits.board ? programmers[traits.board.programmedBy] : ordinaryProgrammer;
      const whole = await make(owner, isAdopted);
      return modeOf(settings).programs === 'on-demand' ? splitProgrammer(owner, whole) : whole;
    },
  };
}
