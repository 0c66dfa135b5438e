/** One way of driving the device, kept ready between rounds. */
import { fileURLToPath } from 'node:url';
import type { Trial } from './cases.js';

export interface Round {
  readonly seconds: number;
  /** The state buffer, read after the clock was stopped. */
  readonly state: readonly number[];
}

export interface Contender<Asked extends Trial = Trial> {
  readonly name: string;
  /** A slow one sits out rounds: with 3, it runs in every third. */
  readonly every?: number;
  round(benchmark: Asked): Promise<Round>;
  close(): Promise<void>;
}

/** A baseline that cannot run on this machine. */
export interface Missing {
  readonly name: string;
  readonly reason: string;
  readonly install: string;
}

/** All contenders build the same file. */
export const kernelsPath = fileURLToPath(new URL('kernels.cl', import.meta.url));
