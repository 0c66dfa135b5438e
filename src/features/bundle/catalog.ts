/** A bundle's images, in sets by their kernels. */
import { OpenCLError } from '../../../ffi/index.js';
import { describe } from '../../base/input.js';
import { unknownConstant } from '../../build/program/constants.js';
import { bundleImageFormats, summaryOf, titleOf } from '../../format/bundle-image.js';
import type { BundleImage, StoredImage } from '../../format/bundle-image.js';
import { readSpirv, type SpirvConstant, type SpirvModule } from '../../format/spirv.js';
import { invalidBinary } from '../../language/build-error.js';
import { namesIn } from '../../language/reader/tokens.js';

const maxListed = 20;

/** An image, and what can be read from its code. */
export class Candidate {
  readonly summary: BundleImage;
  readonly module: SpirvModule | undefined;
  readonly constants: readonly SpirvConstant[];
  #identifiers: ReadonlySet<string> | undefined;

  constructor(readonly image: StoredImage) {
    this.summary = summaryOf(image);
    this.module = image.format === 'spirv' ? readSpirv(image.code, image.name) : undefined;
    const byId = new Map(this.module?.constants.map((constant) => [constant.id, constant]));
    this.constants = Object.entries(image.constants).flatMap(([name, id]) => {
      const constant = byId.get(id);
      return constant ? { ...constant, name } : [];
    });
  }

  get source(): string {
    return new TextDecoder().decode(this.image.code);
  }

  hasConstant(name: string): boolean {
    const { format, headers, flags } = this.image;
    if (format !== 'source') return this.constants.some((constant) => constant.name === name);
    this.#identifiers ??= namesIn([this.source, ...Object.values(headers), ...flags]);
    return this.#identifiers.has(name);
  }
}

/** The images of the same kernels, best first. */
export type KernelSet = readonly [Candidate, ...Candidate[]];

export class Catalog {
  readonly candidates: readonly Candidate[];
  readonly #byKernel = new Map<string, KernelSet>();
  readonly #unlisted: KernelSet | undefined;

  constructor(
    images: readonly StoredImage[],
    readonly subject: string,
  ) {
    this.candidates = images.map((image) => new Candidate(image));
    const sets = new Map<string, [Candidate, ...Candidate[]]>();
    const rank = ({ image }: Candidate): number => bundleImageFormats.indexOf(image.format);
    for (const candidate of this.candidates.toSorted((a, b) => rank(a) - rank(b))) {
      const key = JSON.stringify([...new Set(candidate.image.kernels)].sort());
      if (sets.get(key)?.push(candidate) === undefined) sets.set(key, [candidate]);
    }
    for (const set of sets.values()) this.#claim(set);
    this.#unlisted = sets.get('[]');
    this.#checkConstantIds();
  }

  get kernels(): string[] {
    return [...this.#byKernel.keys()];
  }

  setOf(name: string): KernelSet {
    const set = this.#byKernel.get(name) ?? this.#unlisted;
    if (set) return set;
    const { kernels } = this;
    const more = kernels.length > maxListed ? ` and ${kernels.length - maxListed} more` : '';
    throw new OpenCLError(
      'CL_INVALID_KERNEL_NAME',
      `${this.subject} has no kernel ${describe(name)}. Kernels: ${kernels.slice(0, maxListed).join(', ')}${more}`,
    );
  }

  /** Whether a constant concerns a set. One that concerns no set of the bundle is an error. */
  concerns(set: KernelSet, name: string): boolean {
    const has = (candidate: Candidate): boolean => candidate.hasConstant(name);
    if (set.some(has)) return true;
    if (this.candidates.some(has)) return false;
    throw unknownConstant(
      name,
      this.subject,
      this.candidates.flatMap(({ constants }) => constants),
    );
  }

  #claim(set: KernelSet): void {
    const [{ image }] = set;
    for (const kernel of image.kernels) {
      const rival = this.#byKernel.get(kernel);
      if (rival && rival !== set) {
        const problem = `has the kernel ${kernel} in ${titleOf(rival[0].image)} and in ${titleOf(image)}, whose other kernels differ`;
        throw invalidBinary(
          `${this.subject} ${problem}. Give both the same kernels, or rename one`,
        );
      }
      this.#byKernel.set(kernel, set);
    }
  }

  #checkConstantIds(): void {
    const first = new Map<string, readonly [number, BundleImage]>();
    for (const { image } of this.candidates) {
      for (const [name, id] of Object.entries(image.constants)) {
        const [earlier, other] = first.get(name) ?? [id, image];
        first.set(name, [earlier, other]);
        if (earlier === id) continue;
        const problem = `gives the constant ${name} the id ${earlier} in ${other.name}, and ${id} in ${image.name}`;
        throw invalidBinary(`${this.subject} ${problem}. Give it one id`);
      }
    }
  }
}
