/** Which image of a set a device gets: the first that fits it, and that its driver takes. */
import { debuglog } from 'node:util';
import { CL } from '../../../ffi/index.js';
import { specialize, type Constant } from '../../build/program/constants.js';
import { twinsFor } from '../../build/program/guarding.js';
import {
  buildForDevice,
  loadBytes,
  readCompileOptions,
  readSignatures,
  type Loaded,
  type ProgramOwner,
} from '../../build/program/index.js';
import { titleOf, type BundleImage } from '../../format/bundle-image.js';
import { unpack } from '../../format/program-binary.js';
import { spirvObstacle } from '../../format/spirv.js';
import { BuildError, invalidBinary, isLasting, LibraryMiss } from '../../language/build-error.js';
import { embed } from '../../language/embedded.js';
import type { CompileRequest } from '../../language/toolchain.js';
import { binaryTarget, describeTarget, type Device } from '../../runtime/device/index.js';
import type { Sources } from '../../runtime/kernel/index.js';
import { modeOf, type Guard } from '../../settings/index.js';
import type { Candidate, KernelSet } from './catalog.js';
import { dumpImage, type Switches } from './switches.js';

/** What `bundle.explain` says of one device. */
export interface BundleSelection {
  readonly device: Device;
  /** The image that it runs, or will try next. None if nothing is left to try. */
  readonly chosen: BundleImage | undefined;
  /** The kernel's other images, best first, each with why it is not the one. */
  readonly others: readonly { readonly image: BundleImage; readonly reason: string }[];
}

/** A caller's `BundleOptions`, checked. */
export interface VariantOptions {
  readonly devices: readonly Device[];
  /** More compiler options, a word each. */
  readonly words: readonly string[];
  readonly constants: readonly Constant[];
  readonly guard: Guard;
}

const debug = debuglog('clhost');

/** The choosing and building for one set of images, in one context and with one choice of options. */
export class Selector {
  readonly #rejections = new Map<Device, Map<Candidate, BuildError>>();

  constructor(
    private readonly owner: ProgramOwner,
    private readonly set: KernelSet,
    readonly options: VariantOptions,
    private readonly switches: Switches,
  ) {}

  /** What the errors of its kernels quote. */
  get sources(): Sources {
    const { image, source } = this.set.find((one) => one.image.format === 'source') ?? {};
    return { file: image?.name, text: source, headers: image?.headers };
  }

  explain(device: Device): BundleSelection {
    const reasons = this.set.map((candidate) => this.#reason(candidate, device));
    const chosen = this.set[reasons.indexOf(undefined)]?.summary;
    const others = this.set
      .map(({ summary }, index) => ({
        image: summary,
        reason: reasons[index] ?? 'a better image fits',
      }))
      .filter(({ image }) => image !== chosen);
    return { device, chosen, others };
  }

  async load(device: Device, signal: AbortSignal): Promise<Loaded> {
    const rejections = new Map<Candidate, BuildError>();
    this.#rejections.set(device, rejections);
    for (const candidate of this.set) {
      if (this.#obstacle(candidate, device)) continue;
      const { dumpFolder } = this.switches;
      if (dumpFolder) await dumpImage(dumpFolder, candidate.image);
      debug('trying %s on %s', titleOf(candidate.image), device.name);
      try {
        return await this.#load(candidate, device, signal);
      } catch (error) {
        if (!isLasting(error) && !(error instanceof LibraryMiss)) throw error;
        rejections.set(candidate, error as BuildError);
      }
    }
    throw this.#failure(device, [...rejections.values()]);
  }

  get #builds(): boolean {
    return modeOf(this.owner.settings).source === 'built';
  }

  #reason(candidate: Candidate, device: Device): string | undefined {
    return (
      this.#obstacle(candidate, device) ?? this.#rejections.get(device)?.get(candidate)?.message
    );
  }

  #obstacle(candidate: Candidate, device: Device): string | undefined {
    return unmetRequirement(candidate, device) ?? this.#unmetOption(candidate, device);
  }

  #unmetOption(candidate: Candidate, { info }: Device): string | undefined {
    const { words, constants } = this.options;
    const { flags, linkFlags } = this.switches;
    const { compilerMode, compileCommand } = this.owner.settings;
    const { format } = candidate.image;
    const isBuilt = format === 'source' || (format === 'spirv' && this.#builds);
    if (!isBuilt && (words.length + constants.length > 0 || flags || linkFlags))
      return 'it is loaded as it is, so it takes no other options or constants';
    const [unknown] = constants.find(([name]) => !candidate.hasConstant(name)) ?? [];
    if (unknown !== undefined) return `it has no constant ${unknown}`;
    if (format === 'spirv' && words.some((word) => word.startsWith('-D')))
      return 'it has no macros to define';
    if (format === 'source' && !this.#builds)
      return `compile mode '${compilerMode}' builds no source`;
    const needsCompiler = isBuilt && modeOf({ compilerMode }).compiles && !compileCommand;
    return needsCompiler && !info.compilerAvailable ? 'the device has no compiler' : undefined;
  }

  #request(candidate: Candidate): CompileRequest {
    const { image } = candidate;
    const { flags = image.flags, linkFlags = image.linkFlags } = this.switches;
    const given = readCompileOptions({ flags: [...flags, ...this.options.words] }, image.name);
    const code =
      image.format === 'spirv' ? { source: '', spirv: image.code } : { source: candidate.source };
    const request = embed<CompileRequest>(
      { ...given, ...code, linkFlags },
      image.headers,
      image.includePaths,
    );
    const known = (candidate.module ? [candidate] : this.set).flatMap(({ constants }) => constants);
    return specialize(request, this.options.constants, known);
  }

  /** Whether clhost built an image without the guards that the source beside it would get here. */
  async #lacksGuards({ image }: Candidate, device: Device): Promise<boolean> {
    const { settings } = this.owner;
    const isSource = (one: Candidate): boolean =>
      one.image.format === 'source' && !this.#obstacle(one, device);
    if (image.format !== 'native' || !modeOf(settings).compiles || !this.set.some(isSource))
      return false;
    if (twinsFor(device, settings, this.options.guard) !== 'guard') return false;
    const { foreign, signatures = [] } = await unpack(image.code);
    return !foreign && signatures.some(({ guarded }) => !guarded);
  }

  async #load(candidate: Candidate, device: Device, signal: AbortSignal): Promise<Loaded> {
    const { name, format, code, signatures } = candidate.image;
    if (await this.#lacksGuards(candidate, device))
      throw invalidBinary('It was built without guards');
    const declared = readSignatures(signatures, name);
    if (format !== 'source' && !(format === 'spirv' && this.#builds))
      return loadBytes(this.owner, device, code, { declared });
    const { devices, guard } = this.options;
    const [{ owner }, request] = [this, this.#request(candidate)];
    return buildForDevice({ owner, device, devices, request, file: name, declared, guard, signal });
  }

  /** It has the status and the log of the last image that was tried. */
  #failure(device: Device, rejections: readonly BuildError[]): BuildError {
    const { status = CL.INVALID_BINARY, log = '' } = rejections.at(-1) ?? {};
    const lines = this.explain(device).others.map(
      ({ image, reason }) => `- ${titleOf(image)}: ${reason.replaceAll('\n', '\n  ')}`,
    );
    const advice = rejections.length
      ? []
      : ['Add source to the bundle, or build it for this device.'];
    const Kind = rejections.every(isLasting) ? BuildError : LibraryMiss;
    return new Kind(
      status,
      `No image of the bundle works on ${device.name}`,
      log,
      [...lines, ...advice].join('\n'),
    );
  }
}

function unmetRequirement({ image, module }: Candidate, device: Device): string | undefined {
  const { target, device: name = device.name, extensions = [] } = image.requires;
  const here = describeTarget(device);
  if (target !== undefined && target !== here && target !== binaryTarget(device))
    return `it is for ${target}, and this is ${here}`;
  if (name !== device.name) return `it is for ${name}, and this is ${device.name}`;
  const portableBitcode = image.format === 'llvm' && !target && !image.requires.device;
  const missing = [...extensions, ...(portableBitcode ? ['cl_khr_spir'] : [])].find(
    (extension) => !device.info.extensions.includes(extension),
  );
  const obstacle = missing ? `lacks ${missing}` : module && spirvObstacle(module, device.info);
  return obstacle && `the device ${obstacle}`;
}
