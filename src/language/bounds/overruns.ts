/**
 * Refuses a launch that is sure to overrun an argument. It looks for a witness: one work-item for which
 * an access's guards hold, and its offset lies outside. Where it looks is a matter of guessing well,
 * at the ends of the range and wherever a comparison changes. What it finds is computed exactly.
 */
import { entryOf } from '../../base/maps.js';
import type { Signature } from '../signature.js';
import { evaluator, type Evaluator, type Sizes, type WorkItem } from './evaluation.js';
import { numberOf } from './launch.js';
import { operandsOf, type Access, type Argument, type Term } from './terms.js';

/** Takes each argument as a number, a bigint, memory with a `size`, the bytes of local memory, or null. */
export type OverrunCheck = (sizes: Sizes, args: readonly unknown[]) => void;

interface Axis {
  /** The guards that can be decided once this axis and those above it have a position. */
  readonly guards: Evaluator[];
  /** For each comparison that changes along it, the difference between its sides. */
  readonly differences: Evaluator[];
  isUsed: boolean;
}

interface Target {
  readonly access: Access;
  readonly offset: Evaluator;
  least: number;
  most: number;
}

/** How many operators one launch may evaluate, which takes some tens of microseconds. The guard finds the rest. */
const budget = 6000;

const partsOf = (term: Term): Term[] => [term, ...operandsOf(term).flatMap(partsOf)];

function axesOf(term: Term): number[] {
  return partsOf(term).flatMap((part) =>
    typeof part !== 'number' && part[0] === 'get' && part[1].endsWith('_id') ? part[2] : [],
  );
}

/** Accesses that have the same guards. */
class Search {
  readonly targets: Target[] = [];
  readonly #axes = [0, 1, 2].map((): Axis => ({ guards: [], differences: [], isUsed: false }));
  readonly #compared = new Set<string>();
  /** Roughly the operators of a comparison, and of all targets and guards. */
  #comparisonCost = 0;
  #cost = 0;

  constructor(guards: readonly Term[]) {
    for (const guard of guards) {
      this.#axes[Math.min(2, ...axesOf(guard))]?.guards.push(evaluator(guard));
      this.#note(guard);
    }
  }

  add(access: Access): Target {
    const target = { access, offset: evaluator(access.offset), least: Infinity, most: -Infinity };
    this.targets.push(target);
    this.#note(access.offset);
    return target;
  }

  run(item: WorkItem): void {
    for (const target of this.targets) [target.least, target.most] = [Infinity, -Infinity];
    this.#visit(item, 2);
  }

  #note(term: Term): void {
    this.#cost += partsOf(term).length;
    for (const axis of axesOf(term)) (this.#axes[axis] as Axis).isUsed = true;
    for (const part of partsOf(term)) {
      if (typeof part === 'number' || (part[0] !== '<' && part[0] !== '==')) continue;
      const key = JSON.stringify(part);
      if (this.#compared.has(key)) continue;
      this.#compared.add(key);
      this.#comparisonCost = Math.max(this.#comparisonCost, partsOf(part).length);
      const difference = evaluator(['-', 'long', part[2], part[3]]);
      for (const axis of new Set(axesOf(part))) this.#axes[axis]?.differences.push(difference);
    }
  }

  #visit(item: WorkItem, axis: number): void {
    const { guards, isUsed } = this.#axes[axis] as Axis;
    for (const position of isUsed ? this.#positions(item, axis) : [0]) {
      if (item.budget < 0) return;
      item.position[axis] = position;
      item.budget -= axis > 0 ? guards.length : this.#cost;
      if (!guards.every((guard) => guard(item))) continue;
      if (axis > 0) this.#visit(item, axis - 1);
      else {
        for (const target of this.targets) {
          const offset = target.offset(item);
          if (offset < target.least) target.least = offset;
          if (offset > target.most) target.most = offset;
        }
      }
    }
  }

  #positions(item: WorkItem, axis: number): number[] {
    const { global, local } = item.sizes;
    const last = (global[axis] ?? 1) - 1;
    const positions = [0];
    const add = (position: number): void => {
      if (position > 0 && position <= last && !positions.includes(position))
        positions.push(position);
    };
    const side = local?.[axis] ?? 1;
    for (const position of [last, side - 1, last - (last % side)]) add(position);
    // The axes below have no position yet, so both their ends are tried.
    for (const isAtEnd of axis > 0 ? [false, true] : [false]) {
      for (let below = 0; below < axis; below++)
        item.position[below] = isAtEnd ? (global[below] ?? 1) - 1 : 0;
      for (const difference of last > 0 ? (this.#axes[axis] as Axis).differences : []) {
        if ((item.budget -= 2 * this.#comparisonCost) < budget / 2) break;
        for (const from of [0, last - 1]) {
          item.position[axis] = from;
          const here = difference(item);
          item.position[axis] = from + 1;
          const root = from - here / (difference(item) - here);
          add(Math.ceil(root) - 1);
          add(Math.round(root));
          add(Math.floor(root) + 1);
        }
      }
    }
    return positions;
  }
}

/** The byte outside `size` that is furthest out, if the target reaches one. */
function strayByte(
  { access: { bytes, partly }, least, most }: Target,
  size: number,
): number | undefined {
  const last = most + (partly ? 0 : bytes - 1);
  if (last >= size) return last;
  return least + (partly ? bytes - 1 : 0) < 0 ? least : undefined;
}

/** Describes the overrun, if there is one. It searches again only when something that matters has changed. */
type Finder = (sizes: Sizes, args: readonly unknown[]) => string | undefined;

function finderOf({ name, parameters }: Signature, given: readonly Access[]): Finder {
  // Each field gets a place of its own among the values.
  const sources = parameters.map((_, index): Argument => ['argument', index]);
  const used = new Set(given.map(({ parameter }) => parameter).filter((index) => index >= 0));
  const places = new Map<string, number>();
  const placed = (term: Term): Term => {
    if (typeof term === 'number' || term[0] === 'get') return term;
    if (term[0] !== 'argument')
      return term.map((part) =>
        typeof part === 'string' ? part : placed(part),
      ) as unknown as Term;
    const index = term[3] ? entryOf(places, term.join(), () => sources.push(term) - 1) : term[1];
    used.add(index);
    return ['argument', index];
  };
  const accesses = given.map((access) => ({
    ...access,
    offset: placed(access.offset),
    guards: access.guards.map(placed),
  }));
  const searches = new Map<string, Search>();
  const targets = accesses.map((access) =>
    entryOf(searches, JSON.stringify(access.guards), () => new Search(access.guards)).add(access),
  );
  const watched = [...used];
  const values = sources.map(() => NaN);
  const item: WorkItem = {
    sizes: { global: [], local: undefined, offset: undefined },
    position: [0, 0, 0],
    values,
    budget,
  };
  let searched: Sizes | undefined;
  let found: string | undefined;

  function search(sizes: Sizes, args: readonly unknown[]): string | undefined {
    [item.sizes, item.budget] = [sizes, budget];
    for (const each of searches.values()) each.run(item);
    for (const target of targets) {
      const { parameter, array, place } = target.access;
      const bytes = array?.bytes ?? values[parameter] ?? NaN;
      const byte = strayByte(target, bytes);
      if (byte === undefined) continue;
      const { name: argument = '', size = 1 } = array ?? parameters[parameter] ?? {};
      const has = args[parameter] === null ? 'is null' : `has ${Math.floor(bytes / size)}`;
      return `${name}: ${place} reaches element ${Math.floor(byte / size)}, but ${argument} ${has}`;
    }
    return undefined;
  }

  return (sizes, args) => {
    for (let at = 0; at < watched.length; at++) {
      const index = watched[at] as number;
      const [, parameter, offset, type] = sources[index] as Argument;
      const value = numberOf(args[parameter], offset, type);
      if (Object.is(value, values[index])) continue;
      values[index] = value;
      searched = undefined;
    }
    if (sizes !== searched) found = search(sizes, args);
    searched = sizes;
    return found;
  };
}

/**
 * A guard that is the same for all work-items, such as that a factor is not zero, often depends on an
 * argument that changes at every launch. So the first search takes those guards to hold.
 */
function prepare(signature: Signature, accesses: readonly Access[]): OverrunCheck {
  const suspect = finderOf(
    signature,
    accesses.map((access) => ({
      ...access,
      guards: access.guards.filter((guard) => axesOf(guard).length > 0),
    })),
  );
  const confirm = finderOf(signature, accesses);
  return (sizes, args) => {
    const overrun = suspect(sizes, args) && confirm(sizes, args);
    if (overrun) throw new RangeError(overrun);
  };
}

/** None for a kernel of which no access is known. A launch with the sizes of the last only compares them. */
export function overrunCheck(signature: Signature, addressBits: number): OverrunCheck | undefined {
  const accesses = signature.facts?.accesses;
  if (!accesses || addressBits !== 64) return undefined;
  let check: OverrunCheck | undefined;
  return (sizes, args) => (check ??= prepare(signature, accesses))(sizes, args);
}
