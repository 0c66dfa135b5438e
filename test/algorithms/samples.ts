/** Seeded arrays of every scalar type, and their way to the device and back. */
import assert from 'node:assert/strict';
import { Float16Array } from '@petamoriken/float16';

const arrays = {
  char: Int8Array,
  uchar: Uint8Array,
  short: Int16Array,
  ushort: Uint16Array,
  int: Int32Array,
  uint: Uint32Array,
  long: BigInt64Array,
  ulong: BigUint64Array,
  half: Float16Array,
  float: Float32Array,
  double: Float64Array,
};

export const types = Object.keys(arrays);
export const isFloat = (type) => ['half', 'float', 'double'].includes(type);
export const isWide = (type) => type.endsWith('long');
export const bitsOf = (type) => 8 * arrays[type].BYTES_PER_ELEMENT;

/** Rounds or wraps the values as storing them does. */
export const stored = (type, values) => [
  ...arrays[type].from(values, isWide(type) ? BigInt : isFloat(type) ? Number : wrapped),
];
const wrapped = (value) => Number(BigInt.asIntN(32, BigInt(value)));

export function generator(seed) {
  let state = seed | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
}

const specials = [NaN, -NaN, 0, -0, Infinity, -Infinity, 1, -1, 6e-8, 65504];

/**
 * `bits`: any bit pattern, NaNs among them. `edges`: a few extreme values, each many times. `small`:
 * whole numbers that add up exactly in any order. `runs`: the same, in runs of any length.
 */
export function sample(type, length, seed, style) {
  const next = generator(seed);
  if (style === 'bits') {
    const bytes = Uint8Array.from({ length: (length * bitsOf(type)) / 8 }, () => next() >>> 9);
    // OpenCL lets a device flush subnormal floats to zero when it computes with them.
    const flush = (value) => (type === 'float' && Math.abs(value) < 2 ** -126 ? 0 : value);
    return Array.from(new arrays[type](bytes.buffer), flush);
  }
  const sign = 1n << BigInt(bitsOf(type) - 1);
  const edges = isFloat(type) ? specials : [0, 1, -1, sign, sign - 1n, sign + 1n];
  const usual = 1 + (next() % 3) ** 7;
  let last = 0;
  const draw = {
    edges: () => edges[next() % edges.length],
    small: () => (next() % 9) - (type[0] === 'u' ? 0 : 4),
    runs: () => (last = next() % usual === 0 ? next() % 4 : last),
  }[style];
  return stored(type, Array.from({ length }, draw));
}

/** Just long enough for several work-groups. Oclgrind calls itself a GPU, and is very slow. */
export const severalChunks = ({ devices }) => (devices[0].type === 'gpu' ? 6007 : 40_009);

const margin = 0xa5;

/** Puts the values `offset` elements into a larger buffer. `assertFenced` checks the rest of that. */
export function place(context, type, values, offset = 0) {
  const size = bitsOf(type) / 8;
  const bytes = new Uint8Array((offset + values.length + 3) * size).fill(margin);
  new arrays[type](bytes.buffer).set(values, offset);
  const whole = context.allocate('uchar', bytes.length, { zero: false });
  whole.write(bytes);
  const part = whole.as(type).subBuffer(offset, values.length);
  const assertFenced = async () => {
    const now = await whole.read();
    const outside = [...now.subarray(0, offset * size), ...now.subarray(-3 * size)];
    assert.deepEqual(new Set(outside), new Set([margin]), 'It wrote outside its part');
  };
  return Object.assign(part, { assertFenced });
}

export async function valuesOf(buffer) {
  await buffer.assertFenced?.();
  return [...new arrays[buffer.type]((await buffer.read()).buffer)];
}

/** Names the first difference, which is quicker and clearer than comparing long arrays as a whole. */
export async function assertHolds(buffer, type, expected) {
  assert.equal(buffer.type, type);
  const actual = await valuesOf(buffer);
  assert.equal(actual.length, expected.length);
  const at = actual.findIndex((value, index) => !Object.is(value, expected[index]));
  assert.equal(actual[at], expected[at], `Element ${at} is ${actual[at]}, not ${expected[at]}`);
}

export const sumType = (type) =>
  ({ half: 'float', float: 'float', double: 'double', uint: 'ulong', ulong: 'ulong' })[type] ??
  'long';

/** Integer totals must be exact, or else fail their command. */
export async function assertTotals(buffer, type, totals) {
  const expected = stored(type, totals);
  if (isFloat(type) || expected.every((value, index) => value == totals[index])) {
    return assertHolds(buffer, type, expected);
  }
  await assert.rejects(buffer.read(), /every_value_fits_its_type/);
}

export function assertNear(actual, expected, tolerance) {
  assert.equal(actual.length, expected.length);
  expected.forEach((value, index) => {
    const isNear = Math.abs(actual[index] - value) <= tolerance * Math.max(Math.abs(value), 1);
    assert.ok(
      isNear || Object.is(actual[index], value),
      `Element ${index} is ${actual[index]}, not ${value}`,
    );
  });
}
