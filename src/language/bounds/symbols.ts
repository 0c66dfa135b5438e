/** The integers of a kernel as expressions, and their ranges under the conditions that hold at one place. */
import { entryOf } from '../../base/maps.js';
import { closure, reversed } from '../graph.js';
import { bitsIn, isSigned } from '../front/types.js';
import type { NumberType } from '../tree.js';
import { huge, Ranges, type Claim, type Operation, type Proof, type Step } from './ranges.js';
import type { Input } from './terms.js';

type Test = '<' | '==' | '!' | '&&' | '||';

/** One value in one work-item. Equal expressions are the same object, so what is learnt of one holds for all. */
export interface Sym {
  readonly id: number;
  readonly depth: number;
  /** None if all that is known of it is its `step`. */
  readonly operation?: Operation | Test;
  readonly operands: readonly Sym[];
  readonly step?: number;
}

/** What the conditions on the way to a place tell. It is replaced, and never changed. */
export interface Facts {
  /** For some values, a step with a narrower range. */
  readonly narrowed: ReadonlyMap<Sym, number>;
  /** A step that is empty if no work-item gets here. */
  readonly path: number;
}

/** The kernel is too large, or has a form that is not followed. */
export class TooHard extends Error {}

const [maxDepth, maxWork, maxNarrowed, maxSteps] = [24, 400_000, 48, 4000];
const isTest = (operation: string): operation is Test => /^(<|==|!|&&|\|\|)$/.test(operation);

function operandsOf(step: Step): number[] {
  return step[0] === 'is' || step[0] === 'input' ? [] : (step.slice(1) as number[]);
}

export class Symbols {
  readonly #steps: Step[] = [];
  readonly #stepNumbers = new Map<string, number>();
  readonly #inputs: Input[] = [];
  readonly #syms = new Map<string, Sym>();
  readonly #ranges = new WeakMap<Facts['narrowed'], Map<Sym, number>>();
  #count = 0;
  #work = 0;
  readonly start: Facts = { narrowed: new Map(), path: this.step('is', 0, 0) };

  spend(work: number): void {
    if ((this.#work += work) > maxWork) throw new TooHard();
  }

  step(...step: Step): number {
    this.spend(1);
    return entryOf(this.#stepNumbers, step.join(), () => this.#steps.push(step) - 1);
  }

  /** A value that is no other. */
  fresh(step: number): Sym {
    return { id: this.#count++, depth: 0, operands: [], step };
  }

  constant(least: number, most = least): Sym {
    return entryOf(this.#syms, `${least} to ${most}`, () =>
      this.fresh(this.step('is', least, most)),
    );
  }

  /** Stands for the whole range of a type, and for no one value. */
  whole(type: NumberType): Sym {
    const count = type.scalar === 'bool' ? 2 : 2 ** bitsIn(type);
    return isSigned(type) ? this.constant(-count / 2, count / 2 - 1) : this.constant(0, count - 1);
  }

  input(input: Input): Sym {
    return entryOf(this.#syms, input.join(), () =>
      this.fresh(this.step('input', this.#inputs.push(input) - 1)),
    );
  }

  /** A variable at the top of a loop. `close` takes its range at the loop's end. */
  loop(guess: number, whole: number): { sym: Sym; close(end: number): void } {
    const at = this.#steps.push(['loop', guess, whole, whole]) - 1;
    return {
      sym: this.fresh(at),
      close: (end) => void (this.#steps[at] = ['loop', guess, whole, end]),
    };
  }

  isLoop(step: number): boolean {
    return this.#steps[step]?.[0] === 'loop';
  }

  apply(facts: Facts, operation: Operation | Test, ...operands: Sym[]): Sym {
    const depth = Math.max(...operands.map((operand) => operand.depth)) + 1;
    const make = (): Sym => ({ id: this.#count++, depth, operation, operands });
    if (depth > maxDepth) return this.fresh(this.range(make(), facts));
    return entryOf(this.#syms, [operation, ...operands.map(({ id }) => id)].join(), make);
  }

  /** `condition ? a : b`, if that is the lesser or the greater of the two. */
  limit(facts: Facts, condition: Sym, a: Sym, b: Sym): Sym | undefined {
    const [left, right] = condition.operands;
    if (condition.operation === '!') return this.limit(facts, left as Sym, b, a);
    if (condition.operation !== '<' || a === b) return undefined;
    if (left === a && right === b) return this.apply(facts, 'min', a, b);
    return left === b && right === a ? this.apply(facts, 'max', a, b) : undefined;
  }

  range(sym: Sym, facts: Facts): number {
    const known = entryOf(this.#ranges, facts.narrowed, () => new Map<Sym, number>());
    return entryOf(known, sym, () => {
      const { operation, operands, step } = sym;
      const own =
        !operation || isTest(operation)
          ? (step ?? this.step('is', 0, 1))
          : this.step(operation, ...operands.map((operand) => this.range(operand, facts)));
      const narrower = facts.narrowed.get(sym);
      return narrower === undefined ? own : this.step('meet', own, narrower);
    });
  }

  /** Its range at a place, which is empty if no work-item gets there. */
  rangeAt(sym: Sym, facts: Facts): number {
    const range = this.range(sym, facts);
    return facts.path === this.start.path ? range : this.step('when', range, facts.path);
  }

  /** The facts where `condition` is true, or else where it is false. */
  assume(facts: Facts, condition: Sym, isTrue: boolean): Facts {
    const { operation, operands } = condition;
    const [a, b] = operands as [Sym, Sym];
    if (operation === '!') return this.assume(facts, a, !isTrue);
    if (operation === '&&' || operation === '||')
      return (operation === '&&') === isTrue
        ? this.assume(this.assume(facts, a, isTrue), b, isTrue)
        : facts;
    if (operation !== '<' && operation !== '==')
      return this.assume(facts, this.apply(facts, '==', condition, this.constant(0)), !isTrue);
    const [left, right] = [this.range(a, facts), this.range(b, facts)];
    const one = this.step('is', 1, 1);
    const [first, second] =
      operation === '=='
        ? [
            this.step(isTrue ? 'meet' : 'except', left, right),
            this.step(isTrue ? 'meet' : 'except', right, left),
          ]
        : isTrue
          ? [
              this.step('atMost', left, this.step('-', right, one)),
              this.step('atLeast', right, this.step('+', left, one)),
            ]
          : [this.step('atLeast', left, right), this.step('atMost', right, left)];
    const narrowed = new Map([...facts.narrowed].slice(-maxNarrowed));
    this.spend(narrowed.size);
    if (operation === '<' && !this.#isConstant(a) && !this.#isConstant(b)) {
      // One of the two differences has a known sign, which the ranges of its operands cannot tell.
      const gap = isTrue ? this.apply(facts, '-', b, a) : this.apply(facts, '-', a, b);
      const least = this.step('is', Number(isTrue), huge);
      narrowed.set(gap, this.step('meet', this.range(gap, facts), least));
    }
    this.#narrow(narrowed, facts, a, first);
    this.#narrow(narrowed, facts, b, second);
    return { narrowed, path: this.step('when', facts.path, first) };
  }

  #isConstant({ step = -1 }: Sym): boolean {
    const [kind, least, most] = this.#steps[step] ?? [];
    return kind === 'is' && least === most;
  }

  /** What is learnt of a sum or a converted value also tells of its operands. */
  #narrow(narrowed: Map<Sym, number>, facts: Facts, sym: Sym, step: number, depth = 0): void {
    const { operation, operands } = sym;
    if (this.#isConstant(sym) || depth > 4) return;
    narrowed.delete(sym);
    narrowed.set(sym, step);
    if (operation !== 'as' && operation !== '+' && operation !== '-') return;
    const [a, b] = operands as [Sym, Sym];
    const [left, right] = [this.range(a, facts), this.range(b, facts)];
    const inner =
      operation === 'as'
        ? this.step('before', left, step, right)
        : this.step('meet', left, this.step(operation === '+' ? '-' : '+', step, right));
    this.#narrow(narrowed, facts, a, inner, depth + 1);
  }

  /** The facts with more ranges that some values are known to have. */
  within(facts: Facts, ranges: readonly (readonly [Sym, number])[]): Facts {
    const narrowed = new Map(facts.narrowed);
    for (const [sym, step] of ranges)
      narrowed.set(sym, this.step('meet', narrowed.get(sym) ?? step, step));
    return { ...facts, narrowed };
  }

  /** What holds where two ways meet. */
  merge(a: Facts, b: Facts): Facts {
    if (a === b) return a;
    const narrowed = new Map<Sym, number>();
    for (const [sym, step] of a.narrowed) {
      const other = b.narrowed.get(sym);
      if (other !== undefined)
        narrowed.set(sym, other === step ? step : this.step('join', step, other));
    }
    return { narrowed, path: this.step('join', a.path, b.path) };
  }

  /** A proof of the claims that do not hold for every launch, and their places in it. There is none if it would be too long. */
  conclude(claims: readonly Claim[]): {
    placeOf: (claim: Claim) => number | undefined;
    proof?: Proof;
  } {
    const steps = this.#steps;
    const ranges = new Ranges(steps);
    ranges.evaluate(
      this.#inputs.flatMap(([kind]) => [
        kind === 'argument' ? -huge : 0,
        kind === 'argument' ? huge : 2 ** 53 - 1,
      ]),
    );
    const seeds = steps.flatMap(([kind], at) => (kind === 'input' || ranges.widened[at] ? at : []));
    const earlier = new Map(
      steps.map((step, at) => [at, operandsOf(step).filter((one) => one < at)]),
    );
    const varying = closure(seeds, reversed(earlier));
    const isSure = (claim: Claim): boolean => !varying.has(claim[1]) && ranges.holds(claim);
    const byText = new Map(
      claims.filter((claim) => !isSure(claim)).map((claim) => [claim.join(), claim]),
    );
    const open = [...byText.values()];
    const places = new Map(open.map((claim, at) => [claim.join(), at]));
    const placeOf = (claim: Claim): number | undefined => places.get(claim.join());
    const edges = new Map(Array.from(varying, (at) => [at, operandsOf(steps[at] as Step)]));
    const kept = [...closure(open.flat(), edges)].sort((a, b) => a - b);
    if (kept.length > maxSteps) return { placeOf };

    const numbers = new Map(kept.map((at, index) => [at, index]));
    const renumber = (at: number): number => numbers.get(at) as number;
    const inputs: Input[] = [];
    const pruned = kept.map((at): Step => {
      const step = steps[at] as Step;
      if (!varying.has(at) || step[0] === 'is')
        return ['is', ranges.least[at] as number, ranges.most[at] as number];
      if (step[0] === 'input') return ['input', inputs.push(this.#inputs[step[1]] as Input) - 1];
      return [step[0], ...operandsOf(step).map(renumber)];
    });
    return {
      placeOf,
      proof: { inputs, steps: pruned, claims: open.map(([a, b]) => [renumber(a), renumber(b)]) },
    };
  }
}
