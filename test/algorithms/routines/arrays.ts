/** Arrays on the host, and views on the device that have the same elements in awkward places. */
import assert from 'node:assert/strict';
import { Float16Array } from '@petamoriken/float16';
import { getShapes, setShapes, slice, transpose } from 'clhost/algorithms';
import fc from 'fast-check';

const classes = {
  char: Int8Array,
  uchar: Uint8Array,
  short: Int16Array,
  int: Int32Array,
  long: BigInt64Array,
  half: Float16Array,
  float: Float32Array,
  double: Float64Array,
  complex64: Float32Array,
  complex128: Float64Array,
};

export const partsOf = (type) => (type.startsWith('complex') ? 2 : 1);
export const volume = (shape) => shape.reduce((a, b) => a * b, 1);
export const stridesOf = (shape) => shape.map((_, axis) => volume(shape.slice(axis + 1)));
export const hasDoubles = ({ devices }) => devices[0].info.doubleFpConfig?.length > 0;

/** Numbers from -1 to 1, with all of a float's digits. */
export function randomNumbers(length, seed) {
  let state = seed + 0x9e3779b9;
  return new Float64Array(length).map(() => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x6d2b79f5;
    return (Math.imul(state ^ (state >>> 13), 0x297a2d39) | 0) / 2 ** 31;
  });
}

/** The values as storing them in `type` leaves them. */
export const storedAs = (type, values) =>
  type === 'long' ? Float64Array.from(values) : Float64Array.from(classes[type].from(values));

export async function upload(context, type, values, shape = [values.length / partsOf(type)]) {
  const { buffer } = classes[type].from(values, type === 'long' ? BigInt : Number);
  return (await context.upload(new Uint8Array(buffer))).as(type).reshape(shape);
}

export async function download(buffer) {
  const { buffer: bytes } = await buffer.read();
  return Float64Array.from(new classes[buffer.type](bytes), Number);
}

/** How a view lies in its buffer. */
export const placements = ['packed', 'transposed', 'padded', 'shifted', 'stepped', 'reversed'];
export const anyPlacement = fc.constantFrom('packed', 'transposed', ...placements);

const filler = 77;

/**
 * A view with these values. `read` gives what it has later, and checks that the rest of its buffer is as
 * it was.
 */
export async function place(context, type, shape, values, placement = 'packed') {
  const parts = partsOf(type);
  const order = [...shape.keys()];
  if (placement === 'transposed') order.push(...order.splice(-2).reverse());
  if (placement === 'reversed') order.reverse();
  const ranges = order.map((axis) => {
    const size = shape[axis];
    const [room, start, step] = {
      padded: [axis === order.at(-1) ? Math.ceil(size / 16) * 16 + 16 : size + 1, 0, 1],
      shifted: [size + 3, 1, 1],
      stepped: [2 * size + 1, 1, 2],
      reversed: [size + 1, size, -1],
    }[placement] ?? [size, 0, 1];
    return { room, start, step, end: start + size * step };
  });
  const rooms = ranges.map(({ room }) => room);
  const strides = stridesOf(rooms);
  let indices = [0];
  for (const [axis, size] of shape.entries()) {
    const at = order.indexOf(axis);
    const { start, step } = ranges[at];
    const before = indices;
    indices = new Int32Array(before.length * size).map(
      (_, i) => before[Math.floor(i / size)] + (start + (i % size) * step) * strides[at],
    );
  }
  const each = (visit) =>
    indices.forEach((index, i) => {
      for (let part = 0; part < parts; part++) visit(parts * index + part, parts * i + part);
    });

  const all = new Float64Array(parts * volume(rooms)).fill(filler);
  if (values) each((at, i) => (all[at] = values[i]));
  const buffer = await upload(context, type, all, rooms);
  const part = slice(buffer, ...ranges.map(({ start, end, step }) => [start, end, step]));
  const back = shape.map((_, axis) => order.indexOf(axis));
  async function read() {
    const [now, result] = [await download(buffer), new Float64Array(parts * indices.length)];
    each((at, i) => ([result[i], now[at]] = [now[at], filler]));
    assert.ok(
      now.every((value) => value === filler),
      'It wrote outside its view.',
    );
    return result;
  }
  return { view: placement === 'packed' ? buffer : transpose(part, back), read };
}

/** Gives a device the kernels of a GPU, or those of a CPU. Returns a function that undoes that. */
export function useStrategy(device, strategy) {
  const { map } = getShapes(device);
  setShapes(device, { map: { group: strategy === 'groups' ? 64 : 1, items: 4 } });
  return () => setShapes(device, { map });
}

/** Seeded cases. `SEED` chooses others, and `CASES` multiplies their number. */
export const samplesOf = (arbitrary, count, seed) =>
  fc.sample(arbitrary, {
    seed: seed + 100 * Number(process.env.SEED ?? 0),
    numRuns: Math.ceil(count * Number(process.env.CASES ?? 1)),
    unbiased: true,
  });
