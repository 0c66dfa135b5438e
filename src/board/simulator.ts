/** A board that exists in software. Its kernels run on a real device. */
import { isDeepStrictEqual } from 'node:util';
import { clock } from '../../ffi/internal.js';
import { mismatch } from '../base/input.js';
import { allEnded } from '../build/program/index.js';
import { memoryOf, type BoardDescription } from '../format/board-description.js';
import { layoutOf } from '../format/board-image.js';
import type { Device } from '../runtime/device/index.js';
import { boardDevice } from './attach.js';
import type { Board, BoardLink } from './board.js';

const faults = ['programming', 'preservation', 'ecc-correctable', 'ecc-uncorrectable'] as const;

/**
 * `'programming'` fails one programming, and `'preservation'` makes one lose the memory. The others
 * are exceptions, raised at once.
 */
export type BoardFault = (typeof faults)[number];

export interface SimulatedBoard extends Device {
  readonly board: BoardDescription;
  inject(fault: BoardFault): void;
}

export interface Simulation extends Pick<Board, 'description' | 'serial' | 'preloaded'> {
  readonly preservesMemory: boolean;
  readonly programmingTime?: number;
  readonly alwaysProgrammed?: boolean;
}

/** What memory holds once it is lost. */
const garbage = 0xa5;

export function plainBoard(name: string, bytes: number): BoardDescription {
  return { name, memories: [memoryOf('DDR', [{ start: 0, end: bytes }])], kernels: [] };
}

export async function simulate(simulation: Simulation, host: Device): Promise<SimulatedBoard> {
  const { description, serial, preloaded, preservesMemory, programmingTime = 25 } = simulation;
  const pending = { programming: 0, preservation: 0 };
  const strikes = (fault: keyof typeof pending): boolean =>
    pending[fault] > 0 && pending[fault]-- > 0;
  let link: BoardLink;

  async function load(keepsMemory: boolean): Promise<void> {
    const fails = strikes('programming');
    await allEnded([
      clock.sleep(programmingTime),
      ...(keepsMemory ? [] : [link.overwriteMemory(garbage)]),
    ]);
    if (fails) throw new Error('An injected fault stopped the programming.');
  }

  const board: Board = {
    description,
    serial,
    preloaded,
    connect: (given) => void (link = given),
    program: () => load(false),
    async programPreserving(image) {
      if (strikes('preservation') || !preservesMemory) return false;
      await load(isDeepStrictEqual(layoutOf(device.board), layoutOf(image.description)));
      return true;
    },
  };

  function inject(fault: BoardFault): void {
    if (!faults.includes(fault)) throw mismatch('inject', `one of ${faults.join(', ')}`, fault);
    if (fault === 'programming' || fault === 'preservation') pending[fault]++;
    else link.raise(fault, 'injected');
  }

  const options = { simulated: true, alwaysProgrammed: simulation.alwaysProgrammed };
  const device: SimulatedBoard = await boardDevice(board, host, { inject }, options);
  return device;
}
