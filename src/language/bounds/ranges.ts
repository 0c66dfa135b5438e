/**
 * A proof that a launch stays inside its memory, as plain data, and its evaluation. Each step gives a
 * range of integers from earlier steps. A range may be too wide, and never too narrow. It is empty
 * where no work-item gets.
 */
import type { Input } from './terms.js';

export type Operation =
  | '+'
  | '-'
  | '*'
  | '/'
  | '%'
  | '<<'
  | '>>'
  | '&'
  | '|'
  | 'min'
  | 'max'
  | 'abs'
  /** What is in either, and what is in both. */
  | 'join'
  | 'meet'
  /** The part of the first that is at most, at least, or other than some value of the second. */
  | 'atMost'
  | 'atLeast'
  | 'except'
  /** The first, unless the second is empty. */
  | 'when'
  /** The first as a type holds it, whose range is the second. */
  | 'as'
  /** The part of the first that the type of the third turns into the second. */
  | 'before'
  /** A variable at the top of a loop: the first, if that holds the third, which is a later step. Otherwise the second. */
  | 'loop'
  /** The first, if the loop that is the second has kept its first range. */
  | 'kept';

export type Step =
  | readonly ['is', least: number, most: number]
  | readonly ['input', index: number]
  | readonly [Operation, ...steps: number[]];

/** The range of the first step lies within that of the second. */
export type Claim = readonly [number, number];

export interface Proof {
  readonly inputs: readonly Input[];
  readonly steps: readonly Step[];
  readonly claims: readonly Claim[];
}

/** Stands for any size, since JSON has no infinity. */
export const huge = 2 ** 100;
const exact = Number.MAX_SAFE_INTEGER;
const { min, max, trunc, floor, abs } = Math;

type Range = [least: number, most: number];

const spanning = (p: number, q: number, r: number, s: number): Range => [
  min(p, q, r, s),
  max(p, q, r, s),
];

export class Ranges {
  readonly least: Float64Array;
  readonly most: Float64Array;
  /** The loops whose first range turned out not to hold. */
  readonly widened: Uint8Array;
  readonly #loops: number[];

  constructor(private readonly steps: readonly Step[]) {
    this.least = new Float64Array(steps.length);
    this.most = new Float64Array(steps.length);
    this.widened = new Uint8Array(steps.length);
    this.#loops = steps.flatMap(([operation], at) => (operation === 'loop' ? at : []));
  }

  /** `inputs` has the least and the most of each input, in turn. */
  evaluate(inputs: ArrayLike<number>): void {
    const { steps, widened } = this;
    widened.fill(0);
    for (let from = 0; from < steps.length;) {
      for (let at = from; at < steps.length; at++) {
        const [low, high] = this.#rangeOf(at, steps[at] as Step, inputs);
        this.least[at] = low > high ? huge : max(low, -huge);
        this.most[at] = low > high ? -huge : min(high, huge);
      }
      from = steps.length;
      for (const at of this.#loops) {
        if (widened[at] || this.holds([(steps[at] as Step)[3] as number, at])) continue;
        widened[at] = 1;
        from = min(from, at);
      }
    }
  }

  holds([inner, outer]: Claim): boolean {
    const [low, high] = [this.least[inner] as number, this.most[inner] as number];
    return (
      low > high || (low >= (this.least[outer] as number) && high <= (this.most[outer] as number))
    );
  }

  #rangeOf(at: number, step: Step, inputs: ArrayLike<number>): Range {
    const { least, most } = this;
    const [operation, first = 0, second = first] = step;
    if (operation === 'is') return [first, second];
    if (operation === 'input')
      return [inputs[2 * first] as number, inputs[2 * first + 1] as number];
    const a = least[first] as number,
      b = most[first] as number;
    const c = least[second] as number,
      d = most[second] as number;
    if (operation === 'join') return [min(a, c), max(b, d)];
    if (operation === 'loop') return this.widened[at] ? [c, d] : [a, b];
    if (a > b || c > d) return [1, 0];
    switch (operation) {
      case '+':
        return [a + c, b + d];
      case '-':
        return [a - d, b - c];
      case '*':
        return spanning(a * c, a * d, b * c, b * d);
      case '/':
        if (c <= 0 && d >= 0) return [-huge, huge];
        return spanning(trunc(a / c), trunc(a / d), trunc(b / c), trunc(b / d));
      case '%': {
        if (c <= 0 && d >= 0) return [-huge, huge];
        const largest = max(abs(c), abs(d)) - 1;
        const isOneTurn = c === d && a >= 0 && b <= exact && trunc(a / c) === trunc(b / c);
        if (isOneTurn) return [a % c, b % c];
        return [a < 0 ? max(a, -largest) : 0, b > 0 ? min(b, largest) : 0];
      }
      case '<<':
        return spanning(a * 2 ** c, a * 2 ** d, b * 2 ** c, b * 2 ** d);
      case '>>':
        return [floor(a / 2 ** (a < 0 ? c : d)), floor(b / 2 ** (b < 0 ? d : c))];
      case '&':
        if (a < 0 && c < 0) return [-huge, huge];
        return [0, min(a < 0 ? huge : b, c < 0 ? huge : d)];
      // It also stands for `^`.
      case '|':
        if (a < 0 || c < 0) return [-huge, huge];
        return [0, min(b + d, max(b, d) < 2 ** 32 ? 2 ** (32 - Math.clz32(max(b, d))) - 1 : huge)];
      case 'min':
        return [min(a, c), min(b, d)];
      case 'max':
        return [max(a, c), max(b, d)];
      case 'abs':
        return [max(a, -b, 0), max(-a, b)];
      case 'meet':
        return [max(a, c), min(b, d)];
      case 'atMost':
        return [a, min(b, d)];
      case 'atLeast':
        return [max(a, c), b];
      case 'except':
        return [a + Number(c === d && a === c), b - Number(c === d && b === c)];
      case 'kept':
        return this.widened[second] ? [-huge, huge] : [a, b];
      case 'when':
        return [a, b];
      case 'as':
        return a >= max(c, -exact) && b <= min(d, exact) ? [a, b] : [c, d];
      case 'before': {
        const type = step[3] as number;
        const [low, high] = [least[type] as number, most[type] as number];
        // A negative number turns into one of the upper half of an unsigned type.
        const isKept = a >= low || (low === 0 && a >= -(high + 1) / 2 && d < high / 2);
        return isKept && b <= high ? [max(a, c), min(b, d)] : [a, b];
      }
    }
  }
}
