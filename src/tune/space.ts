/** The candidates of a search, and the order in which they are tried. */
import { createHash } from 'node:crypto';
import { checkEntries, checkList, mismatch } from '../base/input.js';
import type { Extent } from '../index.js';

export type DefineValue = string | number | bigint | boolean;

/** The values to try for each define. */
export type Choices = Readonly<Record<string, readonly DefineValue[]>>;

/** One value for each define. */
export type DefinesOf<Given extends Choices> = {
  readonly [Name in keyof Given]: Given[Name][number];
};

export interface Candidate<Given extends Choices = Choices> {
  readonly defines: DefinesOf<Given>;
  /** Undefined leaves the choice to the kernel or to clhost. */
  readonly local: Extent | undefined;
}

export interface Space<Given extends Choices = Choices> {
  /** The values to try for each define. The first of each make the first candidate. */
  readonly defines?: Given;
  /** The work-group sizes to try. */
  readonly local?:
    | readonly (Extent | undefined)[]
    | ((defines: DefinesOf<Given>) => readonly (Extent | undefined)[]);
  /** Whether a candidate is worth trying. */
  readonly where?: (candidate: Candidate<Given>) => boolean;
}

/** The candidates that share one program. */
export interface Variant {
  readonly defines: Candidate['defines'];
  /** The position of each define's value in its list. */
  readonly place: readonly number[];
  readonly locals: readonly Candidate['local'][];
}

const mostCombinations = 1_000_000;

function checkChoices(value: unknown, subject: string): unknown[] {
  const list = checkList(value, subject);
  if (list.length === 0) throw mismatch(subject, 'at least one value to try', value);
  return list;
}

export function variantsOf(space: Space, caller: string): Variant[] {
  const { local = [undefined], where = () => true } = space;
  const axes = checkEntries(space.defines ?? {}, `${caller}: 'defines'`).map(([name, values]) => ({
    name,
    values: checkChoices(values, `${caller}: the define ${name}`) as DefineValue[],
  }));
  const combinations = axes.reduce((count, { values }) => count * values.length, 1);
  if (combinations > mostCombinations) {
    throw new RangeError(
      `${caller}: the defines have ${combinations} combinations, and the limit is ${mostCombinations}. Give fewer values.`,
    );
  }
  const variants: Variant[] = [];
  const visit = (place: readonly number[]): void => {
    const axis = axes[place.length];
    if (axis) {
      for (const index of axis.values.keys()) visit([...place, index]);
      return;
    }
    const entries = axes.map(({ name, values }, at) => [name, values[place[at] as number]]);
    const defines = Object.freeze(Object.fromEntries(entries) as Variant['defines']);
    const offered = checkList(
      typeof local === 'function' ? local(defines) : local,
      `${caller}: 'local'`,
    );
    const locals = (offered as Variant['locals']).filter((local) => where({ defines, local }));
    if (locals.length > 0) variants.push({ defines, place, locals });
  };
  visit([]);
  if (variants.length > 0) return variants;
  throw new RangeError(`${caller}: 'local' and 'where' leave no candidate to try.`);
}

/** The same for equal candidates, in any process. */
export function nameOf({ defines, local }: Candidate): string {
  const words = Object.entries(defines).map(([name, value]) => `${name}=${String(value)}`);
  if (local !== undefined) words.push(`local ${[local].flat().join(' x ')}`);
  return words.join(', ') || 'the only candidate';
}

export function checksumOf(variants: readonly Variant[], key: string): string {
  const hash = createHash('sha256').update(JSON.stringify(key));
  for (const { defines, locals } of variants)
    for (const local of locals) hash.update(`${nameOf({ defines, local })}\n`);
  return hash.digest('hex');
}

function distance(a: Variant, b: Variant): number {
  return a.place.reduce((sum, index, axis) => sum + Math.abs(index - (b.place[axis] as number)), 0);
}

/**
 * Gives every variant once, the first one first. Time may run out at any point, so it takes turns between
 * a jump to anywhere, which finds the good regions, and a neighbor of the best so far, which climbs them.
 */
export function* searchOrder(
  variants: readonly Variant[],
  best: () => Variant | undefined,
): Generator<Variant> {
  const untried = [...variants];
  for (let turn = 0; untried.length > 0; turn++) {
    // Multiples of the golden ratio spread evenly, however many are taken.
    let index = Math.floor(((turn * 0.618_033_988_75) % 1) * untried.length);
    const leader = best();
    if (leader && turn % 3 !== 1) {
      for (const [other, variant] of untried.entries())
        if (distance(variant, leader) < distance(untried[index] as Variant, leader)) index = other;
    }
    yield* untried.splice(index, 1);
  }
}
