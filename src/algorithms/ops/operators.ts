/** The ways to combine terms, for reductions and scans. */
import { checkText } from '../../base/input.js';
import type { Call } from '../core/call.js';
import { memoized } from '../core/memo.js';
import { functionOf, type Code } from '../core/operands.js';
import type { Given } from '../core/options.js';
import { constants, hasDoubles, typedefs } from '../core/programs.js';
import { checkValue, isInteger, literal, realOf, scalars, type Scalar } from '../core/scalars.js';
import { isSerial } from '../core/tilings.js';
import type { Formula } from '../expression/formula.js';
import { fits, holderOf, wide } from '../expression/values.js';
import compensatedSum from '../kernels/operators/compensated-sum.cl';
import deviations from '../kernels/operators/deviations.cl';
import extremeIndexKernel from '../kernels/operators/extreme-index.cl';
import extremeKernel from '../kernels/operators/extreme.cl';
import plain from '../kernels/operators/plain.cl';
import ranks from '../kernels/operators/ranks.cl';
import plainSum from '../kernels/operators/sum.cl';
import wideSum from '../kernels/operators/wide-sum.cl';

export interface OperatorOptions {
  /** `'sum'`, `'min'`, `'max'`, or an associative expression in `a` and `b`, where `a` comes first. */
  readonly operator?: string;
  /** For an expression: the value that leaves the other as it is, such as 1 for `'a * b'`. */
  readonly identity?: number | bigint;
}

export const operatorOptions = ['operator', 'identity'] as const;

/** A number, or the real and imaginary parts of one. */
export type Total = number | bigint | [number, number];

/**
 * Its text defines `state_t`, `total_t` and these functions:
 *
 *     state_t empty(void)                                 the state of no terms
 *     state_t append(state_t a, term_t term, index_t k)   that of one more term, the kth of its line
 *     state_t combine(state_t a, state_t b)               that of the terms of a, and then those of b
 *     total_t result(state_t a, uint *faults)             what a state comes to
 */
export interface Operator extends Code {
  readonly term: Scalar;
  readonly total: Scalar;
  /** Whether the terms may be taken in any order. */
  readonly commutes: boolean;
  /** Whether a state is one integer, which compilers know how to fold many at a time. */
  readonly isOneInteger?: boolean;
  /** Whether only the first term of the greatest `rank_of` counts. */
  readonly picksOne?: boolean;
  /** The most that a state takes. */
  readonly bytes: number;
  /** For a state that has more digits than its total: what the host makes of it. */
  readonly decode?: (state: Buffer) => Total;
}

const commuting = { commutes: true, faults: [] } as const;

function joinFloats(state: Buffer, size: number, lane: number, lanes: number): number {
  const at = (index: number): number =>
    size === 4 ? state.readFloatLE(4 * index) : state.readDoubleLE(8 * index);
  return Number.isFinite(at(lane)) ? at(lane) + at(lanes + lane) : at(lane);
}

const sums = memoized(
  ({ term, within }: { term: Scalar; within: Scalar | undefined }): Operator => {
    if (within) {
      return {
        ...commuting,
        term,
        total: within,
        isOneInteger: isInteger(within),
        bytes: 8,
        text: typedefs({ sum_t: within.name }) + plainSum,
      };
    }
    if (isInteger(term)) {
      const text = `#define WIDEN ${term === wide ? '' : `widen_${term.kind}`}\n${wideSum}`;
      const decode = (state: Buffer): bigint =>
        (state.readBigInt64LE(8) << 64n) + state.readBigUInt64LE();
      return { ...commuting, term, total: wide, bytes: 16, text, decode };
    }
    const { size } = realOf(term);
    const decode = (state: Buffer): Total =>
      term.kind === 'float'
        ? joinFloats(state, size, 0, 1)
        : [joinFloats(state, size, 0, 2), joinFloats(state, size, 1, 2)];
    return { ...commuting, term, total: term, bytes: 2 * term.size, text: compensatedSum, decode };
  },
);

const computedAs = (type: Scalar): Scalar => (type.name === 'half' ? scalars.float : type);

/** Whether doubles are there, and as fast as floats. */
const prefersDoubles = ({ tilings, device }: Call): boolean =>
  isSerial(tilings.reduce) && hasDoubles(device);

/** Exact for integers. Floating-point numbers are added with about twice the digits of their type. */
export function sumOf(call: Call, { bounds, type, setting }: Formula): Operator {
  if (bounds) {
    const term = holderOf(bounds);
    return sums({ term, within: term.size === 4 && !setting.isLarge ? scalars.long : undefined });
  }
  if (isInteger(type))
    return sums({ term: type === scalars.ulong ? type : scalars.long, within: undefined });
  const term = computedAs(type);
  return sums({
    term,
    within: term === scalars.float && prefersDoubles(call) ? scalars.double : undefined,
  });
}

/** The type in which terms keep their value. */
export function termTypeOf({ bounds, type }: Formula): Scalar {
  if (!bounds || (isInteger(type) && fits(bounds, type))) return computedAs(type);
  const holder = holderOf(bounds);
  return holder !== wide ? holder : bounds.least < 0 ? scalars.long : scalars.ulong;
}

export function assertOrdered(type: Scalar, caller: string): void {
  if (type.kind !== 'complex') return;
  throw new TypeError(
    `${caller}: complex numbers have no order. Use an expression such as 'abs(z)'.`,
  );
}

export type Extreme = 'min' | 'max';

export const identityOf = (type: Scalar, wanted: Extreme): number | bigint =>
  wanted === 'min' ? type.greatest : type.least;

interface Ranking {
  readonly term: Scalar;
  readonly wanted: Extreme;
  /** The type of the index, if that is the result. */
  readonly position?: Scalar;
  readonly nanLoses?: boolean;
  /** The result for no terms: by default the type's worst value. */
  readonly identity?: number;
}

/** The least or greatest term, or its first index. As with `Math.min`, NaN wins, and -0 is less than 0. */
export const extreme = memoized(
  ({ term, wanted, position, nanLoses = false, identity }: Ranking): Operator => {
    const rank = isInteger(term) ? term : term.size === 8 ? scalars.long : scalars.int;
    const text = `${typedefs({ rank_t: rank.name, position_t: position?.name ?? 'int' })}
${constants({ IS_REAL: !isInteger(term), WANTS_LEAST: wanted === 'min', NAN_LOSES: nanLoses })}
#define LOWEST (${literal(rank.least, rank)})
#define IDENTITY ${literal(identity ?? identityOf(term, wanted), term)}
#define AS_RANK as_${rank.name}
#define AS_TERM as_${term.name}
${ranks}${position ? extremeIndexKernel : extremeKernel}`;
    return {
      ...commuting,
      term,
      total: position ?? term,
      isOneInteger: !position,
      picksOne: !!position,
      bytes: position ? 16 : 8,
      text,
    };
  },
);

const squares = memoized(({ term }: { term: Scalar }): Operator => {
  const text = typedefs({ real_t: term.name }) + deviations;
  return { ...commuting, term, total: term, bytes: 4 * term.size, text };
});

/** The sum of the terms' squared deviations from their mean. */
export const deviationsOf = (call: Call, type: Scalar): Operator =>
  squares({ term: prefersDoubles(call) ? scalars.double : computedAs(type) });

interface Written {
  readonly text: string;
  readonly term: Scalar;
  readonly identity: string;
  readonly caller: string;
  readonly doubles: boolean;
}

/** The function `operate`, of two values of `type`. */
export function operateCode(text: string, type: Scalar, caller: string, doubles: boolean): Code {
  const setting = { caller, stated: undefined, hasDoubles: doubles };
  return functionOf('operate', [text, { a: type, b: type }], type, setting);
}

const written = memoized(({ text, term, identity, caller, doubles }: Written): Operator => {
  const { text: operate, faults } = operateCode(text, term, caller, doubles);
  const bytes = 2 * Math.max(term.size, 4);
  return {
    term,
    total: term,
    commutes: false,
    bytes,
    faults,
    text: `${operate}#define IDENTITY ${identity}\n${plain}`,
  };
});

/** The operator that the options name: `'sum'` by default. */
export function checkOperator(
  { operator = 'sum', identity }: Given<OperatorOptions>,
  caller: string,
): string {
  const text = checkText(operator, `${caller}: 'operator'`);
  const isNamed = text === 'sum' || text === 'min' || text === 'max';
  if (!isNamed && /^\s*\w\w+\s*$/.test(text)) {
    throw new TypeError(
      `${caller}: there is no operator '${text}'. Use 'sum', 'min', 'max', or an expression in a and b.`,
    );
  }
  if (isNamed === (identity === undefined)) return text;
  throw new TypeError(
    isNamed
      ? `${caller}: 'identity' goes with an expression as the 'operator', such as 'a * b'.`
      : `${caller}: the operator '${text}' needs an 'identity', as 'a * b' needs 1.`,
  );
}

/** That operator on the terms of `formula`. All but a sum take them as `type`. */
export function chooseOperator(
  call: Call,
  options: Given<OperatorOptions>,
  formula: Formula,
  type: Scalar,
): Operator {
  const { name: caller } = call;
  const text = checkOperator(options, caller);
  const term = computedAs(type);
  if (text === 'sum') return sumOf(call, formula);
  if (text === 'min' || text === 'max') {
    assertOrdered(term, caller);
    return extreme({ term, wanted: text });
  }
  const identity = literal(checkValue(options.identity, term, `${caller}: 'identity'`), term);
  return written({ text, term, identity, caller, doubles: hasDoubles(call.device) });
}
