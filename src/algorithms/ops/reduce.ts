/** Reductions: many terms to one value on the host, or along some axes to a buffer. */
import { checkBoolean, checkOptions } from '../../base/input.js';
import type { CommandOptions, TypedArray } from '../../index.js';
import { Call } from '../core/call.js';
import { checkInput, commandOptions, inShape, outputOptions, statedType } from '../core/options.js';
import type { Given } from '../core/options.js';
import { hasDoubles } from '../core/programs.js';
import { isInteger, realOf, scalars, type Scalar } from '../core/scalars.js';
import { firstArrayIn, optionsIn, Terms } from '../core/terms.js';
import type { AxisOptions, Mapped, MeansOf, Only, Operands, OutputOptions } from '../core/types.js';
import type { MeanOf, Promoted, Reduced, Stated, SumOf, SumsOf, ValueOf } from '../core/types.js';
import { checkAxes, View, volume, type Axes, type DeviceArray } from '../core/view.js';
import type { Conversion } from '../expression/conversions.js';
import type { Formula } from '../expression/formula.js';
import { Fold } from './fold.js';
import { produce } from './map.js';
import { assertOrdered, chooseOperator, deviationsOf, extreme } from './operators.js';
import { operatorOptions, sumOf, termTypeOf } from './operators.js';
import type { Extreme, Operator, OperatorOptions, Total } from './operators.js';

export interface ReductionOptions extends OutputOptions, AxisOptions {}
export interface ReduceOptions extends ReductionOptions, OperatorOptions {}
export interface VarianceOptions extends ReductionOptions {
  /** Taken from the number of terms, by which the squares are divided: 0 by default, and 1 for a sample. */
  readonly ddof?: number;
}

type Options = Given<ReduceOptions & VarianceOptions>;

interface Reduction {
  readonly operator: Operator;
  /** That of a buffer of results. */
  readonly type: Scalar;
  readonly conversion?: Conversion;
  readonly divisor?: number;
  /** What the host makes of a total, after any division. */
  readonly report: (total: Total) => unknown;
}

/** `count` is the number of terms in each total. */
type Plan = (call: Call, formula: Formula, count: number, options: Options) => Reduction;

/** The axes that are kept and those that are reduced, and the shape of the result. */
export function splitAxes(
  shape: Axes,
  { axis, keepDims }: Given<AxisOptions>,
  caller: string,
): [Axes, Axes, Axes] {
  const keeps = checkBoolean(keepDims, `${caller}: 'keepDims'`);
  const all = shape.length === 1 ? [0] : [...shape.keys()];
  if (axis === undefined && !keeps) return [[], all, []];
  const named = axis === undefined ? all : checkAxes(axis, shape.length, `${caller}: 'axis'`);
  const kept = all.filter((other) => !named.includes(other));
  const result = keeps
    ? shape.map((size, other) => (kept.includes(other) ? size : 1))
    : kept.map((other) => shape[other] as number);
  return [kept, all.filter((other) => named.includes(other)), result];
}

function scalarIn(bytes: Buffer, { array, kind }: Scalar): Total {
  const values = new array(
    bytes.buffer as ArrayBuffer,
    bytes.byteOffset,
    kind === 'complex' ? 2 : 1,
  );
  return kind === 'complex'
    ? [values[0] as number, values[1] as number]
    : (values[0] as number | bigint);
}

function divided(total: Total, divisor: number | undefined): Total {
  if (divisor === undefined) return total;
  return Array.isArray(total) ? [total[0] / divisor, total[1] / divisor] : Number(total) / divisor;
}

function toHost(call: Call, terms: Terms, axes: Axes, planned: Reduction): Promise<unknown> {
  const { operator, conversion } = planned;
  // A state that the host decodes needs no type of result, so any will do that cannot fail.
  const type = operator.decode && isInteger(operator.total) ? scalars.float : operator.total;
  const fold = new Fold(call, { terms, coordinates: [[], axes], operator, type, conversion });
  let out: View;
  if (operator.decode) out = fold.reduce();
  else fold.reduce((out = new View(call.temporary(type, 1))));
  return call.read(out.buffer, decoderOf(planned, type));
}

function decoderOf(
  { operator, divisor, report }: Reduction,
  type: Scalar,
): (bytes: Buffer) => unknown {
  return (bytes) => report(divided(operator.decode?.(bytes) ?? scalarIn(bytes, type), divisor));
}

/** Whether the options ask for a buffer, which is then returned at once. */
export const staysOnDevice = (options: unknown): boolean => {
  const { into, axis, keepDims } = (options ?? {}) as Options;
  return into !== undefined || axis !== undefined || keepDims === true;
};

/** `into` only takes the result, so whole terms stay exact. But a floating-point result keeps their fractions. */
function termsOf(call: Call, args: unknown[], { type, into }: Options, isAverage: boolean): Terms {
  const stated = statedType({ type }, call.name);
  const terms = Terms.from(call, args, { stated });
  const { formula } = terms;
  if (stated || !isInteger(formula.type) || (formula.isWhole && !formula.isCut)) return terms;
  const result = isAverage ? meanType(call, formula.type) : statedType({ into }, call.name);
  return !result || isInteger(result) ? terms : Terms.from(call, args, { stated: realOf(result) });
}

/** A reduction to a buffer throws a mistake. One to the host gives a promise, which a mistake rejects. */
function reduction(
  caller: string,
  known: readonly (keyof Options)[],
  plan: Plan,
  adapt?: (args: unknown[]) => unknown[],
): (...args: unknown[]) => never {
  const start = (given: unknown[]): unknown => {
    const args = adapt?.(given) ?? given;
    const options = checkOptions(optionsIn(args), known, caller);
    return Call.repeat(caller, firstArrayIn(caller, args).context, options, given, (call) => {
      const terms = termsOf(call, args, options, plan === planMean || plan === planVariance);
      const [kept, axes, shape] = splitAxes(terms.shape, options, caller);
      const count =
        kept.length > 0 ? volume(axes.map((axis) => terms.shape[axis] as number)) : terms.length;
      const planned = plan(call, terms.formula, count, options);
      if (!staysOnDevice(options)) return toHost(call, terms, axes, planned);
      const type = statedType({ into: options.into }, caller) ?? planned.type;
      if (planned.operator.total.kind === 'complex' && type.kind !== 'complex') {
        throw new TypeError(`${caller}: its result is complex, but 'into' has ${type.name}.`);
      }
      const fold = new Fold(call, { ...planned, terms, coordinates: [kept, axes], type });
      return produce(
        call,
        [type, shape],
        options.into,
        (out) => terms.isChangedBy(out, false),
        (out) => fold.reduce(out),
      );
    });
  };
  return (...args) => {
    if (staysOnDevice(adapt ? args[2] : optionsIn(args))) return start(args) as never;
    try {
      return start(args) as never;
    } catch (error) {
      return Promise.reject(error as Error) as never;
    }
  };
}

/** What sums of this type are kept in. As in C, the small unsigned types count as signed. */
export function sumType(type: Scalar): Scalar {
  if (!isInteger(type)) return type.name === 'half' ? scalars.float : type;
  return type.kind === 'unsigned' && type.size >= 4 ? scalars.ulong : scalars.long;
}

/** What means of this type are kept in. */
export function meanType({ device }: Call, type: Scalar): Scalar {
  return !isInteger(type) ? sumType(type) : hasDoubles(device) ? scalars.double : scalars.float;
}

const asItIs = (total: Total): Total => total;
const asNumber = (total: Total): Total => (typeof total === 'bigint' ? Number(total) : total);

const planSum: Plan = (call, formula) => {
  const { type, bounds, setting } = formula;
  // The difference of two uints may be negative.
  const isSigned = type === scalars.uint && (bounds?.least ?? 0) < 0;
  return {
    operator: sumOf(call, formula),
    type: setting.stated ?? (isSigned ? scalars.long : sumType(type)),
    report: isInteger(type) ? asItIs : asNumber,
  };
};

const planMean: Plan = (call, formula, count) => ({
  operator: sumOf(call, formula),
  type: meanType(call, formula.type),
  divisor: count,
  report: asItIs,
});

const planVariance: Plan = (call, formula, count, { ddof = 0 }) => {
  if (formula.type.kind === 'complex') {
    throw new TypeError(
      "variance: the terms are complex. Add the variances of 'real(z)' and 'imag(z)'.",
    );
  }
  if (!Number.isSafeInteger(ddof) || (ddof as number) < 0) {
    throw new RangeError("variance: 'ddof' must be a whole number from 0 up.");
  }
  const type = meanType(call, formula.type);
  return {
    operator: deviationsOf(call, type),
    type,
    divisor: Math.max(count - (ddof as number), 0),
    report: asItIs,
  };
};

/** A term has the host's type of the formula's own, though it may be past that type's range. */
function reportOf({ type }: Formula, caller: string): Reduction['report'] {
  if (isInteger(type) && type.size === 8) return (total) => BigInt(total as number);
  return (total) => {
    if (typeof total !== 'bigint' || !isInteger(type) || Number.isSafeInteger(Number(total)))
      return asNumber(total);
    throw new RangeError(
      `${caller}: the result, ${total}, needs a bigint. Pass { type: BigInt64Array }.`,
    );
  };
}

function rankedType(call: Call, formula: Formula, count: number): Scalar {
  if (count === 0) throw new RangeError(`${call.name}: the input is empty, so there is none.`);
  assertOrdered(formula.type, call.name);
  return termTypeOf(formula);
}

const planExtreme =
  (wanted: Extreme): Plan =>
  (call, formula, count) => ({
    operator: extreme({ term: rankedType(call, formula, count), wanted }),
    type: formula.type,
    report: reportOf(formula, call.name),
  });

const planIndex =
  (wanted: Extreme): Plan =>
  (call, formula, count) => {
    const term = rankedType(call, formula, count);
    const position = formula.setting.isLarge || term.size === 8 ? scalars.ulong : scalars.uint;
    return { operator: extreme({ term, wanted, position }), type: scalars.uint, report: Number };
  };

const planTruth =
  (wanted: Extreme): Plan =>
  () => ({
    operator: extreme({ term: scalars.uchar, wanted, identity: wanted === 'min' ? 1 : 0 }),
    type: scalars.uchar,
    conversion: 'truth',
    report: (total) => total !== 0,
  });

const planOperator: Plan = (call, formula, _count, options) => {
  if (options.operator === undefined || options.operator === 'sum') {
    throw new TypeError("reduce: give an 'operator' such as 'a * b'. For a sum, call `sum`.");
  }
  const term = isInteger(formula.type) ? termTypeOf(formula) : formula.type;
  return {
    operator: chooseOperator(call, options, formula, term),
    type: formula.type,
    report: reportOf(formula, 'reduce'),
  };
};

/** What each kind of reduction gives on the host, and in a buffer. */
interface Results<Data, Typed> {
  sum: [SumOf<Typed>, Data extends Typed ? SumsOf<Data> : Typed];
  mean: [MeanOf<Typed>, MeansOf<Typed>];
  value: [ValueOf<Typed>, Typed];
  index: [number, Uint32Array];
  truth: [boolean, Uint8Array];
}

type Result<Kind extends keyof Results<never, never>, Data, Chosen> = Results<
  Data,
  Stated<Omit<Chosen, 'into'>, Data>
>[Kind];

/** A reduction takes an array, or an expression with its operands as `map` does. */
export interface Reducer<Kind extends keyof Results<never, never>, Known = ReductionOptions> {
  <Data extends TypedArray, Chosen extends Partial<Known> = object>(
    array: DeviceArray<Data>,
    options?: Only<Chosen, Known>,
  ): Reduced<Chosen, Result<Kind, Data, Chosen>>;
  <Text extends string, Named extends Operands, Chosen extends Partial<Known> = object>(
    expression: Text,
    operands: Named,
    options?: Only<Chosen, Known>,
  ): Reduced<Chosen, Result<Kind, Mapped<Text, Named>, Chosen>>;
}

type Test = Reducer<'truth', Omit<ReductionOptions, 'type'>>;
const usual = ['axis', 'keepDims', ...outputOptions] as const;
const testOptions = ['axis', 'keepDims', 'into', ...commandOptions] as const;

/** Integers give an exact bigint, and floats a number with about twice the digits of their type. */
export const sum: Reducer<'sum'> = reduction('sum', usual, planSum);
/** The sum, divided by the number of terms. */
export const mean: Reducer<'mean'> = reduction('mean', usual, planMean);
/** The mean of the squared deviations from the mean. */
export const variance: Reducer<'mean', VarianceOptions> = reduction(
  'variance',
  ['ddof', ...usual],
  planVariance,
);
/** The least term, or NaN if there is one. */
export const min: Reducer<'value'> = reduction('min', usual, planExtreme('min'));
/** The greatest term, or NaN if there is one. */
export const max: Reducer<'value'> = reduction('max', usual, planExtreme('max'));
/** The first index of what `min` gives. */
export const argmin: Reducer<'index'> = reduction('argmin', usual, planIndex('min'));
/** The first index of what `max` gives. */
export const argmax: Reducer<'index'> = reduction('argmax', usual, planIndex('max'));
/** Whether some term is not zero. */
export const any: Test = reduction('any', testOptions, planTruth('max'));
/** Whether no term is zero. */
export const all: Test = reduction('all', testOptions, planTruth('min'));
/** Combines the terms in their order, as in `reduce(x, { operator: 'a * b', identity: 1 })`. */
export const reduce: Reducer<'value', ReduceOptions> = reduction(
  'reduce',
  [...operatorOptions, ...usual],
  planOperator,
);

/** The sum of the products of two arrays' elements. */
export const dot: <
  X extends DeviceArray,
  Y extends DeviceArray,
  Chosen extends ReductionOptions = CommandOptions,
>(
  x: X,
  y: Y,
  options?: Only<Chosen, ReductionOptions>,
) => Reduced<Chosen, Result<'sum', Promoted<{ x: X; y: Y }>, Chosen>> = reduction(
  'dot',
  usual,
  planSum,
  ([first, second, options]) => {
    const [x, y] = [checkInput(first, 'dot: x'), checkInput(second, 'dot: y')];
    // Along an axis the two may broadcast, as a matrix and a vector do.
    const hasAxis = (options as Options | undefined)?.axis !== undefined;
    return ['x * y', { x, y: hasAxis ? y : inShape(y, x.shape, 'dot: y') }, options];
  },
);
