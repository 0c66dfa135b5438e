/** From a binary to kernels that can be launched. */
import { CL, OpenCLError } from '../../../ffi/index.js';
import { fitImage, offlineKernels, programmingLoader, residentImage } from '../../board/fit.js';
import type { ProgramOwner } from './owner.js';
import { describeTarget, type Device } from '../../runtime/device/device.js';
import { DeviceKernel } from '../../runtime/kernel/launch.js';
import type { Signature } from '../../language/signature.js';
import { isTrustedBlindly } from '../../base/quirks.js';
import type { CompileRequest } from '../../language/toolchain.js';
import { warnOnce } from '../../base/warning.js';
import { BuildError } from '../../language/build-error.js';
import { unpack, type Image } from '../../format/program-binary.js';
import { crashOn } from '../toolchain/isolation.js';
import { createKernels, homeOf, type Declared } from './kernels.js';
import { NativeProgram } from '../toolchain/native.js';
import { assertTakesSpirv, isSpirv, readSpirv, spirvObstacle } from '../../format/spirv.js';
import { inTurn } from '../toolchain/turns.js';

export type Origin = 'compiler' | 'library' | 'binary' | 'built-in';

/** A program on one device. */
export interface Loaded {
  readonly device: Device;
  /** None for a program that has no code: its launches do nothing. */
  readonly native?: NativeProgram;
  readonly image: Image;
  readonly kernels: ReadonlyMap<string, DeviceKernel>;
  readonly origin: Origin;
  readonly log: string;
  /** What an object or a library was made from. */
  readonly request?: CompileRequest;
}

const noImage: Image = { binary: new Uint8Array(), flags: [] };

async function finishLoading(
  native: NativeProgram,
  image: Image,
  origin: Origin,
  declared: Declared,
): Promise<Loaded> {
  try {
    const refusal = await native.build(image.flags);
    // The specification has built-in kernels ready without a build. PoCL wants one all the same.
    const needless = origin === 'built-in' && refusal?.status === CL.INVALID_OPERATION;
    if (refusal && !needless) throw refusalOf(refusal, native.device, image, native.log);
    const kernels = await createKernels(native, image, declared);
    const signatures = [...kernels.values()].map(({ signature }) => signature);
    return {
      device: native.device,
      native,
      image: { ...image, signatures },
      kernels,
      origin,
      log: refusal ? '' : native.log,
    };
  } catch (error) {
    native.dispose();
    throw error;
  }
}

function refusalOf({ status }: OpenCLError, device: Device, image: Image, log = ''): BuildError {
  const { binary, target } = image;
  if (binary.length === 0) {
    const headline = `${device.name} lists these built-in kernels, but its driver cannot provide them`;
    return new BuildError(status, headline, log);
  }
  const here = describeTarget(device);
  const cause =
    target && target !== here ? `It was built for ${target}, and this is ${here}. ` : '';
  return new BuildError(
    status,
    `${device.name} refused the binary. ${cause}Build it again from source`,
    log,
  );
}

export async function loadImage(
  owner: ProgramOwner,
  device: Device,
  given: Image,
  origin: Origin,
  declared: Declared,
  programNow = false,
): Promise<Loaded> {
  const image = await fitImage(device, given);
  if (device.offline) return loadOffline(owner, device, image, origin);
  const module = isSpirv(image.binary) ? readSpirv(image.binary, 'The binary') : undefined;
  if (module) assertTakesSpirv(module, device);
  const loader = programNow ? programmingLoader(device) : undefined;
  const loaded = await inTurn(device, async () => {
    const created = module
      ? NativeProgram.fromSpirv(owner, device, image.binary)
      : NativeProgram.fromBinary(owner, device, image.binary, loader);
    const native = await created.catch((error: unknown) => {
      throw error instanceof OpenCLError && error.call ? refusalOf(error, device, image) : error;
    });
    return finishLoading(native, { signatures: module?.signatures, ...image }, origin, declared);
  });
  return { ...loaded, image: { ...given, signatures: loaded.image.signatures } };
}

function loadOffline(owner: ProgramOwner, device: Device, image: Image, origin: Origin): Loaded {
  const kernels = offlineKernels(owner, device, image);
  if (owner.settings.compilerMode !== 'offline-create-library')
    return { device, image, kernels, origin, log: '' };
  const signatures = [...kernels.values()].map(({ signature }) => signature);
  return loadStub(owner, device, signatures, origin);
}

/** Loads what a user or a bundle gives: clhost's own binary, a driver's, or SPIR-V. */
export async function loadBytes(
  owner: ProgramOwner,
  device: Device,
  bytes: Uint8Array,
  declared: Declared,
  programNow = false,
): Promise<Loaded> {
  // A translator of SPIR-V ends the process on a module that it cannot make sense of.
  const module = isSpirv(bytes) && readSpirv(bytes, 'The binary');
  const hazardous = module ? !spirvObstacle(module, device) : isTrustedBlindly(bytes);
  if (hazardous && (await crashOn(device, bytes))) {
    const headline = `The binary is damaged: it crashes the driver of ${device.name}. Build it again`;
    throw new BuildError(CL.INVALID_BINARY, headline, '');
  }
  return loadImage(owner, device, await unpack(bytes), 'binary', declared, programNow);
}

export async function loadBuiltInKernels(
  owner: ProgramOwner,
  device: Device,
  names: readonly string[],
  declared: Declared,
): Promise<Loaded> {
  const offered = device.info.builtInKernels ?? [];
  const missing = names.length ? names.find((name) => !offered.includes(name)) : '';
  if (missing !== undefined) {
    const message = `${device.name} has no built-in kernel '${missing}'. It has: ${offered.join(', ') || 'none'}`;
    throw new OpenCLError('CL_INVALID_VALUE', message);
  }
  const resident = await residentImage(device);
  if (resident) {
    const loaded = await loadImage(owner, device, resident, 'built-in', declared);
    return {
      ...loaded,
      kernels: new Map([...loaded.kernels].filter(([name]) => names.includes(name))),
    };
  }
  const native = await NativeProgram.fromBuiltIn(owner, device, names);
  return finishLoading(native, noImage, 'built-in', declared);
}

/** The kernels that a device has without being programmed: its built-in ones, if it can provide them. */
export async function loadResident(owner: ProgramOwner, device: Device): Promise<Loaded> {
  const none = { device, image: noImage, kernels: new Map(), origin: 'built-in', log: '' } as const;
  const names = device.info.builtInKernels ?? [];
  if (names.length === 0) return none;
  return loadBuiltInKernels(owner, device, names, new Map()).catch((error: unknown) => {
    if (error instanceof BuildError) return { ...none, log: error.message };
    throw error;
  });
}

/** Kernels that check their arguments and run nothing, so that a host program can reach its end. */
export function loadStub(
  owner: ProgramOwner,
  device: Device,
  signatures: readonly Signature[],
  origin: Origin,
): Loaded {
  warnOnce(
    'CLHOST_STUB',
    '',
    "KERNELS DO NOT RUN, and all results are meaningless: compile mode 'offline-create-library' only records programs for an external compiler. Run each build.cmd in the library, then use the mode 'offline-use-library'.",
  );
  const home = homeOf(owner, device, { ...noImage, foreign: true });
  const kernels = new Map(
    signatures.map((signature) => [signature.name, new DeviceKernel(home, signature)]),
  );
  return { device, image: noImage, kernels, origin, log: '' };
}
