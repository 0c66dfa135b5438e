import type { cl_program } from '../../ffi/index.js';

/** What it takes to put a program on a device. */
export interface Board {
  /** For a board whose programs come from Intel's `aoc`: its name there, such as `a10_ref`. */
  readonly intelName: string | undefined;
  /** A program has been built, and the board may start to load it. The build does not wait. */
  programBuilt(program: cl_program): void;
  /**
   * Asked when a launch has reached the head of its queue. The launch, and those behind it, wait for
   * the promise. A program that is already resident gives none.
   */
  makeResident(program: cl_program): Promise<void> | undefined;
}

/** A device with a driver holds any number of programs, or its driver makes it seem so. */
export function driverBoard(intelName: string | undefined): Board {
  return {
    intelName,
    programBuilt: () => undefined,
    makeResident: () => undefined,
  };
}
