/** `map` and `range`: one fused kernel that computes each element by itself. Copies are maps too. */
import { checkOptions } from '../../base/input.js';
import type { ArrayOf, CommandOptions, Context, DeviceBuffer } from '../../index.js';
import { replaces } from '../core/arguments.js';
import { Call } from '../core/call.js';
import { outputCode, programOf, type Code } from '../core/operands.js';
import { checkContext, checkInput, checkSize, commandOptions } from '../core/options.js';
import { inShape, outputOptions, statedType } from '../core/options.js';
import { template } from '../core/programs.js';
import { checkType, checkValue, isInteger, typeOf } from '../core/scalars.js';
import type { Scalar, ScalarType } from '../core/scalars.js';
import { firstArrayIn, Terms } from '../core/terms.js';
import { chunksOf, gridOf, isSerial, mostTurns, powerOfTwoFrom } from '../core/tilings.js';
import type { Mapped, Only, Operands, OutputOptions, Returned } from '../core/types.js';
import {
  broadcastTo,
  isPacked,
  retyped,
  View,
  volume,
  type Axes,
  type DeviceArray,
} from '../core/view.js';
import type { Conversion } from '../expression/conversions.js';
import kernel from '../kernels/map.cl';

const program = template(
  (v: { name: string; code: Code; type: Scalar; turns: boolean; group: number; items: number }) =>
    programOf(
      { GROUP: v.group, ITEMS: v.items, TURNS: v.turns },
      v.code,
      outputCode(v.type),
      kernel.replaceAll('NAME(', `${v.name}(`),
    ),
);

const flat: readonly Axes[] = [[0]];
const oneLine: readonly Axes[] = [[], [0]];

/** A CPU loops along the last axes that can be merged, and a GPU counts through all. */
function coordinatesOf({ shape, values }: Terms, out: View, isLooping: boolean): readonly Axes[] {
  if (shape.length === 1) return isLooping ? oneLine : flat;
  const axes = [...shape.keys()];
  if (!isLooping) return [axes];
  const isEven = (value: unknown): boolean =>
    !(value instanceof View) ||
    value.length === 1 ||
    (value.length === out.length && isPacked(value as View));
  if (isEven(out) && values.every(isEven)) return [[], axes];
  const last = Math.max(
    shape.findLastIndex((size) => size > 1),
    0,
  );
  return [axes.slice(0, last), axes.slice(last)];
}

/** The axis along which a view's elements are closest. */
function fastestAxis({ shape, strides }: View): number {
  const steps = strides.map((stride, axis) => (shape[axis] !== 1 && Math.abs(stride)) || Infinity);
  return steps.lastIndexOf(Math.min(...steps));
}

/** Where an operand lies across `out`, as in a transposition: lines along the one, and places along the other. */
function turnedCoordinates({ shape, values, formula }: Terms, out: View): Axes[] | undefined {
  if (shape.length < 2 || out.length === 0) return undefined;
  const along = fastestAxis(out);
  const first = formula.elements
    .map((number) => broadcastTo(values[number] as View, shape))
    .find(({ strides }) => strides[along] !== 0);
  const across = first ? fastestAxis(first) : along;
  if (across === along) return undefined;
  return [
    [...[...shape.keys()].filter((axis) => axis !== along && axis !== across), across],
    [along],
  ];
}

/** Stores the terms in `out`, which has their shape, and may overlap their operands. */
export function fill(
  call: Call,
  terms: Terms,
  out: View,
  conversion: Conversion,
  name = 'map',
  use = replaces,
): void {
  const type = typeOf(out, call.name);
  if (terms.isChangedBy(out, true)) {
    const apart = new View(call.temporary(type, out.length), out.shape);
    fill(call, terms, apart, conversion, name);
    copy(call, apart, out);
    return;
  }
  const tiling = call.tilings.map;
  const { group } = tiling;
  // Narrow elements go more at a time, to keep as many bytes under way.
  const items = tiling.items * (type.size > 2 ? 1 : 4 / type.size);
  const turned = turnedCoordinates(terms, out);
  const coordinates = turned ?? coordinatesOf(terms, out, isSerial(tiling));
  const { code, args, sizes } = terms.bind(coordinates, type, conversion, {
    output: out,
    mayGoAcross: !!turned,
  });
  const length = sizes.at(-1) as number;
  let { groups, chunk } = chunksOf(terms.length, tiling, items, call.device);
  if (turned) {
    const lines = sizes[0] as number;
    const area = isSerial(tiling)
      ? Math.min(tiling.leastChunk, mostTurns(terms.length, call.device))
      : group * items;
    chunk = 2 ** Math.floor(Math.log2(area));
    // A tile is about square, unless the array is narrower than that.
    const height = Math.min(
      powerOfTwoFrom(lines),
      Math.max(Math.min(32, chunk), chunk / powerOfTwoFrom(length)),
    );
    groups = Math.ceil(lines / height) * Math.ceil((length * height) / chunk);
    Object.assign(args, { lines, height });
  }
  Object.assign(args, { out: use(out), total: terms.length, length, chunk });
  const source = program({ name, code, type, turns: !!turned, group, items });
  call.launch(source, name, gridOf(groups, tiling), args);
}

/** An expression of clhost's own, into `out`. */
export function compute(
  call: Call,
  text: string,
  operands: Operands,
  out: View,
  conversion: Conversion = 'wrap',
  use = replaces,
): void {
  const options = { stated: typeOf(out, call.name), shape: out.shape, isTrusted: true };
  const terms = new Terms(call, text, operands, options);
  fill(call, terms, inShape(out, terms.shape, call.name), conversion, 'map', use);
}

/** Elements are moved as bits, so that they arrive unchanged, and types of one size share a kernel. */
export const asBits = (view: View): View => retyped(view, typeOf(view, 'A copy').bits);

/** `from` is stretched to the shape of `to`. An element that does not fit another type fails the command. */
export function copy(call: Call, from: View, to: View, use = replaces): void {
  if (from.type === to.type) compute(call, 'x', { x: asBits(from) }, asBits(to), 'wrap', use);
  else compute(call, 'x', { x: from }, to, 'exact', use);
}

/** A copy whose elements follow each other, which lasts as long as the call. */
export function copyOf(call: Call, view: View, type = typeOf(view, call.name)): View {
  const made = new View(call.temporary(type, view.length), view.shape);
  copy(call, view, made);
  return made;
}

/** `view`, or a copy of it if it has gaps. */
export const packed = (call: Call, view: View): View =>
  isPacked(view) ? view : copyOf(call, view);

/**
 * Has `write` fill the user's `into`, or else a new buffer, and gives that. `write` gets a view without
 * gaps, and one that is not `isNeeded` while it is written.
 */
export function produce(
  call: Call,
  [type, shape]: readonly [Scalar, Axes],
  into: unknown,
  isNeeded: (out: View) => boolean,
  write: (out: View) => void,
): DeviceArray {
  if (into === undefined) {
    const made = call.result(type, shape);
    write(new View(made));
    return made;
  }
  const subject = `${call.name}: 'into'`;
  const out = inShape(checkInput(into, subject, call.context), shape, subject);
  const isDirect = isPacked(out) && !isNeeded(out);
  const target = isDirect ? out : new View(call.temporary(type, out.length), shape);
  write(target);
  if (!isDirect) copy(call, target, out);
  return into as DeviceArray;
}

/** Computes an expression for each index `i`, as in `map('a * x + y', { a: 2, x, y })`. */
export function map<
  Text extends string,
  Given extends Operands,
  Options extends OutputOptions = CommandOptions,
>(
  expression: Text,
  operands: Given,
  options?: Only<Options, OutputOptions>,
): Returned<Options, Mapped<Text, Given>>;
export function map(expression: unknown, operands: unknown, given?: unknown): DeviceArray {
  const options = checkOptions(given, outputOptions, 'map');
  const { type, into } = options;
  const stated = statedType(options, 'map');
  const clamps = typeof type === 'function' && type.name === 'Uint8ClampedArray';
  const { context } = firstArrayIn('map', ['', operands], into);
  return Call.repeat('map', context, options, [expression, operands, given], (call) => {
    const target = into === undefined ? undefined : checkInput(into, "map: 'into'", context);
    const terms = new Terms(call, expression as string, operands, { stated, shape: target?.shape });
    const result =
      (into as DeviceArray | undefined) ?? call.result(terms.formula.type, terms.shape);
    const out = target
      ? inShape(target, terms.shape, "map: 'into'")
      : new View(result as DeviceBuffer);
    fill(call, terms, out, clamps ? 'clamp' : 'wrap');
    return result;
  });
}

export interface RangeOptions extends CommandOptions {
  /** The first element: 0 by default. */
  readonly start?: number | bigint;
  /** From one element to the next: 1 by default. */
  readonly step?: number | bigint;
  readonly into?: DeviceArray;
}

function integerSteps(type: Scalar, length: number, start: unknown, step: unknown): Operands {
  const first = BigInt(checkValue(start, type, "range: 'start'"));
  const signed = { ...type, least: -type.greatest };
  const stride = BigInt(checkValue(step, signed, "range: 'step'"));
  if (length > 0) checkValue(first + stride * BigInt(length - 1), type, 'range: the last element');
  // Only the low bits are stored, and those are right for either sign.
  return { start: BigUint64Array.of(first), step: BigUint64Array.of(stride) };
}

const realSteps = (type: Scalar, start: unknown, step: unknown): Operands => ({
  start: checkValue(start, type, "range: 'start'"),
  step: checkValue(step, type, "range: 'step'"),
});

/** A buffer of evenly spaced numbers. `size` is its length, or its shape. */
export function range<Type extends ScalarType, Options extends RangeOptions = CommandOptions>(
  context: Context,
  type: Type,
  size: number | readonly number[],
  options?: Only<Options, RangeOptions>,
): Returned<Options, ArrayOf<Type>>;
export function range(
  context: unknown,
  type: unknown,
  size: unknown,
  given?: unknown,
): DeviceArray {
  const options = checkOptions(given, ['start', 'step', 'into', ...commandOptions], 'range');
  const { start = 0, step = 1, into } = options;
  return Call.run('range', checkContext(context, 'range'), options, (call) => {
    const stated = checkType(type, 'range: the type');
    statedType({ type, into }, 'range');
    const shape = checkSize(size, 'range: the length');
    const steps = isInteger(stated)
      ? integerSteps(stated, volume(shape), start, step)
      : realSteps(stated, start, step);
    const terms = new Terms(call, 'start + i * step', steps, { stated, shape });
    return produce(
      call,
      [stated, shape],
      into,
      () => false,
      (out) => fill(call, terms, out, 'wrap'),
    );
  });
}
