import { CL, type cl_sampler } from '../../../ffi/index.js';
import { Resource, type Owner } from '../lifetime/index.js';
import { checkBoolean, checkChoice, checkOptions, description } from '../../base/input.js';
import { showAs } from '../../base/internal.js';
import { filtersOnlyWithAddressing, letsKernelsTrap } from '../../base/quirks.js';

const addressings = {
  'clamp-to-edge': CL.ADDRESS_CLAMP_TO_EDGE,
  clamp: CL.ADDRESS_CLAMP,
  repeat: CL.ADDRESS_REPEAT,
  'mirrored-repeat': CL.ADDRESS_MIRRORED_REPEAT,
  none: CL.ADDRESS_NONE,
};

const filters = { nearest: CL.FILTER_NEAREST, linear: CL.FILTER_LINEAR };

export interface SamplerOptions {
  /** Whether coordinates run from 0 to 1. By default they count pixels. */
  readonly normalized?: boolean;
  /** What lies outside the image. By default `'clamp-to-edge'`; `'clamp'` is the border colour. */
  readonly addressing?: keyof typeof addressings;
  /** By default `'nearest'`. */
  readonly filter?: keyof typeof filters;
}

/** How a kernel reads an image. It is a plain value: good in any context, with nothing to dispose. */
export class Sampler {
  readonly normalized: boolean;
  readonly addressing: keyof typeof addressings;
  readonly filter: keyof typeof filters;

  constructor(options?: SamplerOptions) {
    const checked = checkOptions(options, ['normalized', 'addressing', 'filter'], 'sampler');
    const { addressing = 'clamp-to-edge', filter = 'nearest' } = checked;
    this.normalized = checkBoolean(checked.normalized, "sampler: 'normalized'") ?? false;
    this.addressing = checkChoice(addressing, addressings, "sampler: 'addressing'");
    this.filter = checkChoice(filter, filters, "sampler: 'filter'");
    if (this.addressing.endsWith('repeat') && !this.normalized) {
      throw new RangeError(`sampler: '${this.addressing}' needs \`normalized: true\`.`);
    }
    Object.freeze(this);
  }

  get [description](): string {
    return 'a sampler';
  }
}

showAs(Sampler.prototype, 'Sampler', ['normalized', 'addressing', 'filter']);

/** The argument for a `sampler_t`. */
export function sampler(options?: SamplerOptions): Sampler {
  return new Sampler(options);
}

/** There are only sixteen different samplers, so a context keeps those it has used until it closes. */
class DriverSamplers extends Resource {
  override readonly noun = 'sampler';
  readonly #made = new Map<string, { handle: cl_sampler; release: () => void }>();

  handleOf({ normalized, addressing, filter }: Sampler): cl_sampler {
    const { cl, handle: context, releaser, devices } = this.owner;
    const needsAddressing = devices.some(
      ({ platform, type }) =>
        filtersOnlyWithAddressing(platform.name) || letsKernelsTrap(platform.name, type),
    );
    if (addressing === 'none' && needsAddressing) addressing = 'clamp-to-edge';
    const codes = [Number(normalized), addressings[addressing], filters[filter]] as const;
    const known = this.#made.get(codes.join());
    if (known) return known.handle;
    const handle = cl.clCreateSampler(context, ...codes);
    this.#made.set(codes.join(), { handle, release: releaser.adopt('clReleaseSampler', handle) });
    return handle;
  }

  protected override free(): void {
    for (const { release } of this.#made.values()) release();
  }
}

const samplersOf = (owner: Owner): DriverSamplers => new DriverSamplers(owner);

export function samplerHandle(owner: Owner, value: Sampler): cl_sampler {
  return owner.slot(samplersOf).handleOf(value);
}
