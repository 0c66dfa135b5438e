/** Views: which elements of a buffer an array has, and in what shape. They follow NumPy's rules. */
import { description, mismatch } from '../../base/input.js';
import type { Context, DeviceBuffer, TypedArray } from '../../index.js';
import { element } from '../../runtime/memory/buffer.js';

export type Axes = readonly number[];

export function volume(shape: Axes): number {
  let product = 1;
  for (let axis = 0; axis < shape.length; axis++) product *= shape[axis] as number;
  return product;
}

export const spellShape = (shape: Axes): string => `[${shape.join(', ')}]`;

export function sameAxes(a: Axes, b: Axes): boolean {
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

const unitStride: Axes = [1];

/** The strides of elements that follow each other, with the last axis running fastest. */
export function packedStrides(shape: Axes): Axes {
  if (shape.length === 1) return unitStride;
  // A buffer's shape is frozen, and the methods of such an array are slow.
  const strides = new Array<number>(shape.length);
  for (let axis = shape.length - 1, step = 1; axis >= 0; step *= shape[axis--] as number)
    strides[axis] = step;
  return strides;
}

/**
 * Some elements of a buffer, in a shape. That at the indices `[a, b]` is the buffer's element
 * `offset + a * strides[0] + b * strides[1]`. A view owns nothing, and lasts as long as its buffer.
 */
export class View<Data extends TypedArray = TypedArray> {
  /** The elements in all. */
  readonly length: number;

  constructor(
    readonly buffer: DeviceBuffer<Data>,
    readonly shape: Axes = buffer.shape,
    readonly strides: Axes = packedStrides(shape),
    readonly offset = 0,
  ) {
    this.length = volume(shape);
  }

  get type(): string {
    return this.buffer.type;
  }

  get context(): Context {
    return this.buffer.context;
  }

  get [description](): string {
    return `a view of ${this.type} with the shape ${spellShape(this.shape)}`;
  }
}

/** What the algorithms take wherever they take an array. */
export type DeviceArray<Data extends TypedArray = TypedArray> = DeviceBuffer<Data> | View<Data>;

export function isBuffer(value: unknown): value is DeviceBuffer {
  return typeof (value as Partial<DeviceBuffer> | undefined)?.subBuffer === 'function';
}

export const isArray = (value: unknown): value is DeviceArray =>
  value instanceof View || isBuffer(value);

export const viewOf = (array: DeviceArray): View =>
  array instanceof View ? array : new View(array);

/** A usable buffer or view that the user gave, as a view. */
export function checkArray(value: unknown, subject: string): View {
  if (!isArray(value)) {
    const isImage = value instanceof Object && 'readImageData' in value;
    const advice = ArrayBuffer.isView(value)
      ? ' Pass `await context.upload(array)`.'
      : isImage
        ? ' Copy its pixels to one with `image.copyTo(buffer)`.'
        : '';
    throw mismatch(subject, 'a buffer', value, advice);
  }
  const view = viewOf(value);
  if (view.buffer.disposed) {
    throw new TypeError(`${subject} is disposed, or its context is closed.`);
  }
  if (view.buffer.byteOffset % elementSize(view) === 0) return view;
  throw new RangeError(
    `${subject} starts at byte ${view.buffer.byteOffset}, where a kernel cannot address ${view.type}. Copy it to a buffer of its own.`,
  );
}

/** An axis of an array of `rank` axes. A negative one counts from the end. */
export function checkAxis(axis: unknown, rank: number, subject: string): number {
  if (typeof axis !== 'number' || !Number.isInteger(axis)) {
    throw mismatch(subject, 'a whole number', axis);
  }
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  const axes = `${rank} ${rank === 1 ? 'axis' : 'axes'}`;
  throw new RangeError(`${subject} is ${axis}, but the array has ${axes}.`);
}

/** One axis or a list of different ones, in the order given. */
export function checkAxes(given: unknown, rank: number, subject: string): number[] {
  const list: unknown[] = Array.isArray(given) ? Array.from(given) : [given];
  const axes = list.map((axis) => checkAxis(axis, rank, subject));
  if (new Set(axes).size === axes.length) return axes;
  throw new RangeError(`${subject} names an axis twice.`);
}

/** Whether its elements follow each other in the buffer, in their own order. */
export function isPacked({ shape, strides, length }: View): boolean {
  for (let axis = shape.length - 1, step = 1; axis >= 0; step *= shape[axis--] as number) {
    if (shape[axis] !== 1 && strides[axis] !== step) return length === 0;
  }
  return true;
}

/** The elements of its buffer from the first that it has to just past the last. */
export function spanOf({ shape, strides, offset, length }: View): [start: number, end: number] {
  if (length === 0) return [0, 0];
  let [start, end] = [offset, offset + 1];
  for (let axis = 0; axis < shape.length; axis++) {
    const reach = ((shape[axis] as number) - 1) * (strides[axis] as number);
    if (reach < 0) start += reach;
    else end += reach;
  }
  return [start, end];
}

/** Its elements as stretches of neighbours: how long each is, and where they start, in rising order. */
export function runsOf(view: View): { length: number; starts(): Iterable<number> } {
  // A replay keeps `starts`, and with it whatever any function in here refers to. None may name the view.
  const { shape, strides } = view;
  const axes = shape
    .map((size, axis) => ({ size, stride: Math.abs(strides[axis] as number) }))
    .filter(({ size, stride }) => size !== 1 && stride !== 0)
    .sort((a, b) => b.stride - a.stride);
  const [first, isEmpty] = [spanOf(view)[0], view.length === 0];
  let length = 1;
  while (axes.at(-1)?.stride === length) length *= axes.pop()?.size as number;
  function* from(start: number, axis: number): Iterable<number> {
    const { size, stride } = axes[axis] ?? {};
    if (stride === undefined) yield start;
    else
      for (let index = 0; index < (size as number); index++)
        yield* from(start + index * stride, axis + 1);
  }
  return { length, starts: () => (isEmpty ? [] : from(first, 0)) };
}

export const elementSize = ({ buffer }: View): number => buffer[element].size;

/** The index of its first element in the whole allocation. */
export const firstIndexOf = (view: View): number =>
  view.buffer.byteOffset / elementSize(view) + view.offset;

/** Where an element of its buffer is in the allocation. */
const byteOf = (view: View, index: number): number =>
  view.buffer.byteOffset + index * elementSize(view);

export const firstByteOf = (view: View): number => byteOf(view, view.offset);

/** Whether their spans have any byte in common. */
export function mayOverlap(a: View, b: View): boolean {
  if (!a.buffer.overlaps(b.buffer)) return false;
  const [[aStart, aEnd], [bStart, bEnd]] = [spanOf(a), spanOf(b)];
  return byteOf(a, aStart) < byteOf(b, bEnd) && byteOf(b, bStart) < byteOf(a, aEnd);
}

/** For two views that overlap: whether each element of one is that of the other at the same indices. */
export function coincide(a: View, b: View): boolean {
  return (
    firstByteOf(a) === firstByteOf(b) &&
    byteOf(a, a.offset + 1) === byteOf(b, b.offset + 1) &&
    sameAxes(a.shape, b.shape) &&
    a.shape.every((size, axis) => size === 1 || a.strides[axis] === b.strides[axis])
  );
}

/** The shape that both stretch to, if there is one. Shapes line up at their last axes. */
export function broadcastShapes(a: Axes, b: Axes): Axes | undefined {
  if (sameAxes(a, b)) return a;
  const [long, short] = a.length >= b.length ? [a, b] : [b, a];
  const shape = [...long];
  for (let back = 1; back <= short.length; back++) {
    const [own, other] = [long.at(-back), short.at(-back) as number];
    if (own === 1) shape[long.length - back] = other;
    else if (other !== 1 && other !== own) return undefined;
  }
  return shape;
}

/** `view` stretched to a shape that it broadcasts to, by strides of 0. */
export function broadcastTo(view: View, shape: Axes): View {
  if (sameAxes(view.shape, shape)) return view;
  const added = shape.length - view.shape.length;
  const strides = shape.map((size, axis) =>
    view.shape[axis - added] === size ? (view.strides[axis - added] as number) : 0,
  );
  return new View(view.buffer, shape, strides, view.offset);
}

/** Its axis `k` is the axis `order[k]` of `view`. */
export function permuted({ buffer, shape, strides, offset }: View, order: Axes): View {
  const pick = (list: Axes): Axes => order.map((axis) => list[axis] as number);
  return new View(buffer, pick(shape), pick(strides), offset);
}

/** `view` with one axis moved to the end. */
export function withAxisLast(view: View, axis: number): View {
  if (axis === view.shape.length - 1) return view;
  return permuted(view, [...[...view.shape.keys()].filter((other) => other !== axis), axis]);
}

/** `count` indices of one axis, from `start` on. */
export function narrowed(view: View, axis: number, start: number, count: number, step = 1): View {
  const stride = view.strides[axis] as number;
  return new View(
    view.buffer,
    view.shape.with(axis, count),
    view.strides.with(axis, count > 1 ? stride * step : stride),
    count > 0 ? view.offset + start * stride : view.offset,
  );
}

/** A view that `isPacked`, in another shape of as many elements. */
export const reshaped = ({ buffer, offset }: View, shape: Axes): View =>
  new View(buffer, shape, undefined, offset);

/** The same elements, as another type of the same size. */
export function retyped(view: View, type: string): View {
  if (view.type === type) return view;
  return new View(view.buffer.as(type as 'uint'), view.shape, view.strides, view.offset);
}
