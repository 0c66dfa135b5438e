/** Reductions: many terms to one value, on the host or in a buffer of one element. */
import { checkOptions } from '../base/input.js';
import type { CommandOptions, DeviceBuffer, TypedArray } from '../index.js';
import { Call, checkBuffer, commandOptions, outputOptions, statedType } from './call.js';
import type { Conversion } from './expression.js';
import { runReduction } from './fold.js';
import { chooseOperator, extremeIndex, extremum, plain, wideSum } from './operators.js';
import { operatorOptions, type Extreme, type Operator, type OperatorOptions } from './operators.js';
import { store } from './prelude.js';
import { scalars, sumType, typeOf, type Scalar } from './scalars.js';
import { conversionTo, Terms } from './terms.js';
import type { Only, Operands, OutputOptions, Promoted, Reduced } from './types.js';
import type { Stated, SumOf, ValueOf } from './types.js';

export interface ReduceOptions extends OutputOptions, OperatorOptions {}

type Given = Partial<Record<keyof ReduceOptions, unknown>>;

interface Reduction {
  readonly operator: Operator;
  /** That of the terms. */
  readonly type: Scalar;
  readonly conversion: Conversion;
  /** What the host reads, if not the result as a `type`. */
  readonly report?: { readonly type: Scalar; readonly fields: readonly string[] };
  readonly decode?: (report: TypedArray) => unknown;
}

type Plan = (terms: Terms, options: Given, caller: string) => Reduction;

const resultField = ['result(state)'];

function launch(call: Call, terms: Terms, reduction: Reduction, into: unknown): DeviceBuffer {
  const { operator, type, conversion, report } = reduction;
  const fields = (into === undefined && report?.fields) || resultField;
  const out =
    into === undefined
      ? call.temporary((report?.type ?? type).computed, fields.length)
      : call.result(type.name, 1, into);
  const outType = typeOf(out, `${call.name}: 'into'`);
  void runReduction(call, {
    terms,
    operator,
    key: [type, conversion, outType, fields.length],
    values: () => terms.source(type, conversion),
    hooks: () => `
#define OUTPUTS WRITES(${outType.name}, out)
#define FINISH(state) ${fields.map((field, k) => store(outType, 'out', `${k}`, field)).join('; ')}`,
    outputs: [out],
    bytes: type.size,
  });
  return out;
}

/** Node cuts small buffers from one shared `ArrayBuffer`. A new one would cost a tenth of a short sum. */
function roomFor(report: DeviceBuffer, caller: string): TypedArray {
  const { buffer, byteOffset } = Buffer.allocUnsafe(report.byteLength);
  return new (typeOf(report, caller).array)(buffer, byteOffset, report.length);
}

/** With `into` it gives that buffer, or throws. Otherwise it gives a promise, which a mistake rejects. */
function reduction(
  caller: string,
  known: readonly (keyof Given)[],
  plan: Plan,
  termsOf: (caller: string, args: readonly unknown[]) => Terms = Terms.from,
  optionsIn: (args: readonly unknown[]) => unknown = Terms.optionsIn,
): (...args: unknown[]) => never {
  const start = <Result>(
    args: unknown[],
    finish: (out: DeviceBuffer, call: Call, planned: Reduction) => Result,
  ): Result => {
    const options = checkOptions(optionsIn(args), known, caller);
    const terms = termsOf(caller, args);
    const planned = plan(terms, options, caller);
    return Call.run(caller, terms.context, options, (call) =>
      finish(launch(call, terms, planned, options.into), call, planned),
    );
  };
  const toHost = async (args: unknown[]): Promise<unknown> => {
    const [read, { decode }] = start(args, (out, { queue }, planned) => {
      return [out.read(roomFor(out, caller), { queue }), planned] as const;
    });
    const report = await read;
    return decode ? decode(report) : report[0];
  };
  return (...args) => {
    const stays = (optionsIn(args) as Given | undefined)?.into !== undefined;
    return (stays ? start(args, (out) => out) : toHost(args)) as never;
  };
}

/** `into` only takes the result, so it has no say in the type of the terms. */
function termType(terms: Terms, options: Given, caller: string): Omit<Reduction, 'operator'> {
  const stated = statedType({ type: options.type }, caller);
  const type = stated ?? terms.type;
  return { type, conversion: conversionTo(type, stated) };
}

const planSum: Plan = (terms, options, caller) => {
  const given = termType(terms, options, caller);
  // The product of an int and a uint may be negative, and fits a long.
  const isMixed = given.type === scalars.uint && options.type === undefined && terms.hasSigned;
  const type = isMixed ? scalars.long : sumType(given.type);
  const isFloat = type.kind === 'float';
  return {
    operator: wideSum(type),
    type,
    conversion: given.conversion,
    report: { type: isFloat ? type : scalars.ulong, fields: ['HIGH(state)', 'LOW(state)'] },
    decode: isFloat ? joinFloats : joinIntegers,
  };
};

function joinFloats(report: TypedArray): number {
  const [high, low] = [report[0] as number, report[1] as number];
  return Number.isFinite(high) ? high + low : high;
}

function joinIntegers(report: TypedArray): bigint {
  return BigInt.asIntN(128, ((report[0] as bigint) << 64n) | (report[1] as bigint));
}

function assertSome({ length }: Terms, caller: string): void {
  if (length === 0) throw new RangeError(`${caller}: the input is empty, so there is none.`);
}

const planExtremum =
  (extreme: Extreme): Plan =>
  (terms, options, caller) => {
    assertSome(terms, caller);
    const given = termType(terms, options, caller);
    return { ...given, operator: extremum(given.type, extreme) };
  };

const planIndex =
  (extreme: Extreme): Plan =>
  (terms, options, caller) => {
    assertSome(terms, caller);
    const given = termType(terms, options, caller);
    return {
      ...given,
      operator: extremeIndex(given.type, extreme),
      report: { type: scalars.long, fields: resultField },
      decode: ([index]) => Number(index),
    };
  };

const planTruth =
  (code: string, identity: number): Plan =>
  () => ({
    operator: plain(scalars.int, code, identity),
    type: scalars.int,
    conversion: 'truth',
    decode: ([truth]) => truth !== 0,
  });

const planOperator: Plan = (terms, options, caller) => {
  if (options.operator === undefined || options.operator === 'sum') {
    throw new TypeError(`${caller}: give an 'operator' such as 'a * b'. For a sum, call \`sum\`.`);
  }
  const given = termType(terms, options, caller);
  return { ...given, operator: chooseOperator(options, given.type, caller) };
};

interface Results<Data> {
  sum: SumOf<Data>;
  value: ValueOf<Data>;
  index: number;
  truth: boolean;
}

/** A reduction takes a buffer, or an expression with its operands as `map` does. */
export interface Reducer<Kind extends keyof Results<never>, Known = OutputOptions> {
  <Data extends TypedArray, Options extends Partial<Known> = object>(
    buffer: DeviceBuffer<Data>,
    options?: Only<Options, Known>,
  ): Reduced<Options, Results<Stated<Options, Data>>[Kind]>;
  <Given extends Operands, Options extends Partial<Known> = object>(
    expression: string,
    operands: Given,
    options?: Only<Options, Known>,
  ): Reduced<Options, Results<Stated<Options, Promoted<Given>>>[Kind]>;
}

type Test = Reducer<'truth', Omit<OutputOptions, 'type'>>;
const testOptions = ['into', ...commandOptions] as const;

/** Integers give an exact bigint, and floats a number with about twice the digits of their type. */
export const sum: Reducer<'sum'> = reduction('sum', outputOptions, planSum);
/** The least term, or NaN if there is one. */
export const min: Reducer<'value'> = reduction('min', outputOptions, planExtremum('min'));
/** The greatest term, or NaN if there is one. */
export const max: Reducer<'value'> = reduction('max', outputOptions, planExtremum('max'));
/** The first index of what `min` gives. */
export const argmin: Reducer<'index'> = reduction('argmin', outputOptions, planIndex('min'));
/** The first index of what `max` gives. */
export const argmax: Reducer<'index'> = reduction('argmax', outputOptions, planIndex('max'));
/** Whether some term is not zero. */
export const any: Test = reduction('any', testOptions, planTruth('a | b', 0));
/** Whether no term is zero. */
export const all: Test = reduction('all', testOptions, planTruth('a & b', 1));
/** Combines the terms in their order, as in `reduce(x, { operator: 'a * b', identity: 1 })`. */
export const reduce: Reducer<'value', ReduceOptions> = reduction(
  'reduce',
  [...operatorOptions, ...outputOptions],
  planOperator,
);

/** The sum of the products of two buffers' elements. */
export const dot: <
  X extends DeviceBuffer,
  Y extends DeviceBuffer,
  Options extends OutputOptions = CommandOptions,
>(
  x: X,
  y: Y,
  options?: Only<Options, OutputOptions>,
) => Reduced<Options, SumOf<Stated<Options, Promoted<{ x: X; y: Y }>>>> = reduction(
  'dot',
  outputOptions,
  planSum,
  (caller, [x, y]) => {
    checkBuffer(y, 'dot: y', checkBuffer(x, 'dot: x'));
    return new Terms(caller, 'x * y', { x, y });
  },
  (args) => args[2],
);
