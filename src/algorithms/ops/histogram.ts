/** `histogram`: counts in bins, or sums of weights. */
import { checkCount, checkList, checkOptions } from '../../base/input.js';
import { reads, type Arguments } from '../core/arguments.js';
import { Call } from '../core/call.js';
import { checkInput, indexType, inShape, outputOptions, statedType } from '../core/options.js';
import { isInteger, scalars, typeOf, type Scalar } from '../core/scalars.js';
import { firstArrayIn, optionsIn, Terms } from '../core/terms.js';
import type { Only, Operands, OutputOptions, Returned, SumsOf } from '../core/types.js';
import { mayOverlap, type DeviceArray, type View } from '../core/view.js';
import kernel from '../kernels/histogram.cl';
import { accumulate, launchBinned, type Binning } from './bins.js';
import { produce } from './map.js';
import { assertOrdered, termTypeOf } from './operators.js';
import { meanType, sumType } from './reduce.js';

export interface HistogramOptions extends OutputOptions {
  /** How many counts there are. */
  readonly bins: number;
  /**
   * Cut into bins of equal width, of which only the last includes its upper end. Without a range, the
   * terms must be integers, and are themselves the numbers of their bins.
   */
  readonly range?: readonly [low: number, high: number];
  /** One for each term. Each bin then has the sum of its terms' weights, in place of their count. */
  readonly weights?: DeviceArray;
}

/** Like any number, an edge takes the type of the floats that it meets. Among integers it is rounded inwards. */
function rounded(value: number, type: Scalar, direction: 1 | -1): number {
  if (isInteger(type)) return direction * Math.ceil(direction * value);
  const nearest = type.size === 8 ? value : Math.fround(value);
  // A finite end takes in no infinity.
  return Number.isFinite(nearest) ? nearest : Math.sign(value) * (2 ** 128 - 2 ** 104);
}

/** The arguments for `BINNING`. Bins that start past the type's greatest value are left out. */
function rangeArguments(call: Call, type: Scalar, bins: number, range: unknown): Arguments {
  const ends = checkList(range, "histogram: 'range'");
  const [low, high] = ends as [number, number];
  if (ends.length !== 2 || !ends.every(Number.isFinite) || !(low < high && high - low < Infinity)) {
    throw new RangeError("histogram: 'range' needs two finite numbers, the lesser first.");
  }
  const width = (high - low) / bins;
  const exact = isInteger(type) && type.size === 8 ? BigInt : Number;
  const edges = new type.array(new ArrayBuffer(bins * type.size));
  let count = 0;
  for (; count < bins; count++) {
    const edge = rounded(low + count * width, type, 1);
    if (edge > type.greatest) break;
    edges[count] = exact(edge < type.least ? type.least : edge);
  }
  const highest = rounded(high, type, -1);
  if (count === 0 || highest < type.least)
    throw new RangeError(`histogram: no ${type.name} is within the 'range'.`);
  return {
    bins: count,
    edges: reads(call.upload(type, edges)),
    lowest: edges[0] as number,
    highest: exact(highest > type.greatest ? type.greatest : highest),
    skipped: Math.fround((Number(edges[0]) - low) / width),
    scale: type.name === 'double' ? 1 / width : Math.fround(1 / width),
    // In bins, several times what the roundings of a guess and of an edge can add up to.
    doubt:
      width < 2 ** -100 || width > 2 ** 100
        ? 1
        : Math.fround(Math.min((bins + Math.max(-low, high) / width) * 2 ** -21, 1)),
  };
}

function binningOf(call: Call, terms: Terms, bins: number, range: unknown): Binning {
  const { formula } = terms;
  assertOrdered(formula.type, 'histogram');
  const own = formula.bounds ? termTypeOf(formula) : meanType(call, formula.type);
  if (range !== undefined) {
    const term = own.size < 4 ? scalars.int : own;
    return { terms, term, by: 'range', args: rangeArguments(call, term, bins, range) };
  }
  if (!formula.isWhole)
    throw new TypeError("histogram: floating-point terms need a 'range', such as [0, 1].");
  return { terms, term: isInteger(own) ? own : scalars.long, by: 'number', args: { bins } };
}

type Counts<Options> = Options extends { readonly weights: DeviceArray<infer Data> }
  ? SumsOf<Data>
  : Uint32Array;

/** Counts the elements of an array, or the values of an expression, in bins. Those in no bin are left out. */
export function histogram<Options extends HistogramOptions>(
  array: DeviceArray,
  options: Only<Options, HistogramOptions>,
): Returned<Options, Counts<Options>>;
export function histogram<Options extends HistogramOptions>(
  expression: string,
  operands: Operands,
  options: Only<Options, HistogramOptions>,
): Returned<Options, Counts<Options>>;
export function histogram(...args: unknown[]): DeviceArray {
  const options = checkOptions(
    optionsIn(args),
    ['bins', 'range', 'weights', ...outputOptions],
    'histogram',
  );
  const { context } = firstArrayIn('histogram', args);
  const bins = checkCount(options.bins, "histogram: 'bins'");
  if (bins < 1 || bins > 2 ** 30)
    throw new RangeError("histogram: 'bins' must be from 1 to 2 ** 30.");
  return Call.repeat('histogram', context, options, args, (call) => {
    const terms = Terms.from(call, args);
    const subject = "histogram: 'weights'";
    const weights =
      options.weights === undefined
        ? undefined
        : inShape(checkInput(options.weights, subject, context), terms.shape, subject);
    const type = weights
      ? (statedType(options, 'histogram') ?? sumType(typeOf(weights, subject)))
      : indexType(options, terms.length, 'histogram');
    const binning = binningOf(call, terms, bins, options.range);
    const isNeeded = (out: View): boolean =>
      terms.isChangedBy(out, false) || (!!weights && mayOverlap(weights, out));
    return produce(call, [type, [bins]], options.into, isNeeded, (cells) => {
      if (weights) {
        accumulate(call, binning, weights, {}, [cells, false]);
        return;
      }
      launchBinned(call, binning, {
        kernel,
        name: 'histogram',
        tiling: call.tilings.reduce,
        cells,
        clears: true,
      });
    });
  });
}
