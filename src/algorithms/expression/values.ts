/**
 * The value of a part of an expression, and the statements that compute it. A value can be had in several
 * forms. Each is written when it is first asked for, so a form that nobody needs cannot fail a command.
 */
import { entryOf } from '../../base/maps.js';
import { scalars, type Scalar } from '../core/scalars.js';
import { Mistake } from './syntax.js';

export interface Bounds {
  readonly least: bigint;
  readonly greatest: bigint;
}

export interface Integer extends Bounds {
  readonly kind: 'integer';
  /** The type that C would give it, which the bit operators go by. */
  readonly width: Scalar;
  /** Its true value, as its `holderOf`. */
  exact(): string;
  /** Its low bits, as a `uint` or a `ulong`. */
  low(type: Scalar): string;
  /** How to compute it among floating-point numbers, if not by converting its exact value. */
  readonly real?: ((type: Scalar) => string) | undefined;
  /** It comes from a division, which among floating-point numbers is a true one. */
  readonly hasQuotient?: boolean | undefined;
  /** With `hasQuotient`: its true value, which is what gets rounded. A varying power has none. */
  readonly ratio?: Ratio | undefined;
  /** It is made of plain numbers that a float holds exactly. */
  readonly isPlain?: boolean | undefined;
  /** The user has asked for C's unsigned arithmetic, by a cast or a suffix. */
  readonly wraps?: boolean | undefined;
  readonly isNotZero?: boolean | undefined;
}

/** Two whole numbers. */
export type Ratio = readonly [dividend: Integer, divisor: Integer];

export interface Real {
  readonly kind: 'real';
  /** None if it takes the type of what it meets, as `0.5` and `sqrt(i)` do. */
  readonly type: Scalar | undefined;
  /** Its value as a `float` or a `double`. */
  as(type: Scalar): string;
  /** It is rounded, so it may serve as an integer. */
  readonly isWhole?: boolean;
  /** It comes from a function such as `sqrt`, which makes a floating-point result even of integers. */
  readonly isFromFunction?: boolean;
}

export interface Complex {
  readonly kind: 'complex';
  readonly re: Real;
  readonly im: Real;
}

export type Value = Integer | Real | Complex;

/** Signed, of 128 bits: see kernels/arithmetic.cl. No buffer has this type. */
export const wide = {
  ...scalars.long,
  name: 'wide' as 'long',
  stored: 'wide',
  computed: 'wide',
  size: 16,
  least: -(2n ** 127n),
  greatest: 2n ** 127n - 1n,
} satisfies Scalar as Scalar;

export const boundsOf = ({ least, greatest }: Scalar): Bounds => ({ least, greatest }) as Bounds;

export const fits = (inner: Bounds, outer: Bounds | Scalar): boolean =>
  inner.least >= outer.least && inner.greatest <= outer.greatest;

export function around(...ends: bigint[]): Bounds {
  const sorted = ends.sort((a, b) => (a < b ? -1 : 1));
  return { least: sorted[0] as bigint, greatest: sorted.at(-1) as bigint };
}

export const union = (...all: Bounds[]): Bounds =>
  around(...all.flatMap(({ least, greatest }) => [least, greatest]));

export const within = (limit: bigint): Bounds => ({ least: -limit, greatest: limit });

const holders = [scalars.int, scalars.uint, scalars.long, scalars.ulong];

/** The narrowest type that kernels compute in and that holds every integer within the bounds. */
export const holderOf = (bounds: Bounds): Scalar =>
  holders.find((type) => fits(bounds, type)) ?? wide;

/** What fails a command. Each is a bit of a kernel's `faults`, and the condition of its error. */
export const faultNames = [
  'every_index_is_in_range',
  'no_integer_is_divided_by_zero',
  'no_integer_has_a_negative_exponent',
  'every_value_fits_its_type',
] as const;
export type Fault = (typeof faultNames)[number];

export type Check = (fails: string, fault: Fault) => void;

/** `make`, run once for each type. */
export function once(make: (type: Scalar) => string): (type: Scalar) => string {
  const made = new Map<Scalar, string>();
  return (type) => entryOf(made, type, () => make(type));
}

export function lazy(make: () => string): () => string {
  let made: string | undefined;
  return () => (made ??= make());
}

type Traits = Partial<Omit<Integer, 'kind' | 'least' | 'greatest' | 'width'>>;

/**
 * The body of a function. It has no branches, so that a CPU can compute many elements at once: both sides
 * of a condition are computed, no operation can trap, and only the side that is taken reports faults.
 */
export class Writer {
  readonly lines: string[] = [];
  readonly faults = new Set<Fault>();
  /** Whether the part that is being read is taken. None if it always is. */
  #isTaken: (() => string) | undefined;

  /** `fallback` is the type of a floating-point number that meets no other. */
  constructor(readonly fallback: Scalar) {}

  get isAlwaysTaken(): boolean {
    return !this.#isTaken;
  }

  /** Gives `code` a name. */
  define({ computed }: Scalar, code: string): string {
    const name = `t${this.lines.length}`;
    this.lines.push(`const ${computed} ${name} = ${code};`);
    return name;
  }

  /** Reads a part that counts only if `condition` holds. */
  provided<Result>(condition: () => string, read: () => Result): Result {
    const outer = this.#isTaken;
    this.#isTaken = outer
      ? lazy(() => this.define(scalars.int, `${outer()} & ${condition()}`))
      : condition;
    const result = read();
    this.#isTaken = outer;
    return result;
  }

  /** How the part that is being read reports a fault, when it comes to be written. */
  checker(): Check {
    const isTaken = this.#isTaken;
    return (fails, fault) => {
      const condition = isTaken ? `${isTaken()} & (${fails})` : fails;
      this.faults.add(fault);
      this.lines.push(`*faults |= (${condition}) ? ${1 << faultNames.indexOf(fault)} : 0;`);
    };
  }

  /** An integer, from the code of its exact value, or of its low bits if those tell it, or of both. */
  integer({ least, greatest }: Bounds, width: Scalar, traits: Traits): Integer {
    const holder = holderOf({ least, greatest });
    const { exact: ownExact, low: ownLow, real } = traits;
    const exact = lazy(() => this.define(holder, ownExact?.() ?? low(unsignedOf(holder))));
    const low = once((type) =>
      this.define(type, ownLow?.(type) ?? (holder === wide ? `${exact()}.x` : exact())),
    );
    const asReal = real && once((type) => this.define(type, real(type)));
    return { ...traits, kind: 'integer', least, greatest, width, exact, low, real: asReal };
  }

  /** A floating-point number, from its code in its own `type`, or without one, in any. */
  real(type: Scalar | undefined, code: (type: Scalar) => string): Real {
    const as = once((wanted): string =>
      this.define(wanted, type && type !== wanted ? as(type) : code(wanted)),
    );
    return { kind: 'real', type, as };
  }

  /** 1 or 0, from code that gives one of those. */
  truth(code: () => string): Integer {
    return this.integer({ least: 0n, greatest: 1n }, scalars.int, { exact: code });
  }
}

/** The code of an integer of `type`, for computing with. */
export const asWord = ({ size }: Scalar, code: string): string =>
  size < 4 ? `WORD(${code})` : code;

export const unsignedOf = ({ size }: Scalar): Scalar => (size > 4 ? scalars.ulong : scalars.uint);

export function notComplex(value: Value, user: string): Integer | Real {
  if (value.kind !== 'complex') return value;
  throw new Mistake(`${user} cannot take a complex number. Use abs(z), real(z) or imag(z)`);
}
