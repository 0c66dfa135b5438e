/** The kernels of a program on one device, each with the signature that its launches are checked against. */
import { originalName } from '../../base/quirks.js';
import type { ProgramBinary } from '../../format/program-binary.js';
import { declarationOf, fitsType, twinPrefix, type Parameter } from '../../language/signature.js';
import { backingOf, type Device } from '../../runtime/device/index.js';
import { DeviceKernel, type KernelHome } from '../../runtime/kernel/index.js';
import type { MemoryOwner } from '../../runtime/memory/index.js';
import type { NativeProgram } from '../toolchain/index.js';
import { kernelParameters } from '../toolchain/reflection.js';
import { mayUsePipes, networksOf, PipeHook } from './pipe-hook.js';

/** The signatures that the caller gave, by kernel. */
export type Declared = ReadonlyMap<string, readonly Parameter[]>;

/** A wrong signature could have bytes taken for a handle, so it must agree with what is known. */
function agrees(given: readonly Parameter[], known: readonly Parameter[]): boolean {
  const kind = ({ addressSpace }: Parameter): string => addressSpace.replace('constant', 'global');
  const fits = (parameter: Parameter, index: number): boolean => {
    const actual = known[index] as Parameter;
    // SPIR-V tells no sign, and of some pointers nothing at all.
    const loosely =
      actual.resolvedType === 'void' ||
      (actual.signless && parameter.resolvedType === `u${actual.resolvedType ?? ''}`);
    return kind(parameter) === kind(actual) && (loosely || fitsType(parameter, actual));
  };
  return given.length === known.length && given.every(fits);
}

export function homeOf(
  owner: MemoryOwner,
  device: Device,
  { flags, foreign }: ProgramBinary,
): KernelHome {
  // What a binary from elsewhere was compiled for is the driver's to know.
  const modern = foreign || flags.some((flag) => /^-cl-std=CL(?!1)/i.test(flag));
  const supported =
    device.info.nonUniformWorkGroupSupport ?? device.info.version.startsWith('OpenCL 2');
  return {
    owner,
    device,
    nonUniform: supported && modern && !flags.includes('-cl-uniform-work-group-size'),
  };
}

/** A kernel as a driver has it, or as its binary describes it. */
interface Found {
  readonly found: ConstructorParameters<typeof DeviceKernel>[2];
  observe(): readonly Parameter[];
}

export async function createDeviceKernels(
  native: NativeProgram,
  binary: ProgramBinary,
  declared: Declared,
): Promise<Map<string, DeviceKernel>> {
  const { owner, device, handle: program } = native;
  const written = new Set([
    ...(binary.signatures ?? []).map(({ name }) => name),
    ...declared.keys(),
  ]);
  const all = new Map<string, Found>();
  const kernels = await native.kernels();
  for (const [given, kernel] of kernels) {
    if (given.startsWith(twinPrefix)) continue;
    const name = originalName(given, written);
    // A board loads its programs again, and keeps nothing of a record in between.
    const twin = backingOf(device).traits.board ? undefined : kernels.get(twinPrefix + name);
    const observe = (): Parameter[] => kernelParameters(owner.cl, kernel);
    all.set(name, { found: { program, kernel, twin }, observe });
  }
  return kernelsOf(homeOf(owner, device, binary), binary, declared, all);
}

export function kernelsOf(
  home: KernelHome,
  binary: ProgramBinary,
  declared: Declared,
  handles: ReadonlyMap<string, Found>,
): Map<string, DeviceKernel> {
  const signatures = new Map(binary.signatures?.map((signature) => [signature.name, signature]));
  for (const name of declared.keys()) {
    if (handles.has(name)) continue;
    throw new TypeError(
      `'signatures' names ${name}, but the kernels are: ${[...handles.keys()].join(', ')}.`,
    );
  }
  const networks = networksOf(binary.signatures ?? []);
  const kernels = [...handles].map(([name, one]) => {
    const stored = signatures.get(name);
    const recorded = stored?.parameters;
    const observed = recorded && !binary.foreign ? recorded : one.observe();
    const known = recorded && agrees(recorded, observed) ? recorded : observed;
    const parameters = declared.get(name) ?? known;
    if (!agrees(parameters, known)) {
      const [given, actual] = [parameters, known].map((list) =>
        list.map(declarationOf).join(', '),
      ) as [string, string];
      throw new TypeError(
        `${name}: the signature says (${given}), but the kernel takes (${actual}).`,
      );
    }
    const signature = { ...stored, name, parameters };
    const made = new DeviceKernel(home, signature, one.found);
    if (mayUsePipes(signature, home.device))
      made.hooks.push(new PipeHook(signature, networks.get(name)));
    return [name, made] as const;
  });
  return new Map(kernels);
}
