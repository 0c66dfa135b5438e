/** `slice` and `transpose`: views of a buffer, which copy nothing. */
import { checkOptions, mismatch } from '../../base/input.js';
import type { CommandOptions, TypedArray } from '../../index.js';
import { commandOptions } from '../core/options.js';
import { checkArray, checkAxes, narrowed, permuted, View, type DeviceArray } from '../core/view.js';
import { map } from './map.js';

/** A view as the user gets it. */
export class ReadableView<Data extends TypedArray = TypedArray> extends View<Data> {
  /** Its elements in their order, with the last axis running fastest. */
  async read(options?: CommandOptions): Promise<Data> {
    const { queue, after } = checkOptions(options, commandOptions, 'read') as CommandOptions;
    const copy = map('view', { view: this }, { queue, after });
    const read = copy.read({ queue });
    copy.dispose();
    return (await read) as Data;
  }
}

const readable = <Data extends TypedArray>({
  buffer,
  shape,
  strides,
  offset,
}: View): ReadableView<Data> =>
  new ReadableView(buffer, shape, strides, offset) as ReadableView<Data>;

type Bound = number | undefined | null;

/** One index, which drops its axis, or `[start, end, step]`. What is left out takes the whole axis. */
export type Slice = number | readonly [start?: Bound, end?: Bound, step?: Bound] | undefined | null;

/** The indices of `[start, end, step]` on an axis of `size`, as Python counts them. */
function stepsOf(range: unknown, size: number): [start: number, count: number, step: number] {
  const isBound = (item: unknown): boolean =>
    item == null || Number.isInteger(item) || item === Infinity || item === -Infinity;
  if (!Array.isArray(range) || range.length > 3 || !range.every(isBound)) {
    throw mismatch('slice: each axis', 'an index, or [start, end, step] in whole numbers', range);
  }
  const [start, end, given] = range as Bound[];
  const step = given ?? 1;
  if (step === 0 || !Number.isFinite(step))
    throw new RangeError(`slice: a step cannot be ${step}.`);
  const [least, most] = step > 0 ? [0, size] : [-1, size - 1];
  const within = (bound: number): number =>
    Math.min(Math.max(bound < 0 ? bound + size : bound, least), most);
  const first = within(start ?? -step * Infinity);
  const past = within(end ?? step * Infinity);
  return [first, Math.max(Math.ceil((past - first) / step), 0), step];
}

function atIndex(view: View, axis: number, index: number): View {
  const size = view.shape[axis] as number;
  if (!Number.isInteger(index) || index < -size || index >= size) {
    throw new RangeError(`slice: axis ${axis} has ${size} elements, and no index ${index}.`);
  }
  const { offset } = narrowed(view, axis, index < 0 ? index + size : index, 1);
  return new View(
    view.buffer,
    view.shape.toSpliced(axis, 1),
    view.strides.toSpliced(axis, 1),
    offset,
  );
}

/** A part of an array, with a `Slice` for each of its first axes. A negative index counts from the end. */
export function slice<Data extends TypedArray>(
  array: DeviceArray<Data>,
  ...slices: readonly Slice[]
): ReadableView<Data> {
  let view = checkArray(array, 'slice: the array');
  if (slices.length > view.shape.length) {
    throw new RangeError(
      `slice: got ${slices.length} axes, but the array has ${view.shape.length}.`,
    );
  }
  for (let axis = slices.length - 1; axis >= 0; axis--) {
    const range = slices[axis] ?? [];
    view =
      typeof range === 'number'
        ? atIndex(view, axis, range)
        : narrowed(view, axis, ...stepsOf(range, view.shape[axis] as number));
  }
  return readable(view);
}

/** An array with its axes in another order: by default, the reverse. */
export function transpose<Data extends TypedArray>(
  array: DeviceArray<Data>,
  axes?: readonly number[],
): ReadableView<Data> {
  const view = checkArray(array, 'transpose: the array');
  const rank = view.shape.length;
  const order = checkAxes(axes ?? [...view.shape.keys()].reverse(), rank, 'transpose: an axis');
  if (order.length === rank) return readable(permuted(view, order));
  throw new RangeError(`transpose: got ${order.length} axes, but the array has ${rank}.`);
}
