/** `scan`: running totals, over the whole input or along an axis, and within runs of equal keys. */
import { checkBoolean, checkOptions } from '../../base/input.js';
import type { CommandOptions, TypedArray } from '../../index.js';
import { replaces } from '../core/arguments.js';
import { Call } from '../core/call.js';
import { checkInput, inShape, outputOptions, statedType } from '../core/options.js';
import { firstArrayIn, optionsIn, Terms } from '../core/terms.js';
import type { Mapped, Only, Operands, OutputOptions, Returned } from '../core/types.js';
import { checkAxis, mayOverlap, reshaped, type DeviceArray, type View } from '../core/view.js';
import runningTotals from '../kernels/running-totals.cl';
import { Fold } from './fold.js';
import { produce } from './map.js';
import { chooseOperator, operatorOptions, type OperatorOptions } from './operators.js';
import { splitAxes } from './reduce.js';

export interface ScanOptions extends OutputOptions, OperatorOptions {
  /** The axis along which the totals run. By default they run through all elements, and the result is flat. */
  readonly axis?: number;
  /** Leaves each element out of its own total, so that the first total is the identity. */
  readonly exclusive?: boolean;
  /** Starts afresh wherever the key differs from the one before. */
  readonly keys?: DeviceArray;
}

const scanOptions = ['axis', 'exclusive', 'keys', ...operatorOptions, ...outputOptions] as const;
const emitters = [0, 1].map((flag) => `#define IS_EXCLUSIVE ${flag}\n${runningTotals}`);

/** The running sum of an array or of an expression, or the running result of another `operator`. */
export function scan<Data extends TypedArray, Options extends ScanOptions = CommandOptions>(
  array: DeviceArray<Data>,
  options?: Only<Options, ScanOptions>,
): Returned<Options, Data>;
export function scan<
  Text extends string,
  Given extends Operands,
  Options extends ScanOptions = CommandOptions,
>(
  expression: Text,
  operands: Given,
  options?: Only<Options, ScanOptions>,
): Returned<Options, Mapped<Text, Given>>;
export function scan(...args: unknown[]): DeviceArray {
  const options = checkOptions(optionsIn(args), scanOptions, 'scan');
  const emitter = emitters[
    Number(checkBoolean(options.exclusive, "scan: 'exclusive'") ?? false)
  ] as string;
  return Call.repeat('scan', firstArrayIn('scan', args).context, options, args, (call) => {
    const terms = Terms.from(call, args, { stated: statedType(options, 'scan') });
    const { formula, shape } = terms;
    const { type } = formula;
    const axis =
      options.axis === undefined
        ? undefined
        : checkAxis(options.axis, shape.length, "scan: 'axis'");
    const [kept, along] = splitAxes(shape, { axis }, 'scan');
    const operator = chooseOperator(call, options, formula, type);
    const subject = "scan: 'keys'";
    const keys =
      options.keys === undefined
        ? undefined
        : inShape(checkInput(options.keys, subject, call.context), shape, subject);
    if (keys) assertComparable(keys, subject);
    const isNeeded = (out: View): boolean =>
      terms.isChangedBy(reshaped(out, shape), true) || (!!keys && mayOverlap(keys, out));
    return produce(
      call,
      [type, axis === undefined ? [terms.length] : shape],
      options.into,
      isNeeded,
      (out) => {
        const output = reshaped(out, shape);
        const job = {
          terms,
          coordinates: [kept, along] as const,
          operator,
          type,
          emitter,
          companions: keys && { keys },
          output,
        };
        new Fold(call, job).scan({ out: replaces(output) });
      },
    );
  });
}

/** Runs are told by comparing keys. */
export function assertComparable(keys: View, subject: string): void {
  if (keys.type.startsWith('complex')) throw new TypeError(`${subject} cannot be complex.`);
}
