/** From a binary to kernels that can be launched. */
import { CL, OpenCLError } from '../../ffi/index.js';
import type { ContextState } from '../context/state.js';
import type { Device } from '../device/device.js';
import { DeviceKernel } from '../kernel/launch.js';
import { kernelParameters } from '../kernel/reflection.js';
import { declarationOf, type Parameter } from '../kernel/signature.js';
import { BuildError } from './build-error.js';
import type { Image } from './container.js';
import { NativeProgram } from './native.js';

export type Origin = 'compiler' | 'library' | 'binary' | 'built-in';

/** A program on one device. */
export interface Loaded {
  readonly native: NativeProgram;
  readonly image: Image;
  readonly kernels: ReadonlyMap<string, DeviceKernel>;
  readonly origin: Origin;
  readonly log: string;
}

/** The signatures that the caller gave, by kernel. */
export type Declared = ReadonlyMap<string, readonly Parameter[]>;

export function targetOf({ platform, name, info }: Device): string {
  return `${platform.name} | ${name} | ${info.driverVersion}`;
}

function isSpirv(bytes: Uint8Array): boolean {
  return ['03022307', '07230203'].includes(Buffer.from(bytes.subarray(0, 4)).toString('hex'));
}

/** A wrong signature could have bytes taken for a handle, so it must agree with what the driver knows. */
function confirm(name: string, given: readonly Parameter[], known: readonly Parameter[]): void {
  const kind = ({ addressSpace }: Parameter): string => addressSpace.replace('constant', 'global');
  const fits = (parameter: Parameter, index: number): boolean => {
    const actual = known[index] as Parameter;
    const sameType = (actual.resolvedType ?? parameter.resolvedType) === parameter.resolvedType;
    return kind(parameter) === kind(actual) && sameType;
  };
  if (given.length === known.length && given.every(fits)) return;
  const list = (parameters: readonly Parameter[]): string =>
    parameters.map(declarationOf).join(', ');
  throw new TypeError(
    `${name}: the signature says (${list(given)}), but the kernel takes (${list(known)}).`,
  );
}

async function createKernels(
  native: NativeProgram,
  image: Image,
  declared: Declared,
): Promise<Map<string, DeviceKernel>> {
  const { owner, device, handle } = native;
  const nonUniform =
    (device.info.nonUniformWorkGroupSupport ?? device.info.version.startsWith('OpenCL 2')) &&
    (!image.target || image.flags.some((flag) => /^-cl-std=CL(?!1)/i.test(flag))) &&
    !image.flags.includes('-cl-uniform-work-group-size');
  const home = { owner, device, program: handle, nonUniform };
  const recorded = new Map(image.signatures?.map(({ name, parameters }) => [name, parameters]));
  const handles = await native.kernels();
  for (const name of declared.keys()) {
    if (handles.has(name)) continue;
    throw new TypeError(
      `'signatures' names ${name}, but the kernels are: ${[...handles.keys()].join(', ')}.`,
    );
  }
  const kernels = [...handles].map(([name, kernel]) => {
    const known = recorded.get(name) ?? kernelParameters(owner.cl, kernel);
    const given = declared.get(name);
    if (given) confirm(name, given, known);
    return [name, new DeviceKernel(home, kernel, { name, parameters: given ?? known })] as const;
  });
  return new Map(kernels);
}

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
  const here = targetOf(device);
  const cause =
    target && target !== here ? `It was built for ${target}, and this is ${here}. ` : '';
  return new BuildError(
    status,
    `${device.name} refused the binary. ${cause}Build it again from source`,
    log,
  );
}

export async function loadImage(
  owner: ContextState,
  device: Device,
  image: Image,
  origin: Origin,
  declared: Declared = new Map(),
): Promise<Loaded> {
  const create = isSpirv(image.binary) ? 'fromSpirv' : 'fromBinary';
  const native = await NativeProgram[create](owner, device, image.binary).catch(
    (error: unknown) => {
      throw error instanceof OpenCLError && error.call ? refusalOf(error, device, image) : error;
    },
  );
  return finishLoading(native, image, origin, declared);
}

export async function loadBuiltInKernels(
  owner: ContextState,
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
  const native = await NativeProgram.fromBuiltIn(owner, device, names);
  return finishLoading(native, { binary: new Uint8Array(), flags: [] }, 'built-in', declared);
}
