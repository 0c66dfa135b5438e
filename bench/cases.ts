/** What is measured. Each case has a function of the same id in each baseline. */
import type { Context, DeviceBuffer, Kernel } from 'clhost';

export const width = 64;
export const factor = 31;

/** What a round starts with: `state` is all zeros, and `weights` counts up from 1. */
export interface Fixture {
  readonly context: Context;
  readonly mixIn: Kernel;
  readonly state: DeviceBuffer<Uint32Array>;
  readonly weights: DeviceBuffer<Uint32Array>;
}

/** What a contender is asked to do. */
export interface Trial {
  readonly id: string;
  readonly title: string;
  /** Operations in a round. */
  readonly count: number;
  /** The size of its data, if it has any. */
  readonly bytes?: number;
  /** The result that a round must have. */
  expected(count: number): number[];
}

export interface Case extends Trial {
  /** Gives the timed part its data. */
  before?(fixture: Fixture): Promise<unknown>;
  /** The timed part in clhost. It ends when the device has done all of the work. */
  run(fixture: Fixture, count: number): Promise<void>;
  /** Gives the round's result, if that is not in `state`. */
  after?(fixture: Fixture): Promise<number[]> | number[];
}

export function mixedIn(count: number): number[] {
  return Array.from({ length: width }, (_, index) => {
    let value = 0;
    for (let step = 1; step <= count; step++) value = (value * factor + (index + 1) * step) >>> 0;
    return value;
  });
}

export const launch: Case = {
  id: 'launch',
  title: 'launch, 4 arguments',
  count: 5000,
  async run({ context, mixIn, state, weights }, count) {
    for (let step = 1; step <= count; step++) {
      mixIn({ global: width }, state, weights, step, factor);
    }
    await context.finish();
  },
  expected: mixedIn,
};

export const launchAndWait: Case = {
  id: 'launch_and_wait',
  title: 'launch and wait',
  count: 1000,
  async run({ mixIn, state, weights }, count) {
    for (let step = 1; step <= count; step++) {
      await mixIn({ global: width }, state, weights, step, factor);
    }
  },
  expected: mixedIn,
};
