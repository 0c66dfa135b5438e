import type { cl_program } from '../../ffi/index.js';

/** What it takes to put a program on a device. */
export interface Board {
  /** A program has been built, and the board may start to load it. The build does not wait. */
  programBuilt(program: cl_program): void;
  /**
   * Asked when a launch has reached the head of its queue. The launch, and those behind it, wait for
   * the promise. A program that is already resident gives none.
   */
  makeResident(program: cl_program): Promise<void> | undefined;
}

/** An ordinary device holds any number of programs, and its driver loads them. */
export const ordinaryBoard: Board = {
  programBuilt: () => undefined,
  makeResident: () => undefined,
};
