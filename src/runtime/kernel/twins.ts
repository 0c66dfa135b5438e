/** The twins of one kernel: any that its binary has, and those that are built for the launches at hand. */
import type { cl_kernel } from '../../../ffi/index.js';
import { warnOnce } from '../../base/warning.js';
import type { Coverage, TwinOrder } from '../../language/signature.js';
import type { LaunchHook } from './hook.js';
import { limitsOf } from './limits.js';
import type { WorkSizes } from './range.js';
import { product, type Sizes } from './shape.js';
import { TwinKernel, type Original, type Reporter, type TwinCode } from './twin.js';

/** What a kernel's program does for its twins. */
export interface TwinSource {
  readonly twin: (reporter: Reporter) => readonly LaunchHook[];
  /** Gives a reason if the twin cannot be had. None where nothing can be compiled. */
  readonly orderTwin?: (order: TwinOrder) => Promise<TwinCode | string>;
}

/** After so many twins with some of the checks, the next one gets them all. */
const maxPartial = 3;
/** A GPU has the registers for a group of this size, however many the checks take. */
const safeGroup = 256;

const isSameGroup = (a?: Sizes, b?: Sizes): boolean => a === b || a?.join() === b?.join();

/** Both lists are in order. */
function includes(all?: readonly number[], some?: readonly number[]): boolean {
  if (!all || !some) return !all;
  let at = 0;
  for (const item of all) if (item === some[at]) at++;
  return at === some.length;
}

export class Twins {
  /** Why the kernel runs as it was written after all, once a twin has failed to compile. */
  refusal: string | undefined;
  readonly #ordered: (Coverage & { readonly twin: TwinKernel })[] = [];
  #own: TwinKernel | undefined;
  /** A larger group may be refused, unless the twin is compiled for it. */
  readonly #largestGroup: number;

  /** `inBinary` serves any launch. */
  constructor(
    private readonly original: Original,
    private readonly inBinary: cl_kernel | undefined,
  ) {
    const { owner, device } = original;
    this.#largestGroup = inBinary ? limitsOf(owner.cl, device, inBinary).largestGroup : safeGroup;
  }

  canGuard({ orderTwin }: TwinSource): boolean {
    const { sites, isSeparable } = this.original.plain.signature.twin ?? {};
    return !this.refusal && !!((this.inBinary && sites) ?? (orderTwin && isSeparable));
  }

  choose(
    source: TwinSource,
    doubts: Coverage['doubts'],
    sizes: WorkSizes,
    isSimple: boolean,
  ): TwinKernel | undefined {
    const { original, inBinary } = this;
    const { sites, isSeparable } = original.plain.signature.twin ?? {};
    const order = isSeparable ? source.orderTwin : undefined;
    const local = this.#groupToKnow(sizes);
    if (!order || (inBinary && !local))
      return (
        inBinary &&
        (this.#own ??= new TwinKernel(original, { kernel: inBinary, sites }, source.twin))
      );
    for (const one of this.#ordered) {
      const takesBuffers = isSimple || !one.isSimple;
      if (takesBuffers && isSameGroup(one.local, local) && includes(one.doubts, doubts))
        return one.twin;
    }
    const coverage = this.#widened({ doubts, local, isSimple });
    const twin = new TwinKernel(original, () => this.#build(order, coverage), source.twin);
    this.#ordered.push({ ...coverage, twin });
    return twin;
  }

  #groupToKnow({ local }: WorkSizes): Sizes | undefined {
    const { ignoresGroups, plain } = this.original;
    const isAtRisk = !!local && product(local) > this.#largestGroup;
    return isAtRisk && !ignoresGroups && !plain.limits?.requiredLocal ? local : undefined;
  }

  /** A new twin also serves the launches so far, so that a kernel soon has all that it needs. */
  #widened(wanted: Coverage): Coverage {
    const { local } = wanted;
    const all = [...this.#ordered.filter((one) => isSameGroup(one.local, local)), wanted];
    const isSimple = all.every((one) => one.isSimple);
    if (all.length > maxPartial || !wanted.doubts) return { local, isSimple };
    const doubts = [...new Set(all.flatMap((one) => one.doubts ?? []))].sort((a, b) => a - b);
    return { doubts, local, isSimple };
  }

  async #build(
    order: NonNullable<TwinSource['orderTwin']>,
    coverage: Coverage,
  ): Promise<TwinCode | undefined> {
    const { name, proof } = this.original.plain.signature;
    const code = await order({ kernel: name, proof, ...coverage });
    if (typeof code !== 'string') return code;
    this.refusal = code;
    warnOnce('CLHOST_GUARD', name + code, `${name} runs without guards, since ${code}.`);
    return undefined;
  }
}
