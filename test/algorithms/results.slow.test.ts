import { createContext } from 'clhost';
import * as cl from 'clhost/algorithms';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { needs } from '../support/prerequisites.js';
import { pairs } from './choose.js';
import { check, useSmallShapes } from './properties.js';

const context = await createContext();
const [device] = context.devices;
afterAll(() => context.close());

const isSupported = ([, type]) => type !== 'double' || device.info.doubleFpConfig?.length > 0;
const read = async (buffer) => [...(await buffer.read())];

test.each(pairs(1, 0).filter(isSupported))(
  '%s on %s agrees with plain TypeScript',
  async (name, type) => {
    const lengths = [0, 1, 2, 97, 4096, 70_001];
    const held = await check(context, name, type, { lengths, runs: 2 });
    expect(held).toEqual(expect.arrayContaining(lengths));
  },
);

test('a typed array states the type of a number, and `type` that of the result', async () => {
  const n = await context.upload(Int32Array.of(1, 3));
  expect(await cl.map('a * n', { a: Float32Array.of(0.5), n }).read()).toEqual(
    Float32Array.of(0.5, 1.5),
  );
  const bytes = await context.upload(Uint8Array.of(200, 200));
  expect(await cl.scan(bytes, { type: Uint32Array }).read()).toEqual(Uint32Array.of(200, 400));
});

test.each([Uint8Array, Float64Array])(
  'concat joins many parts of any lengths: %o',
  async (array) => {
    const whole = array.from({ length: 90_000 }, (_, k) => k % 251);
    const x = await context.upload(whole);
    const lengths = [0, 5, 40_001, 0, 1, 33_000, 7, 0, 0, 4096];
    const parts = lengths.map((length, start) => x.subBuffer(start, length));
    expect(await read(cl.concat(parts))).toEqual(
      lengths.flatMap((length, start) => [...whole.subarray(start, start + length)]),
    );
  },
);

test('complex doubles, the widest elements, are moved whole', async () => {
  await needs({ doubles: device.info.doubleFpConfig?.length > 0 });
  const z = (await context.upload(Float64Array.of(1, 2, 3, 4))).as('complex128');
  const order = await context.upload(Int32Array.of(1, 0));
  expect(await read(cl.concat([z, z]))).toEqual([1, 2, 3, 4, 1, 2, 3, 4]);
  expect(await read(cl.gather(z, order))).toEqual([3, 4, 1, 2]);
  expect(await read(cl.scatter(z, order))).toEqual([3, 4, 1, 2]);
  expect(await read(await cl.filter('order == 0', { order }, { from: z }))).toEqual([3, 4]);
  cl.sort(order, { values: z });
  expect(await read(z)).toEqual([3, 4, 1, 2]);
});

test('a quantile between far or infinite neighbours is true', async () => {
  const median = async (...values) =>
    cl.quantile(await context.upload(Float32Array.from(values)), 0.5);
  expect(await median(-3e38, 3e38)).toBe(0);
  expect(await median(-Infinity, 1)).toBe(-Infinity);
  expect(await median(1, Infinity)).toBe(Infinity);
  expect(await median(-Infinity, Infinity)).toBeNaN();
});

test.each([
  [Int32Array, 1.5],
  [Float32Array, 2.25],
])('to a quantile as to a mean, `type` is that of the terms: %o', async (type, expected) => {
  const x = await context.upload(Float32Array.of(2.75, 1.75));
  for (const middle of [
    (options) => cl.quantile(x, 0.5, options),
    (options) => cl.mean(x, options),
  ]) {
    expect(await middle({ type })).toBe(expected);
    expect([...(await middle({ type, axis: 0 }).read())]).toEqual([expected]);
    expect([...(await middle({ type, into: context.allocate('float', 1) }).read())]).toEqual([
      expected,
    ]);
  }
});

test('a fault in any part of a condition fails the filter itself', async () => {
  const x = cl.range(context, Int32Array, 70_001);
  for (const zero of [0, 33_333, 70_000]) {
    await expect(cl.filter('9 / (x - zero) > 1', { x, zero })).rejects.toMatchObject({
      name: 'DeviceAssertionError',
    });
  }
});

test('a dot product of ints and uints keeps its sign', async () => {
  const [x, y] = [
    await context.upload(Int32Array.of(-3)),
    await context.upload(Uint32Array.of(4e9)),
  ];
  expect(await cl.dot(x, y)).toBe(-12_000_000_000n);
});

test('a float sum is infinite or NaN just when a plain one is', async () => {
  const sumOf = async (...values) => cl.sum(await context.upload(Float32Array.from(values)));
  expect(await sumOf(1, Infinity, 2)).toBe(Infinity);
  expect(await sumOf(Infinity, -Infinity)).toBeNaN();
  expect(await sumOf(1e12, 1, -1e12)).toBe(1);
});

test.for(['float', 'long'])('quantiles of many %ss are those of a sort', async (type) => {
  const array = type === 'float' ? Float32Array : BigInt64Array;
  const bits = await cl.random(context, Uint32Array, 40_002, { seed: 1 }).read();
  const all = new array(bits.buffer);
  const finite = all.filter((value) => Number.isFinite(Number(value)));
  const [x, sorted] = [await context.upload(finite), finite.toSorted()];
  const at = (place) => place / (sorted.length - 1);
  for (const place of [0, 4096, sorted.length - 1]) {
    const [low, high] = [sorted[place], sorted[place + 1] ?? sorted[place]].map(Number);
    const found = await cl.quantile(x, [at(place), Math.min(at(place + 0.5), 1)]);
    expect(found[0] / low).toBeCloseTo(1, 5);
    expect(found[1] / (low / 2 + high / 2)).toBeCloseTo(1, 5);
  }
  expect(Number.isNaN(await cl.quantile(await context.upload(all), 0.5))).toBe(
    array === Float32Array,
  );
});

test.each([-1, 3])('the index %i fails a gather from three elements', async (index) => {
  const x = await context.upload(Int32Array.of(1, 2, 3));
  const result = cl.gather(x, await context.upload(Int32Array.of(0, index)));
  await expect(result.read()).rejects.toThrow(/^gather: assert\(every_index_is_in_range\)/);
});

test.each([
  ['int', -3, 4],
  ['long', -(2n ** 62n), 2n ** 62n + 2n ** 61n],
])('random %ss fill their bounds evenly', async (type, min, max) => {
  const values = await read(cl.random(context, type, 70_000, { seed: 1, min, max }));
  const counts = Array(7).fill(0);
  const [least, span] = [BigInt(min), BigInt(max) - BigInt(min)];
  expect(values.every((value) => value >= min && value < max)).toBe(true);
  for (const value of values) counts[Number(((BigInt(value) - least) * 7n) / span)]++;
  // Four standard deviations.
  for (const count of counts) expect(Math.abs(count - 10_000)).toBeLessThan(370);
});

test.each(['float', 'double'].filter((type) => isSupported(['', type])))(
  'normal %ss have the moments of the distribution',
  async (type) => {
    const values = await read(
      cl.randomNormal(context, type, 100_000, { seed: 1, mean: 5, deviation: 2 }),
    );
    const z = values.map((value) => (value - 5) / 2);
    const mean = (term) => z.reduce((total, value, i) => total + term(value, i), 0) / z.length;
    expect(Math.abs(mean((value) => value))).toBeLessThan(0.013);
    expect(Math.abs(mean((value) => value ** 2) - 1)).toBeLessThan(0.018);
    expect(Math.abs(mean((value) => value ** 4) - 3)).toBeLessThan(0.13);
    expect(Math.abs(mean((value, i) => value * z[i ^ 1]))).toBeLessThan(0.018);
  },
);

test('without a seed, each call gives other numbers', async () => {
  const draw = () => read(cl.random(context, Uint32Array, 4));
  expect(await draw()).not.toEqual(await draw());
});

describe("in the other kind of device's shapes", () => {
  const usual = cl.getShapes(device);
  beforeAll(() => useSmallShapes(device, usual.sort.group === 1 ? 64 : 1));
  afterAll(() => cl.setShapes(device, usual));

  test.each([
    ['sum', 'float'],
    ['reduce', 'short'],
    ['filter', 'long'],
    ['reduceByKey', 'int'],
    ['sort with values', 'float'],
    ['histogram', 'uint'],
  ])('%s on %s agrees with plain TypeScript', async (name, type) => {
    const lengths = [0, 1, 97, 5003];
    const held = await check(context, name, type, { lengths, runs: 2 });
    expect(held).toEqual(expect.arrayContaining(lengths));
  });
});
