/** The one way from source to a program on a device. */
import { OpenCLError } from '../../ffi/index.js';
import type { ContextState } from '../context/state.js';
import type { Device } from '../device/device.js';
import { driverToolchain } from '../toolchain/driver.js';
import { sourceName, type CompileRequest } from '../toolchain/toolchain.js';
import { compileError } from './build-error.js';
import { loadImage, targetOf, type Loaded } from './load.js';
import { compileModes } from './modes.js';

/** `file` is what messages call the source. */
export async function buildForDevice(
  owner: ContextState,
  device: Device,
  request: CompileRequest,
  file: string,
): Promise<Loaded> {
  const { compilerMode } = owner.settings;
  if (!compileModes[compilerMode].compiles) {
    const message = `Compile mode '${compilerMode}' builds no source. Use loadBinary, or the mode 'online'`;
    throw new OpenCLError('CL_COMPILER_NOT_AVAILABLE', message);
  }
  const result = await driverToolchain(owner, device).compile(request);
  const log = result.log.replaceAll(`${sourceName}:`, () => `${file}:`);
  if ('status' in result)
    throw await compileError({ ...result, log }, device, { file, source: request.source });
  const { binary, signatures } = result;
  const image = { binary, signatures, flags: request.flags, target: targetOf(device) };
  return { ...(await loadImage(owner, device, image, 'compiler')), log };
}
