/** A board that exists in software. Its kernels run on a real device. */
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Device } from '../device/device.js';
import { mismatch } from '../input.js';
import { boardDevice } from './attach.js';
import type { Board, BoardImage, BoardLink } from './board.js';
import { memoryOf, type BoardDescription } from './description.js';
import { layoutOf } from './image.js';

const faults = ['programming', 'preservation', 'ecc-correctable', 'ecc-uncorrectable'] as const;

/**
 * `'programming'` fails one programming, and `'preservation'` makes one lose the memory. The others
 * are exceptions, raised at once.
 */
export type BoardFault = (typeof faults)[number];

export interface SimulatedBoard extends Device {
  inject(fault: BoardFault): void;
}

export interface Simulation extends Pick<Board, 'description' | 'serial' | 'preloaded'> {
  readonly preservesMemory: boolean;
  readonly programmingTime: number;
  readonly alwaysProgrammed?: boolean;
}

export const defaultProgrammingTime = 25;
/** What memory holds once it is lost. */
const garbage = 0xa5;

export function plainBoard(name: string, bytes: number): BoardDescription {
  return { name, memories: [memoryOf('DDR', [{ start: 0, end: bytes }])], kernels: [] };
}

class Simulator implements Board {
  readonly description: BoardDescription;
  readonly serial: string | undefined;
  readonly preloaded: Uint8Array | undefined;
  readonly #pending = { programming: 0, preservation: 0 };
  #link!: BoardLink;
  #layout: unknown;

  constructor(private readonly simulation: Simulation) {
    ({
      description: this.description,
      serial: this.serial,
      preloaded: this.preloaded,
    } = simulation);
    this.#layout = layoutOf(this.description);
  }

  connect(link: BoardLink): void {
    this.#link = link;
  }

  inject(fault: BoardFault): void {
    if (!faults.includes(fault)) throw mismatch('inject', `one of ${faults.join(', ')}`, fault);
    if (fault === 'programming' || fault === 'preservation') this.#pending[fault]++;
    else this.#link.raise(fault, 'injected');
  }

  async programPreserving(image: BoardImage): Promise<boolean> {
    if (this.#strikes('preservation') || !this.simulation.preservesMemory) return false;
    await this.#load(image, isDeepStrictEqual(this.#layout, layoutOf(image.description)));
    return true;
  }

  program(image: BoardImage): Promise<void> {
    return this.#load(image, false);
  }

  #strikes(fault: 'programming' | 'preservation'): boolean {
    return this.#pending[fault] > 0 && this.#pending[fault]-- > 0;
  }

  async #load({ description }: BoardImage, keepsMemory: boolean): Promise<void> {
    const fails = this.#strikes('programming');
    const time = setTimeout(this.simulation.programmingTime);
    if (!keepsMemory) await this.#link.overwriteMemory(garbage);
    await time;
    if (fails) throw new Error('An injected fault stopped the programming.');
    this.#layout = layoutOf(description);
  }
}

export function simulate(simulation: Simulation, host: Device): Promise<SimulatedBoard> {
  const simulator = new Simulator(simulation);
  const traits = { simulated: true, alwaysProgrammed: simulation.alwaysProgrammed };
  return boardDevice<Pick<SimulatedBoard, 'inject'>>(simulator, host, traits, {
    inject: simulator.inject.bind(simulator),
  });
}
