/** `map` and `range`: one fused kernel that computes each element by itself. */
import { checkCount, checkOptions } from '../base/input.js';
import type { ArrayOf, CommandOptions, Context, DeviceBuffer } from '../index.js';
import { Call, checkContext, commandOptions, outputOptions, statedType } from './call.js';
import type { Conversion } from './expression.js';
import { prelude, store } from './prelude.js';
import { checkType, checkValue, typeOf, type Scalar, type ScalarType } from './scalars.js';
import { chunksOf } from './core/tilings.js';
import { conversionTo, Terms } from './terms.js';
import type { Only, Operands, OutputOptions, Promoted, Stated } from './types.js';

const source = (type: Scalar): string => `
kernel SIZED void map(WRITES(${type.name}, out), const int chunk, OPERANDS) {
  const long end = END;
  long at = BEGIN;
  // All loads of a tile come before its stores, so they overlap even if out is an operand too.
  for (; at + TILE <= end; at += TILE) {
    ${type.computed} values[ITEMS];
    EACH(j) values[j] = VALUE(at + STRIPED(j));
    EACH(j) ${store(type, 'out', 'at + STRIPED(j)', 'values[j]')};
  }
  for (at += ME; at < end; at += GROUP) ${store(type, 'out', 'at', 'VALUE(at)')};
}`;

function fill(call: Call, out: DeviceBuffer, terms: Terms, conversion: Conversion): DeviceBuffer {
  const shape = call.shapes.map;
  const type = typeOf(out, call.name);
  const template = {
    shape,
    key: ['map', type, conversion, ...terms.key],
    source: () => terms.source(type, conversion) + prelude(shape, shape.items) + source(type),
    expressions: terms.expressions,
  };
  const { groups, chunk } = chunksOf(terms.length, shape, shape.items, call.queue.device);
  void call.launch(template, 'map', groups, [out], [chunk, ...terms.inputs]);
  return out;
}

/** Computes an expression of OpenCL C for each index `i`, as in `map('a * x + y', { a: 2, x, y })`. */
export function map<Given extends Operands, Options extends OutputOptions = CommandOptions>(
  expression: string,
  operands: Given,
  options?: Only<Options, OutputOptions>,
): DeviceBuffer<Stated<Options, Promoted<Given>>>;
export function map(expression: string, operands: unknown, given?: unknown): DeviceBuffer {
  const options = checkOptions(given, outputOptions, 'map');
  const stated = statedType(options, 'map');
  const terms = new Terms('map', expression, operands, options.into as DeviceBuffer | undefined);
  const type = stated ?? terms.type;
  return Call.run('map', terms.context, options, (call) => {
    const out = call.result(type.name, terms.length, options.into);
    if (options.into) terms.protectFrom(out, call);
    return fill(call, out, terms, conversionTo(type, stated));
  });
}

export interface RangeOptions extends CommandOptions {
  /** The first element: 0 by default. */
  readonly start?: number | bigint;
  /** From one element to the next: 1 by default. */
  readonly step?: number | bigint;
  readonly into?: DeviceBuffer;
}

function integerSteps(type: Scalar, length: number, start: unknown, step: unknown): Operands {
  const first = BigInt(checkValue(start, type, "range: 'start'"));
  const signed = { ...type, least: -type.greatest };
  const stride = BigInt(checkValue(step, signed, "range: 'step'"));
  if (length > 0) checkValue(first + stride * BigInt(length - 1), type, 'range: the last element');
  // Unsigned arithmetic wraps, and so gives the right bits for either sign.
  return { start: BigUint64Array.of(first), step: BigUint64Array.of(stride) };
}

/** A buffer of `length` evenly spaced numbers. */
export function range<Type extends ScalarType>(
  context: Context,
  type: Type,
  length: number,
  options?: RangeOptions,
): DeviceBuffer<ArrayOf<Type>> {
  const checked = checkOptions(options, ['start', 'step', 'into', ...commandOptions], 'range');
  const { start = 0, step = 1, into } = checked;
  return Call.run('range', checkContext(context, 'range'), checked, (call) => {
    const scalar = checkType(type, 'range: the type');
    statedType({ type, into }, 'range');
    const out = call.result(scalar.name, checkCount(length, 'range: the length'), into);
    const steps =
      scalar.kind === 'float' ? { start, step } : integerSteps(scalar, length, start, step);
    return fill(call, out, new Terms('range', 'start + i * step', steps, out), 'cast');
  }) as DeviceBuffer<ArrayOf<Type>>;
}
