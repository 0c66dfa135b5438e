/** Which builds get guards, and why the others do not. */
import { mismatch } from '../../base/input.js';
import type { Signature } from '../../language/signature.js';
import { isWholeSource, type CompileRequest } from '../../language/toolchain.js';
import { backingOf, type Device } from '../../runtime/device/index.js';
import { modeOf, type Guard, type Settings } from '../../settings/index.js';
import type { Recipe } from '../library/index.js';
import type { Loaded } from './load.js';

export function readGuard(value: unknown, settings: Settings, caller: string): Guard {
  if (value === undefined) return settings.guard;
  if (typeof value === 'boolean' || value === 'quiet') return value;
  throw mismatch(`${caller}: 'guard'`, "true, false or 'quiet'", value);
}

/** Why no kernel of this device gets a twin, if none does. */
function obstacleOf(device: Device, { compileCommand }: Settings): string | undefined {
  const { board, emulatesBoards } = backingOf(device).traits;
  if (board ?? emulatesBoards) return 'it is for an FPGA';
  if (compileCommand) return 'an external compiler builds it';
  return device.info.addressBits === 64 ? undefined : 'its device has addresses of 32 bits';
}

/** What the twins of a request's kernels are to do. */
export function twinsFor(
  device: Device,
  settings: Settings,
  guard: Guard,
  request?: CompileRequest,
): CompileRequest['twins'] {
  if (obstacleOf(device, settings) || (request?.spirv ?? request?.output)) return undefined;
  if (guard && !settings.check) return 'guard';
  if (request && !isWholeSource(request)) return undefined;
  return guard ? 'watch' : 'print';
}

/**
 * Whether twins can be left until a launch needs one. A library that the user names may be shipped to where
 * nothing compiles, and a later build must be sure to find the same headers.
 */
export function mayWait(settings: Settings, { twins, headers }: Recipe): boolean {
  const isNamed = !!settings.libraryRoot && settings.cacheLimit === undefined;
  return twins === 'guard' && !isNamed && !modeOf(settings).records && canRepeat(headers);
}

/** The working directory may change. */
export const canRepeat = ({ certain, inclusions }: Recipe['headers']): boolean =>
  certain && inclusions.every(({ found, stray }) => found.length > 0 || !stray);

/** As `kernel.guarded` gives it. */
export function guardedOf(
  { guarded, twin }: Signature,
  { device, request, origin, twinShop }: Loaded,
  settings: Settings,
  guard: Guard,
): true | string {
  if (!guard) return "'guard' is false";
  if (settings.check) return 'the checked mode watches it instead';
  if (twin?.isSeparable && twinShop) return true;
  if (guarded && !backingOf(device).traits.board) return guarded;
  if (request?.spirv) return 'it comes from SPIR-V';
  if (origin === 'built-in') return 'it is built into the device';
  return obstacleOf(device, settings) ?? 'it comes from a binary that has no guards';
}
