/** `quantile`: a step between the two keys that a sort would make neighbours. */
import { checkOptions, mismatch } from '../../base/input.js';
import type { CommandOptions, TypedArray } from '../../index.js';
import { Call } from '../core/call.js';
import { checkInput, outputOptions, statedType } from '../core/options.js';
import { typeOf, type Scalar } from '../core/scalars.js';
import type { AxisOptions, MeansOf, Only, OutputOptions, Reduced, Stated } from '../core/types.js';
import {
  mayOverlap,
  narrowed,
  permuted,
  reshaped,
  View,
  volume,
  type DeviceArray,
} from '../core/view.js';
import { compute, copyOf, packed, produce } from './map.js';
import { assertOrdered } from './operators.js';
import { meanType, splitAxes, staysOnDevice } from './reduce.js';
import { keysAt, selects, sortLines, temporaryLike } from './sorting.js';

export interface QuantileOptions extends OutputOptions, AxisOptions {}

/** NaNs are sorted last. Between equal neighbours there is no step to take, and an infinite one cannot be divided. */
const between =
  'last != last ? last : share == 0 || low == high ? low : ' +
  'isinf(high - low) ? low * (1 - share) + high * share : low + (high - low) * share';

function checkShares(given: unknown): number[] {
  return Array.from(Array.isArray(given) ? given : [given], (share: unknown) => {
    if (typeof share !== 'number')
      throw mismatch('quantile: q', 'a number, or an array of numbers', share);
    if (share >= 0 && share <= 1) return share;
    throw new RangeError(`quantile: q must be from 0 to 1, but got ${share}.`);
  });
}

function decoderOf({ array, size }: Scalar, isList: boolean): (bytes: Buffer) => unknown {
  return ({ buffer, byteOffset, length }) => {
    const values = [...new array(buffer as ArrayBuffer, byteOffset, length / size)];
    return isList ? values : values[0];
  };
}

function start(array: unknown, q: unknown, given: unknown): unknown {
  const options = checkOptions(given, ['axis', 'keepDims', ...outputOptions], 'quantile');
  const view = checkInput(array, 'quantile: the input');
  const shares = checkShares(q);
  const own = typeOf(view, 'quantile');
  const term = statedType({ type: options.type }, 'quantile') ?? own;
  for (const type of [own, term]) assertOrdered(type, 'quantile');
  return Call.repeat('quantile', view.context, options, [array, q, given], (call) => {
    const [kept, axes, shape] = splitAxes(view.shape, options, 'quantile');
    const [lines, length] = [volume(shape), volume(axes.map((axis) => view.shape[axis] as number))];
    if (length === 0) throw new RangeError('quantile: the input is empty, so there is none.');
    const terms = permuted(view, [...kept, ...axes]);
    const keys = reshaped(term === own ? packed(call, terms) : copyOf(call, terms, term), [
      lines,
      length,
    ]);
    const sorted =
      shares.length <= 3 && selects(call, keys) ? undefined : temporaryLike(call, keys);
    if (sorted) sortLines(call, { keys, values: null }, { keys: sorted, values: null }, false);
    const write = (out: View): void =>
      shares.forEach((share, number) => {
        const place = share * (length - 1);
        const [below, above] = [Math.floor(place), Math.ceil(place)];
        const found = sorted ?? keysAt(call, keys, below, above);
        const [low, high, last] = (sorted ? [below, above, length - 1] : [0, 1, 2]).map((index) =>
          narrowed(found, 1, index, 1),
        ) as [View, View, View];
        const operands = { low, high, last, share: place % 1 };
        compute(
          call,
          between,
          operands,
          new View(out.buffer, [lines, 1], undefined, out.offset + number * lines),
          'exact',
        );
      });
    const type = statedType({ into: options.into }, 'quantile') ?? meanType(call, term);
    if (staysOnDevice(options)) {
      const whole = Array.isArray(q) ? [shares.length, ...shape] : shape;
      return produce(
        call,
        [type, whole],
        options.into,
        (out) => !sorted && mayOverlap(out, keys),
        write,
      );
    }
    const out = call.temporary(type, shares.length);
    write(new View(out));
    return call.read(out, decoderOf(type, Array.isArray(q)));
  });
}

/**
 * The value below which the share `q` of the elements lie: 0.5 gives the median. Between two elements it
 * is interpolated linearly, as in NumPy. Several shares give one result each, along a new first axis.
 */
export function quantile<
  Data extends TypedArray,
  Shares extends number | readonly number[],
  Options extends QuantileOptions = CommandOptions,
>(
  array: DeviceArray<Data>,
  q: Shares,
  options?: Only<Options, QuantileOptions>,
): Reduced<
  Options,
  [Shares extends number ? number : number[], MeansOf<Stated<Omit<Options, 'into'>, Data>>]
>;
export function quantile(array: unknown, q: unknown, options?: unknown): unknown {
  if (staysOnDevice(options)) return start(array, q, options);
  return new Promise((resolve) => resolve(start(array, q, options)));
}
