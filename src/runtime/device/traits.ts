/** How kinds of device differ, as data that is set once for each device. */
import { resolve } from 'node:path';
import type { DeviceInfo, PlatformInfo } from '../../../icd/index.js';
import { isIntelFpgaPlatform } from '../../base/quirks.js';
import type { DeviceDefaults } from '../../settings/index.js';

export interface Traits {
  /** For a device that holds one image at a time: what binaries call it, and who puts them on it. */
  readonly board?: { readonly name: string; readonly programmedBy: 'clhost' | 'driver' | 'nobody' };
  /** Its driver takes the binaries of boards although it is none, and is the judge of which. */
  readonly emulatesBoards?: boolean;
  /** Whether a library key has the board's name and the options as written, or the driver's version. */
  readonly keying: 'verbatim' | 'normalized';
  /** The file in which an external compiler leaves its binary. */
  readonly binaryName: 'kernels.aocx' | 'kernels.bin';
  /** Whether an external compiler's binary lists its kernels, so that the driver need not be asked. */
  readonly binariesListKernels: boolean;
  readonly defaults?: DeviceDefaults;
  /** Whether its driver runs in this process. */
  readonly inProcess: boolean;
}

export const ordinaryTraits: Traits = {
  keying: 'normalized',
  binaryName: 'kernels.bin',
  binariesListKernels: false,
  inProcess: true,
};

/** A board whose programs come from Intel's `aoc`, and are kept as Intel's runtime keeps them. */
export function intelBoardTraits(name: string, programmedBy: 'driver' | 'nobody'): Traits {
  return {
    board: { name, programmedBy },
    keying: 'verbatim',
    binaryName: 'kernels.aocx',
    binariesListKernels: true,
    defaults: ({ records }) => ({
      libraryRoot: resolve('aocl_program_library'),
      compileCommand: records ? 'aoc -rtl -tidy' : 'aoc -tidy',
    }),
    inProcess: programmedBy === 'driver',
  };
}

/** Intel's FPGA runtime calls a board "name : description". Its emulator has a name of several words. */
export function traitsOf(platform: PlatformInfo, { name }: DeviceInfo): Traits {
  if (!isIntelFpgaPlatform(platform.icdSuffixKhr)) return ordinaryTraits;
  const board = /^(\S+)(?: : |$)/.exec(name)?.[1];
  return board ? intelBoardTraits(board, 'driver') : { ...ordinaryTraits, emulatesBoards: true };
}
