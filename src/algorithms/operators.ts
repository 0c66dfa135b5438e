/** The ways to combine terms, for reductions and scans. */
import { checkText } from '../base/input.js';
import { functionOf } from './expression.js';
import type { Key } from './programs.js';
import { checkValue, literal, scalars, type Scalar } from './scalars.js';

export interface OperatorOptions {
  /** `'sum'`, `'min'`, `'max'`, or an associative expression in `a` and `b`, where `a` comes first. */
  readonly operator?: string;
  /** For an expression: the value that leaves the other as it is, such as 1 for `'a * b'`. */
  readonly identity?: number | bigint;
}

export const operatorOptions = ['operator', 'identity'] as const;

/**
 * Its source defines the types `term_t` and `state_t`, and these functions:
 *
 *     state_t empty(void)                              the state of no terms
 *     state_t append(state_t a, term_t term, long i)   that of one more term, which has index i
 *     state_t combine(state_t a, state_t b)            that of the terms of a, and then those of b
 *     ... result(state_t a)                            what a state comes to
 */
export interface Operator {
  readonly key: Key;
  /** Whether the terms may be taken in any order. */
  readonly commutes: boolean;
  readonly expressions?: readonly string[];
  /** `inDoubles`: the device adds doubles as fast as floats. */
  source(inDoubles: boolean): string;
}

/** An operator whose state is just a value. `code` combines `a` and `b`. */
export function plain(type: Scalar, code: string, identity: number | bigint): Operator {
  return {
    key: ['plain', type, code, Object.is(identity, -0) ? '-0' : identity],
    commutes: true,
    source: () => `
typedef ${type.computed} term_t;
typedef term_t state_t;
static inline state_t empty(void) { return ${literal(identity, type)}; }
static inline state_t combine(state_t a, state_t b) { return ${code}; }
static inline state_t append(state_t a, term_t term, long i) { return combine(a, term); }
static inline term_t result(state_t a) { return a; }
`,
  };
}

const floatsInDouble = `
typedef float term_t;
typedef double state_t;
static inline state_t empty(void) { return 0; }
static inline state_t append(state_t a, term_t term, long i) { return a + term; }
static inline state_t combine(state_t a, state_t b) { return a + b; }
static inline term_t result(state_t a) { return a; }
#define HIGH(a) (float)(a)
#define LOW(a) (float)((a) - HIGH(a))
`;

const highAndLow = `
#define HIGH(a) (a).high
#define LOW(a) (a).low
`;

/** Keeps what each addition rounds away in `low`, which about doubles the digits of the sum. */
const compensated = ({ computed }: Scalar): string => `
typedef ${computed} term_t;
typedef struct { term_t high, low; } state_t;
static inline state_t empty(void) { state_t none = { 0, 0 }; return none; }

// Knuth's two-sum.
static inline state_t append(state_t a, term_t term, long i) {
  const term_t high = a.high + term, taken = high - a.high;
  state_t sum = { high, a.low + ((a.high - (high - taken)) + (term - taken)) };
  return sum;
}

// This also moves what it can from low to high, so low stays too small to lose digits of its own.
static inline state_t combine(state_t a, state_t b) {
  a.low += b.low;
  a = append(a, b.high, 0);
  if (!isfinite(a.high)) a.low = 0;
  const term_t high = a.high + a.low;
  state_t sum = { high, isfinite(high) ? a.low - (high - a.high) : 0 };
  return sum;
}
static inline term_t result(state_t a) { return isfinite(a.high) ? a.high + a.low : a.high; }
${highAndLow}`;

function floatSum(type: Scalar): Operator {
  return {
    key: ['float sum', type.computed],
    commutes: true,
    source: (inDoubles) => (inDoubles && type.size < 8 ? floatsInDouble : compensated(type)),
  };
}

/** Adds 64-bit integers in 128 bits, which no buffer is long enough to overflow. */
function exactSum({ name }: Scalar): Operator {
  return {
    key: ['exact sum', name],
    commutes: true,
    source: () => `
typedef ${name} term_t;
typedef struct { ulong high, low; } state_t;
static inline state_t empty(void) { state_t none = { 0, 0 }; return none; }
static inline state_t combine(state_t a, state_t b) {
  state_t sum = { a.high + b.high + (a.low + b.low < a.low), a.low + b.low };
  return sum;
}
static inline state_t append(state_t a, term_t term, long i) {
  state_t b = { ${name === 'long' ? 'term >> 63' : '0'}, term };
  return combine(a, b);
}
static inline term_t result(state_t a) { return a.low; }
${highAndLow}`,
  };
}

/** A sum of two words, which the macros `HIGH` and `LOW` take from its state. `type` is a `sumType`. */
export function wideSum(type: Scalar): Operator {
  return type.kind === 'float' ? floatSum(type) : exactSum(type);
}

/** A sum within `type`. Integers are added without their sign, since C leaves signed overflow undefined. */
export function sumWithin(type: Scalar): Operator {
  if (type.kind === 'float') return floatSum(type);
  return plain(type, `(${type.bits})a + (${type.bits})b`, 0);
}

export type Extreme = 'min' | 'max';

/** Whether `x` beats `y`. As with `Math.min` and `Math.max`, NaN beats all, and -0 is less than 0. */
function beats(type: Scalar, extreme: Extreme, x: string, y: string): string {
  const [less, more] = extreme === 'min' ? [x, y] : [y, x];
  if (type.kind !== 'float') return `${less} < ${more}`;
  const bits = type.size === 8 ? 'as_long' : 'as_int';
  const zeros = `(${x} == ${y}) & (${bits}(${less}) < ${bits}(${more}))`;
  return `((${less} < ${more}) | (${zeros}) | ((${x} != ${x}) & (${y} == ${y})))`;
}

const worst = (type: Scalar, extreme: Extreme): number | bigint =>
  extreme === 'min' ? type.greatest : type.least;

export function extremum(type: Scalar, extreme: Extreme): Operator {
  return plain(type, `${beats(type, extreme, 'b', 'a')} ? b : a`, worst(type, extreme));
}

/** Its result is the index of the first extreme term. */
export function extremeIndex(type: Scalar, extreme: Extreme): Operator {
  return {
    key: ['index', extreme, type],
    commutes: true,
    source: () => `
typedef ${type.computed} term_t;
typedef struct { long index; term_t value; } state_t;
static inline state_t empty(void) {
  state_t none = { LONG_MAX, ${literal(worst(type, extreme), type)} };
  return none;
}
static inline bool beats(term_t x, term_t y) { return ${beats(type, extreme, 'x', 'y')}; }
static inline state_t combine(state_t a, state_t b) {
  if (beats(b.value, a.value) | (!beats(a.value, b.value) & (b.index < a.index))) return b;
  return a;
}
static inline state_t append(state_t a, term_t term, long i) {
  state_t b = { i, term };
  return combine(a, b);
}
static inline long result(state_t a) { return a.index; }
`,
  };
}

/** The operator that the options name, on terms of `type`. */
export function chooseOperator(
  { operator = 'sum', identity }: Partial<Record<keyof OperatorOptions, unknown>>,
  type: Scalar,
  caller: string,
): Operator {
  const text = checkText(operator, `${caller}: 'operator'`);
  const named = text === 'sum' || text === 'min' || text === 'max';
  if (named !== (identity === undefined)) {
    throw new TypeError(
      named
        ? `${caller}: 'identity' goes with an expression as the 'operator', such as 'a * b'.`
        : `${caller}: the operator '${text}' needs an 'identity', as 'a * b' needs 1.`,
    );
  }
  if (named) return text === 'sum' ? sumWithin(type) : extremum(type, text);

  const value = checkValue(identity, type, `${caller}: 'identity'`);
  const inner = plain(type, 'clhost_operator(a, b)', value);
  const own = scalars[type.computed];
  const variables = ['a', 'b'].map((name) => ({ name, type: own }));
  const conversion = type.kind === 'float' ? 'cast' : 'whole';
  return {
    key: ['expression', text, ...inner.key],
    commutes: false,
    expressions: [text],
    source: (inDoubles) =>
      functionOf(caller, 'clhost_operator', text, variables, own, conversion) +
      inner.source(inDoubles),
  };
}

/**
 * Starts `inner` afresh at each term that is the `head` of a run, and counts the runs. The parts of
 * `inner` get the prefix `inner_`.
 */
export function segmented(inner: Operator): Operator {
  const parts = /\b(?:term_t|state_t|empty|append|combine|result)\b/g;
  return {
    key: ['segmented', ...inner.key],
    commutes: false,
    expressions: inner.expressions,
    source: (inDoubles) => `${inner.source(inDoubles).replace(parts, 'inner_$&')}
typedef struct { inner_term_t value; int head; } term_t;
// The wider field comes first, since rusticl 22.3 miscopies a struct with padding between its fields.
typedef struct { long runs; inner_state_t run; } state_t;
static inline term_t term_of(inner_term_t value, int head) {
  term_t term = { value, head };
  return term;
}
static inline state_t empty(void) { state_t none = { 0, inner_empty() }; return none; }
static inline state_t append(state_t a, term_t term, long i) {
  if (term.head) a.run = inner_empty();
  state_t next = { a.runs + term.head, inner_append(a.run, term.value, i) };
  return next;
}
static inline state_t combine(state_t a, state_t b) {
  if (b.runs == 0) b.run = inner_combine(a.run, b.run);
  b.runs += a.runs;
  return b;
}
`,
  };
}
