import type { ProgramOwner } from './owner.js';
import { backingOf, type Device } from '../../runtime/device/device.js';
import type { Recipe } from '../library/recipe.js';
import { compileModes } from '../../settings/modes.js';
import { driverToolchain } from '../toolchain/driver.js';
import { externalToolchain } from '../toolchain/external.js';
import { isWholeSource, type CompileRequest, type Toolchain } from '../../language/toolchain.js';

/** None if the compile mode allows no compiling, or the device has no compiler and no command is set. */
export function toolchainFor(
  owner: ProgramOwner,
  device: Device,
  { board, key }: Recipe,
  request: CompileRequest,
): Toolchain | undefined {
  const { compilerMode, compileCommand, finishCommand } = owner.settings;
  const { compiles, records } = compileModes[compilerMode];
  if (!compiles) return undefined;
  const driver = device.info.compilerAvailable ? driverToolchain(owner, device) : undefined;
  if (!compileCommand || !isWholeSource(request)) return driver;
  const intel = backingOf(device).intelName !== undefined;
  const [command, firstStage] = !records ? [compileCommand] : [finishCommand, compileCommand];
  return externalToolchain({
    command,
    firstStage,
    board,
    hash: key,
    intel,
    describer: intel ? undefined : driver,
  });
}
