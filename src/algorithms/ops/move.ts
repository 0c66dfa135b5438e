/** `gather`, `scatter` and `concat`: moving elements. An index out of range fails the command. */
import { checkCount, checkList, checkOptions, mismatch } from '../../base/input.js';
import type { CommandOptions, TypedArray } from '../../index.js';
import { begins, reads, replaces, type Arguments, type Use } from '../core/arguments.js';
import { Call } from '../core/call.js';
import { programOf } from '../core/operands.js';
import { checkInput, commandOptions, inShape, outputOptions, statedType } from '../core/options.js';
import { template, typedefs } from '../core/programs.js';
import { isInteger, promote, typeOf, type Scalar } from '../core/scalars.js';
import { Terms } from '../core/terms.js';
import { chunksOf, gridOf } from '../core/tilings.js';
import type { Only, OutputOptions, Promoted, Returned } from '../core/types.js';
import { checkAxis, isPacked, mayOverlap, narrowed, reshaped, sameAxes } from '../core/view.js';
import { spellShape, volume, type DeviceArray, type View } from '../core/view.js';
import concatKernel from '../kernels/concat.cl';
import kernel from '../kernels/scatter.cl';
import { accumulate, launchBinned } from './bins.js';
import { asBits, copy, fill, packed, produce } from './map.js';
import { operatorOptions, type OperatorOptions } from './operators.js';

export type IndexArray = Exclude<TypedArray, Float32Array | Float64Array>;

export interface MoveOptions<Data extends TypedArray = TypedArray> extends CommandOptions {
  /** The array that takes the elements. By default a new buffer. */
  readonly into?: DeviceArray<Data>;
}

export interface ScatterOptions extends OutputOptions, OperatorOptions {
  /** That of a new result: by default the number of indices. */
  readonly length?: number;
}

function checkIndices(indices: unknown, beside: View, caller: string): View {
  const view = checkInput(indices, `${caller}: indices`, beside.context);
  if (isInteger(typeOf(view, caller))) return view;
  throw mismatch(`${caller}: indices`, 'a buffer of integers', indices);
}

/** `result[i] = array[indices[i]]`, in the shape of the indices. They count through all the array's elements. */
export function gather<Data extends TypedArray, Options extends MoveOptions<Data> = CommandOptions>(
  array: DeviceArray<Data>,
  indices: DeviceArray<IndexArray>,
  options?: Only<Options, MoveOptions>,
): Returned<Options, Data>;
export function gather(array: unknown, given: unknown, chosen?: unknown): DeviceArray {
  const options = checkOptions(chosen, ['into', ...commandOptions], 'gather');
  const view = checkInput(array, 'gather: the input');
  const indices = checkIndices(given, view, 'gather');
  const type = statedType({ type: view.type, into: options.into }, 'gather') as Scalar;
  return Call.repeat('gather', view.context, options, [array, given, chosen], (call) => {
    const x = asBits(view.shape.length === 1 ? view : packed(call, view));
    const terms = new Terms(call, 'x[indices]', { x, indices });
    return produce(
      call,
      [type, indices.shape],
      options.into,
      () => false,
      (out) => fill(call, terms, asBits(out), 'wrap', 'gather'),
    );
  });
}

/**
 * `result[indices[i]] = array[i]`. `into` may have any length, and keeps its other elements. Where an index
 * repeats, any one of its elements is stored, unless an `operator` combines them.
 */
export function scatter<Data extends TypedArray, Options extends ScatterOptions = CommandOptions>(
  array: DeviceArray<Data>,
  indices: DeviceArray<IndexArray>,
  options?: Only<Options, ScatterOptions>,
): Returned<Options, Data>;
export function scatter(array: unknown, given: unknown, chosen?: unknown): DeviceArray {
  const options = checkOptions(chosen, ['length', ...operatorOptions, ...outputOptions], 'scatter');
  const values = checkInput(array, 'scatter: the input');
  const x = inShape(checkIndices(given, values, 'scatter'), values.shape, 'scatter: indices');
  const combines = options.operator !== undefined || options.identity !== undefined;
  const type = statedType(options, 'scatter') ?? typeOf(values, 'scatter');
  if (!combines && type.name !== values.type) {
    throw new TypeError(
      `scatter: without an 'operator', its result needs a buffer of ${values.type}, but got ${type.name}.`,
    );
  }
  const old =
    options.into === undefined
      ? undefined
      : checkInput(options.into, "scatter: 'into'", values.context);
  const length = checkCount(options.length ?? old?.length ?? x.length, "scatter: 'length'");
  return Call.repeat('scatter', values.context, options, [array, given, chosen], (call) => {
    const binning = {
      terms: new Terms(call, 'x', { x }),
      term: typeOf(x, 'scatter'),
      by: 'index',
      args: { bins: length },
    } as const;
    const isNeeded = (out: View): boolean => mayOverlap(out, values) || mayOverlap(out, x);
    return produce(
      call,
      [type, old?.length === length ? old.shape : [length]],
      options.into,
      isNeeded,
      (out) => {
        if (old && (!isPacked(old) || isNeeded(old))) copy(call, old, out);
        const cells = reshaped(out, [length]);
        if (combines) {
          accumulate(call, binning, values, options, [cells, !!old]);
          return;
        }
        launchBinned(call, binning, {
          kernel,
          name: 'scatter',
          tiling: call.tilings.map,
          cells: asBits(cells),
          values: asBits(values),
          clears: !old,
        });
      },
    );
  });
}

export interface ConcatOptions extends OutputOptions {
  /** The axis along which the arrays follow each other: 0 by default. */
  readonly axis?: number;
}

/** The arrays that concat.cl takes. */
const mostJoined = 4;

const joiner = template(({ bits, group, items }: { bits: string; group: number; items: number }) =>
  programOf({ GROUP: group, ITEMS: items }, typedefs({ bits_t: bits }), concatKernel),
);

/** Copies packed arrays of one type with one launch. */
function join(call: Call, views: readonly View[], out: Use): void {
  const tiling = call.tilings.map;
  const { size, stored: bits } = typeOf(out.view, call.name);
  const items = tiling.items * Math.ceil(4 / size);
  const { groups, chunk } = chunksOf(out.view.length, tiling, items, call.device);
  const args: Arguments = { out, chunk };
  for (let number = 0, end = 0; number < mostJoined; number++) {
    const view = views[number];
    args[`from_${number}`] = view ? reads(asBits(view)) : null;
    args[`end_${number}`] = end += view?.length ?? 0;
  }
  call.launch(joiner({ bits, group: tiling.group, items }), 'concat', gridOf(groups, tiling), args);
}

/** The arrays one after the other. Their other axes must agree. */
export function concat<
  Arrays extends readonly DeviceArray[],
  Options extends ConcatOptions = CommandOptions,
>(
  arrays: Arrays,
  options?: Only<Options, ConcatOptions>,
): Returned<Options, Promoted<{ all: Arrays[number] }>>;
export function concat(arrays: unknown, given?: unknown): DeviceArray {
  const options = checkOptions(given, ['axis', ...outputOptions], 'concat');
  const list = checkList(arrays, 'concat: the first argument');
  if (list.length === 0) throw new RangeError('concat: the list of arrays is empty.');
  const { context, shape } = checkInput(list[0], 'concat: array 0');
  const axis = checkAxis(options.axis ?? 0, shape.length, "concat: 'axis'");
  let size = 0;
  const views = list.map((array, number) => {
    const view = checkInput(array, `concat: array ${number}`, context);
    if (!sameAxes(view.shape, shape.with(axis, view.shape[axis] ?? 0))) {
      throw new RangeError(
        `concat: array ${number} has the shape ${spellShape(view.shape)}, which does not go with ${spellShape(shape)} along axis ${axis}.`,
      );
    }
    size += view.shape[axis] as number;
    return view;
  });
  const type =
    statedType(options, 'concat') ?? views.map((view) => typeOf(view, 'concat')).reduce(promote);
  return Call.repeat('concat', context, options, [arrays, given], (call) =>
    produce(
      call,
      [type, shape.with(axis, size)],
      options.into,
      (out) => views.some((view) => mayOverlap(view, out)),
      (out) => {
        const areRuns =
          volume(shape.slice(0, axis)) === 1 &&
          views.every((view) => view.type === type.name && isPacked(view));
        const together = areRuns ? mostJoined : 1;
        for (let first = 0, start = 0; first < views.length; first += together) {
          const batch = views.slice(first, first + together);
          const count = batch.reduce((all, view) => all + (view.shape[axis] as number), 0);
          const part = narrowed(out, axis, start, count);
          const isFirstOfSeveral = start === 0 && count < size && options.into === undefined;
          const use = isFirstOfSeveral ? begins : replaces;
          if (areRuns) join(call, batch, use(asBits(part)));
          else copy(call, batch[0] as View, part, use);
          start += count;
        }
      },
    ),
  );
}
