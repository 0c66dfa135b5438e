/** `scan`: running totals, over the whole input or within runs of equal keys. */
import { checkBoolean, checkOptions } from '../base/input.js';
import type { CommandOptions, DeviceBuffer, TypedArray } from '../index.js';
import { Call, checkBuffer, outputOptions, statedType } from './call.js';
import { runScan } from './fold.js';
import { chooseOperator, operatorOptions, segmented, type OperatorOptions } from './operators.js';
import { store } from './prelude.js';
import { runHooks } from './runs.js';
import { scalars, typeOf, type Scalar } from './scalars.js';
import { conversionTo, Terms } from './terms.js';
import type { Only, Operands, OutputOptions, Promoted, Stated } from './types.js';

export interface ScanOptions extends OutputOptions, OperatorOptions {
  /** Leaves each element out of its own total, so that the first total is the identity. */
  readonly exclusive?: boolean;
  /** Starts afresh wherever the key differs from the one before. */
  readonly keys?: DeviceBuffer;
}

const scanOptions = ['exclusive', 'keys', ...operatorOptions, ...outputOptions] as const;

function hooks(type: Scalar, exclusive: boolean, keyType: Scalar | undefined): string {
  const whole = exclusive ? 'result(before)' : 'result(after)';
  const inRun = exclusive
    ? '(term.head ? inner_result(inner_empty()) : inner_result(before.run))'
    : 'inner_result(after.run)';
  return `
${keyType ? `${runHooks(keyType)}#define TERM(i) term_of(VALUE(i), IS_HEAD(i))` : ''}
typedef ${type.computed} output_t;
#define OUTPUTS WRITES(${type.name}, out)
#define OUTPUT(before, term, after) ${keyType ? inRun : whole}
#define EMIT(i, item, output) ${store(type, 'out', 'i', 'output')}`;
}

/** The scan itself, for other algorithms to call too. */
export function scanInto(
  call: Call,
  terms: Terms,
  options: Partial<Record<keyof ScanOptions, unknown>>,
): DeviceBuffer {
  const { name } = call;
  const stated = statedType(options, name);
  const type = stated ?? terms.type;
  const conversion = conversionTo(type, stated);
  const operator = chooseOperator(options, type, name);
  const exclusive = checkBoolean(options.exclusive, `${name}: 'exclusive'`) ?? false;
  const subject = `${name}: 'keys'`;
  const keys = options.keys === undefined ? null : checkBuffer(options.keys, subject, terms.first);
  const keyType = keys ? typeOf(keys, subject) : undefined;

  const out = call.result(type.name, terms.length, options.into);
  terms.protectFrom(out, call);
  void runScan(call, {
    terms,
    operator: keys ? segmented(operator) : operator,
    key: [type, conversion, exclusive, keyType],
    values: () => terms.source(type, conversion),
    hooks: () => hooks(type, exclusive, keyType),
    outputs: [out],
    inputs: keys ? [call.apartFrom(out, keys)] : [],
    bytes: Math.max(scalars[type.computed].size, 4) * (keys ? 2 : 1),
  });
  return out;
}

/** The running sum of a buffer or of an expression, or the running result of another `operator`. */
export function scan<Data extends TypedArray, Options extends ScanOptions = CommandOptions>(
  buffer: DeviceBuffer<Data>,
  options?: Only<Options, ScanOptions>,
): DeviceBuffer<Stated<Options, Data>>;
export function scan<Given extends Operands, Options extends ScanOptions = CommandOptions>(
  expression: string,
  operands: Given,
  options?: Only<Options, ScanOptions>,
): DeviceBuffer<Stated<Options, Promoted<Given>>>;
export function scan(...args: unknown[]): DeviceBuffer {
  const options = checkOptions(Terms.optionsIn(args), scanOptions, 'scan');
  const terms = Terms.from('scan', args);
  return Call.run('scan', terms.context, options, (call) => scanInto(call, terms, options));
}
