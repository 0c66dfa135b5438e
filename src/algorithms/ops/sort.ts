/** `sort`, `argsort` and `topK`. All are stable, and order floats as `TypedArray.prototype.sort` does. */
import { checkBoolean, checkCount, checkOptions } from '../../base/input.js';
import type { CommandOptions, DeviceBuffer, TypedArray } from '../../index.js';
import { Call } from '../core/call.js';
import { checkColumns, checkInput, commandOptions, indexType } from '../core/options.js';
import { inShape, outputOptions } from '../core/options.js';
import { typeOf } from '../core/scalars.js';
import type { Columns, Only, OutputOptions, Returned, Stated, TypeOptions } from '../core/types.js';
import { checkAxis, isPacked, mayOverlap, reshaped, View, withAxisLast } from '../core/view.js';
import { firstByteOf, type Axes, type DeviceArray } from '../core/view.js';
import { asBits, compute, copy, packed, produce } from './map.js';
import { assertOrdered } from './operators.js';
import { positionType, selectLines, sortLines, temporaryLike } from './sorting.js';

export interface SortOptions extends CommandOptions {
  /** Sorts each line along this axis by itself. By default all elements are sorted together. */
  readonly axis?: number;
  /** Puts the greatest key first. Equal keys still keep their order. */
  readonly descending?: boolean;
  /** An array that is moved along with the keys, or several in a list or an object. */
  readonly values?: Columns;
}

export interface ArgsortOptions extends OutputOptions, Pick<SortOptions, 'axis' | 'descending'> {}

export interface TopOptions extends TypeOptions, Pick<SortOptions, 'axis'> {
  /** Takes the least elements, and puts the least first. */
  readonly smallest?: boolean;
}

/** Arrays seen as packed lines along an axis, or without one, as one line of all their elements. */
export class Lines {
  readonly length: number;
  readonly #count: number;
  readonly #axis: number | undefined;

  constructor(
    private readonly call: Call,
    private readonly like: View,
    axis: unknown,
  ) {
    const { shape } = like;
    this.#axis = axis === undefined ? axis : checkAxis(axis, shape.length, `${call.name}: 'axis'`);
    this.length = this.#axis === undefined ? like.length : (shape[this.#axis] as number);
    this.#count = this.#axis === undefined ? 1 : like.length / (this.length || 1);
  }

  /** The shape of a result that has `length` elements for each line. */
  shapeWith(length: number): Axes {
    return this.#axis === undefined ? [length] : this.like.shape.with(this.#axis, length);
  }

  of(view: View): View {
    return this.#asLines(packed(this.call, this.#turned(view)));
  }

  /** Has `write` fill the lines of `views`. It gets copies, if their lines are not packed. With `keeps`, those have the same contents. */
  write(views: readonly View[], keeps: boolean, write: (lines: View[]) => void): void {
    const { call } = this;
    const turned = views.map((view) => this.#turned(view));
    const targets = turned.map((view) =>
      keeps || isPacked(view)
        ? packed(call, view)
        : new View(call.temporary(typeOf(view, call.name), view.length), view.shape),
    );
    write(targets.map((view) => this.#asLines(view)));
    targets.forEach((target, number) => {
      if (target !== turned[number]) copy(call, target, turned[number] as View);
    });
  }

  #turned(view: View): View {
    return this.#axis === undefined ? view : withAxisLast(view, this.#axis);
  }

  #asLines(view: View): View {
    return reshaped(view, [this.#count, view.length / (this.#count || 1)]);
  }
}

/** The columns of keys, in the shape of the first. */
function checkKeys(given: unknown, caller: string): [View, ...View[]] {
  const subject = `${caller}: keys`;
  const [first, ...others] = checkColumns(given, subject).views;
  for (const view of [first, ...others]) assertOrdered(typeOf(view, subject), caller);
  return [
    first,
    ...others.map((view) =>
      inShape(checkInput(view, subject, first.context), first.shape, subject),
    ),
  ];
}

/** The elements of each line of `column`, in the order of that line of `order`. */
function inOrder(call: Call, column: View, order: View, out: View): View {
  compute(
    call,
    'x[i / length, order]',
    { x: asBits(column), order, length: order.shape[1] || 1 },
    asBits(out),
  );
  return out;
}

/** Fills `order` with the indices that sort by the first column, and where that is equal, by the next. */
function orderBy(call: Call, columns: readonly View[], order: View, descending: boolean): void {
  const to = { keys: null, values: order };
  columns.toReversed().forEach((column, turn) => {
    if (turn === 0) {
      sortLines(call, { keys: column, values: null }, to, descending);
      return;
    }
    const keys = inOrder(call, column, order, temporaryLike(call, column));
    sortLines(call, { keys, values: order }, to, descending);
  });
}

/** Sorts `keys` in place, and returns them. Of several columns of keys, the first counts most. */
export function sort<Keys extends Columns>(keys: Keys, options?: SortOptions): Keys {
  const checked = checkOptions(
    options,
    ['values', 'axis', 'descending', ...commandOptions],
    'sort',
  );
  const descending = checkBoolean(checked.descending, "sort: 'descending'") ?? false;
  const by = checkKeys(keys, 'sort');
  const [first] = by;
  const subject = "sort: 'values'";
  const riders = checked.values === undefined ? [] : checkColumns(checked.values, subject).views;
  const columns = [
    ...by,
    ...riders.map((view) =>
      inShape(checkInput(view, subject, first.context), first.shape, subject),
    ),
  ];
  columns.forEach((column, number) => {
    // Views that have gaps, such as the columns of a table, may lie between each other's elements.
    const clashes = (other: View): boolean =>
      mayOverlap(column, other) &&
      ((isPacked(column) && isPacked(other)) || firstByteOf(column) === firstByteOf(other));
    if (!columns.slice(0, number).some(clashes)) return;
    throw new RangeError(
      number < by.length
        ? 'sort: the keys overlap each other.'
        : "sort: 'values' overlaps the keys, or other values.",
    );
  });
  Call.repeat('sort', first.context, checked, [keys, options], (call) => {
    const lines = new Lines(call, first, checked.axis);
    lines.write(columns, true, (all) => {
      const [leader, values = null] = all as [View, View?];
      if (by.length === 1 && all.length <= 2) {
        sortLines(call, { keys: leader, values }, { keys: leader, values }, descending);
        return;
      }
      const order = temporaryLike(call, leader, lines.length, positionType(lines.length));
      orderBy(call, all.slice(0, by.length), order, descending);
      for (const column of all) inOrder(call, column, order, column);
    });
  });
  return keys;
}

/** The indices of the keys in their sorted order. The keys stay as they are. */
export function argsort<Options extends ArgsortOptions = CommandOptions>(
  keys: Columns,
  options?: Only<Options, ArgsortOptions>,
): Returned<Options, Uint32Array>;
export function argsort(keys: unknown, given?: unknown): DeviceArray {
  const options = checkOptions(given, ['axis', 'descending', ...outputOptions], 'argsort');
  const descending = checkBoolean(options.descending, "argsort: 'descending'") ?? false;
  const by = checkKeys(keys, 'argsort');
  return Call.repeat('argsort', by[0].context, options, [keys, given], (call) => {
    const lines = new Lines(call, by[0], options.axis);
    const result = [
      indexType(options, lines.length - 1, 'argsort'),
      lines.shapeWith(lines.length),
    ] as const;
    const isNeeded = (out: View): boolean => by.some((column) => mayOverlap(column, out));
    return produce(call, result, options.into, isNeeded, (out) =>
      lines.write([out], false, ([order]) =>
        orderBy(
          call,
          by.map((column) => lines.of(column)),
          order as View,
          descending,
        ),
      ),
    );
  });
}

/** The `k` greatest elements, greatest first, and their indices. A shorter line gives all it has. */
export function topK<Data extends TypedArray, Options extends TopOptions = CommandOptions>(
  array: DeviceArray<Data>,
  k: number,
  options?: Only<Options, TopOptions>,
): { values: DeviceBuffer<Data>; indices: DeviceBuffer<Stated<Options, Uint32Array>> };
export function topK(array: unknown, k: unknown, given?: unknown): object {
  const options = checkOptions(given, ['smallest', 'axis', 'type', ...commandOptions], 'topK');
  const descending = !checkBoolean(options.smallest, "topK: 'smallest'");
  const keys = checkInput(array, 'topK: the input');
  const type = typeOf(keys, 'topK');
  assertOrdered(type, 'topK');
  return Call.repeat('topK', keys.context, options, [array, k, given], (call) => {
    const lines = new Lines(call, keys, options.axis);
    const shape = lines.shapeWith(Math.min(checkCount(k, 'topK: k'), lines.length));
    const indices = call.result(indexType(options, lines.length - 1, 'topK'), shape);
    const values = call.result(type, shape);
    lines.write([new View(values), new View(indices)], false, ([top, places]) =>
      selectLines(call, lines.of(keys), { keys: top as View, values: places as View }, descending),
    );
    return { values, indices };
  });
}
