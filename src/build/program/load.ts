/** From a binary to kernels that can be launched. */
import { OpenCLError } from '../../../ffi/index.js';
import { isTrustedBlindly, refusesToBuildBuiltIns } from '../../base/quirks.js';
import { warnOnce } from '../../base/warning.js';
import type { BoardDescription } from '../../format/board-description.js';
import { boardOf } from '../../format/board-image.js';
import { isSealed } from '../../format/envelope.js';
import { intelIdentity, type GroupLimits } from '../../format/intel/index.js';
import { programBinaryFormat, unpack, type ProgramBinary } from '../../format/program-binary.js';
import { assertTakesSpirv, isSpirv, readSpirv, spirvObstacle } from '../../format/spirv.js';
import { BuildError, invalidBinary } from '../../language/build-error.js';
import type { Signature } from '../../language/signature.js';
import type { CompileRequest } from '../../language/toolchain.js';
import { backingOf, describeTarget, type Device } from '../../runtime/device/index.js';
import { DeviceKernel } from '../../runtime/kernel/index.js';
import { NativeProgram } from '../toolchain/index.js';
import { createDeviceKernels, homeOf, kernelsOf, type Declared } from './device-kernels.js';
import type { ProgramOwner } from './owner.js';
import type { TwinShop } from './twin-shop.js';

export type Origin = 'compiler' | 'library' | 'binary' | 'built-in';

/** For a program whose driver reaches its pipes and globals only while a board holds its image. */
export interface OnBoard {
  /** The driver's program, if it has that now. */
  readonly native: () => NativeProgram | undefined;
  readonly description: BoardDescription | undefined;
  /** Why the host cannot use the program's named pipes or globals, if it cannot. */
  readonly obstacles: { readonly pipes?: string; readonly globals?: string };
}

/** A program on one device. */
export interface Loaded {
  readonly device: Device;
  /** None for a program that has no code, or that the driver has only while it is resident. */
  readonly native?: NativeProgram;
  readonly onBoard?: OnBoard;
  readonly binary: ProgramBinary;
  readonly kernels: ReadonlyMap<string, DeviceKernel>;
  readonly origin: Origin;
  readonly log: string;
  /** What it was built from, if it went through the pipeline. */
  readonly request?: CompileRequest;
  /** Builds the twins that it lacks, if anything can. */
  readonly twinShop?: TwinShop;
  /** Builds it again without its asserts, if anything can. */
  readonly withoutAsserts?: () => Promise<Loaded>;
  /** As in `ProgramBuild`. */
  readonly key?: string;
  readonly checksum?: string;
}

export interface LoadHow {
  readonly origin: Origin;
  readonly declared?: Declared;
  /** Whether the caller wants the device programmed at once. */
  readonly now?: boolean;
}

const noBinary: ProgramBinary = { bytes: new Uint8Array(), flags: [] };

export function withoutCode(
  device: Device,
  origin: Origin,
  kernels: Loaded['kernels'] = new Map(),
): Loaded {
  return { device, binary: noBinary, kernels, origin, log: '' };
}

function refusalOf(status: number, device: Device, binary: ProgramBinary, log = ''): BuildError {
  const [here, { target = here }] = [describeTarget(device), binary];
  const cause = target === here ? '' : `It was built for ${target}, and this is ${here}. `;
  const headline =
    binary === noBinary
      ? `${device.name} lists these built-in kernels, but its driver cannot provide them`
      : `${device.name} refused the binary. ${cause}Build it again from source`;
  return new BuildError(status, headline, log);
}

/** `build` is whatever the program still needs. If anything fails, the program is released. */
export async function loadKernels(
  native: NativeProgram,
  binary: ProgramBinary,
  { origin, declared = new Map() }: LoadHow,
  build?: () => Promise<OpenCLError | undefined>,
): Promise<Loaded> {
  try {
    const { device } = native;
    const refusal = await build?.();
    if (refusal && !(binary === noBinary && refusesToBuildBuiltIns(refusal.code)))
      throw refusalOf(refusal.status, device, binary, native.log);
    const kernels = await createDeviceKernels(native, binary, declared);
    const signatures = [...kernels.values()].map(({ signature }) => signature);
    const log = refusal ? '' : native.log;
    return { device, native, binary: { ...binary, signatures }, kernels, origin, log };
  } catch (error) {
    native.dispose();
    throw error;
  }
}

/** Kernels as their binary describes them, with no driver. They get their handles later. */
export function describedKernels(
  owner: ProgramOwner,
  device: Device,
  binary: ProgramBinary,
  limits: ReadonlyMap<string, GroupLimits>,
  { origin, declared = new Map() }: LoadHow,
): Loaded {
  const described = (binary.signatures ?? []).flatMap(({ name, parameters }) => {
    const found = limits.get(name);
    return found ? [[name, { observe: () => parameters, found }] as const] : [];
  });
  const kernels = kernelsOf(homeOf(owner, device, binary), binary, declared, new Map(described));
  const signatures = [...kernels.values()].map(({ signature }) => signature);
  return { device, binary: { ...binary, signatures }, kernels, origin, log: '' };
}

export async function loadInDriver(
  owner: ProgramOwner,
  device: Device,
  binary: ProgramBinary,
  how: LoadHow,
): Promise<Loaded> {
  const module = isSpirv(binary.bytes) ? readSpirv(binary.bytes, 'The binary') : undefined;
  if (module) assertTakesSpirv(module, device.info);
  const created = module
    ? NativeProgram.fromSpirv(owner, device, binary.bytes)
    : NativeProgram.fromBinary(owner, device, binary.bytes);
  const native = await created.catch((error: unknown) => {
    throw error instanceof OpenCLError && error.call
      ? refusalOf(error.status, device, binary)
      : error;
  });
  const described = { signatures: module?.signatures, ...binary };
  return loadKernels(native, described, how, () => native.build(binary.flags));
}

/** A binary for another board is refused before any driver sees it. */
export async function loadProgram(
  owner: ProgramOwner,
  device: Device,
  binary: ProgramBinary,
  how: LoadHow,
): Promise<Loaded> {
  const { board, emulatesBoards } = backingOf(device).traits;
  // An ordinary device may be the host that a simulated board's binary was compiled by.
  const wanted = board ? boardOf(binary) : !emulatesBoards && intelIdentity(binary.bytes).board;
  if (wanted && wanted !== board?.name) {
    const here = board?.name ?? device.name;
    throw invalidBinary(
      `The binary is for the board ${wanted}, but this is ${here}. Build it for this one`,
    );
  }
  return owner.programmer.load(device, binary, how);
}

/** Whether bytes that no checksum protects end the process of the device's driver. */
export async function crashesDriver(device: Device, bytes: Uint8Array): Promise<boolean> {
  // A translator of SPIR-V ends the process on a module that it cannot make sense of.
  const module = isSpirv(bytes) && readSpirv(bytes, 'The binary');
  const hazardous = module
    ? !spirvObstacle(module, device.info)
    : !isSealed(programBinaryFormat, bytes) && isTrustedBlindly(bytes, device.platform.name);
  return hazardous && (await import('../toolchain/isolation.js')).crashOn(device, bytes);
}

/** Loads what a user or a bundle gives: clhost's own binary, a driver's, or SPIR-V. */
export async function loadBytes(
  owner: ProgramOwner,
  device: Device,
  bytes: Uint8Array,
  how?: Omit<LoadHow, 'origin'>,
): Promise<Loaded> {
  if (await crashesDriver(device, bytes))
    throw invalidBinary(
      `The binary is damaged: it crashes the driver of ${device.name}. Build it again`,
    );
  return loadProgram(owner, device, await unpack(bytes), { ...how, origin: 'binary' });
}

export async function loadBuiltInKernels(
  owner: ProgramOwner,
  device: Device,
  names: readonly string[],
  declared: Declared,
): Promise<Loaded> {
  const native = await NativeProgram.fromBuiltIn(owner, device, names);
  return loadKernels(native, noBinary, { origin: 'built-in', declared }, () => native.build([]));
}

/** The kernels that a device has without being programmed: its built-in ones, if it can provide them. */
export async function loadResident(owner: ProgramOwner, device: Device): Promise<Loaded> {
  const none = withoutCode(device, 'built-in');
  const names = device.info.builtInKernels ?? [];
  if (names.length === 0) return none;
  return owner.programmer.builtIn(device, names, new Map()).catch((error: unknown) => {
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
  const home = homeOf(owner, device, { ...noBinary, foreign: true });
  const kernels = signatures.map((one) => [one.name, new DeviceKernel(home, one)] as const);
  return withoutCode(device, origin, new Map(kernels));
}
