/**
 * What is known at one point of a kernel's body: the values of its variables, and which work-items are
 * sure to get there. A work-item of which that is not sure counts as one that does not.
 */
import type { Variable } from '../tree.js';
import type { Access, Term } from './terms.js';
import { converted, either, limited, not, type Value } from './values.js';

/** Whether nothing can change a variable unseen: no pointer to it, and no other work-item. */
export const isFollowed = ({ type, storage, isAddressed }: Variable): boolean =>
  (storage === 'block' || storage === 'parameter') &&
  (type.space ?? 'private') === 'private' &&
  !isAddressed;

const [maxAccesses, maxGuards] = [64, 32];

/** The conditions that all hold exactly where `term` does. */
function conjuncts(term: Term): Term[] {
  if (typeof term === 'number') return term ? [] : [0];
  if (term[0] === '&&') return [...conjuncts(term[1]), ...conjuncts(term[2])];
  const inner = term[0] === '!' && typeof term[1] !== 'number' ? term[1] : undefined;
  if (inner?.[0] === '!') return conjuncts(inner[1]);
  return inner?.[0] === '||'
    ? [inner[1], inner[2]].flatMap((part) => conjuncts(not(part) ?? 0))
    : [term];
}

function all(terms: readonly Term[]): Term {
  if (terms.includes(0)) return 0;
  return terms.length === 0 ? 1 : terms.reduce((a, b) => limited(['&&', a, b]) ?? 0);
}

export class Path {
  /** By their JSON, so that each is there once. */
  readonly accesses = new Map<string, Access>();
  #guards: Term[] = [];
  #values = new Map<Variable, Value>();

  get guards(): readonly Term[] {
    return this.#guards.length > maxGuards ? [0] : [...this.#guards];
  }

  valueOf(variable: Variable): Value {
    return this.#values.get(variable) ?? {};
  }

  assign(variable: Variable, value: Value): Value {
    if (isFollowed(variable)) this.#values.set(variable, converted(value, variable.type));
    return this.valueOf(variable);
  }

  /** Gives a parameter its value. */
  start(variable: Variable, value: Value): void {
    if (isFollowed(variable)) this.#values.set(variable, value);
  }

  /** From here on, only the work-items count for which `condition` is known to hold. */
  require(condition: Term | undefined): void {
    if (condition !== 1) this.#guards.push(condition ?? 0);
  }

  /** Notes accesses that are made by the work-items that get here. */
  make(accesses: readonly Access[]): void {
    for (const access of accesses) {
      const terms = [...new Set([...access.guards, ...this.guards])].flatMap(conjuncts);
      const guards = [...new Map(terms.map((term) => [JSON.stringify(term), term])).values()];
      if (guards.includes(0) || guards.length > maxGuards || this.accesses.size === maxAccesses)
        continue;
      const key = JSON.stringify({ ...access, guards, place: '' });
      if (!this.accesses.has(key)) this.accesses.set(key, { ...access, guards });
    }
  }

  /** Follows `run` for the work-items for which `condition` holds, and then forgets all that it did. */
  attempt(
    condition: Term | undefined,
    run: () => void,
  ): { goesOn: Term; values: Map<Variable, Value> } {
    const [{ length }, before] = [this.#guards, this.#values];
    this.#values = new Map(before);
    this.#guards.push(condition ?? 0);
    run();
    const outcome = { goesOn: all(this.#guards.splice(length).slice(1)), values: this.#values };
    this.#values = before;
    return outcome;
  }

  /** Follows both sides of a condition, and joins what they leave. */
  branch(condition: Term | undefined, ifTrue: () => void, ifFalse: () => void): void {
    const [first, second] = [
      this.attempt(condition, ifTrue),
      this.attempt(not(condition), ifFalse),
    ];
    if (condition === undefined)
      this.require(all([first.goesOn, second.goesOn].filter((term) => term !== 1)));
    else if (first.goesOn === 0 || second.goesOn === 0) {
      const [holds, { goesOn, values }] =
        first.goesOn === 0 ? [not(condition), second] : [condition, first];
      this.require(holds);
      this.require(goesOn);
      this.#values = values;
      return;
    } else if (first.goesOn !== 1 || second.goesOn !== 1)
      this.require(limited(['?', condition, first.goesOn, second.goesOn]));
    for (const variable of new Set([...first.values.keys(), ...second.values.keys()])) {
      const [a, b] = [first.values.get(variable), second.values.get(variable)];
      if (a && a === b) this.#values.set(variable, a);
      else if (this.#values.has(variable))
        this.assign(variable, either(condition, a ?? {}, b ?? {}));
    }
  }
}
