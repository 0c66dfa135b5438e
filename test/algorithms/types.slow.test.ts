import { expect, test } from 'vitest';
import { errorsIn } from '../types/compiler.js';

const results = {
  "cl.map('a * x', { a: 2, x })": 'DeviceBuffer<Float32Array>',
  "cl.map('n * x', { n, x })": 'DeviceBuffer<Float32Array>',
  "cl.map('a * n', { a: Float64Array.of(2), n })": 'DeviceBuffer<Float64Array>',
  "cl.map('x', { x }, { type: Uint8Array })": 'DeviceBuffer<Uint8Array>',
  "cl.map('x', { x }, { into: n })": 'DeviceBuffer<Int32Array>',
  'cl.sum(x)': 'Promise<number>',
  'cl.sum(n)': 'Promise<bigint>',
  "cl.sum('n * n', { n }, { type: 'float' })": 'Promise<number>',
  'cl.dot(n, x)': 'Promise<number>',
  'cl.max(n)': 'Promise<number>',
  'cl.max(n, { into: x })': 'DeviceBuffer<Float32Array>',
  "cl.any('x > 1', { x })": 'Promise<boolean>',
  "cl.reduce(n, { operator: 'a * b', identity: 1 })": 'Promise<number>',
  'cl.scan(n, { exclusive: true })': 'DeviceBuffer<Int32Array>',
  'cl.scan(n, { type: BigInt64Array })': 'DeviceBuffer<BigInt64Array>',
  "cl.filter('x > a', { x, a: 1 })": 'Promise<DeviceBuffer<Float32Array>>',
  "cl.filter('x > 1', { x }, { from: n })": 'Promise<DeviceBuffer<Int32Array>>',
  '(await cl.reduceByKey(x, n)).values': 'DeviceBuffer<BigInt64Array>',
  "(await cl.reduceByKey(x, n, { operator: 'max' })).values": 'DeviceBuffer<Int32Array>',
  'cl.sum(n, { axis: 0 })': 'DeviceBuffer<BigInt64Array>',
  "cl.max('x + n', { x, n }, { keepDims: true })": 'DeviceBuffer<Float32Array>',
  'cl.argmax(cl.transpose(x), { axis: 0 })': 'DeviceBuffer<Uint32Array>',
  'cl.mean(n)': 'Promise<number>',
  'cl.variance(n, { axis: 0, ddof: 1 })': 'DeviceBuffer<Float64Array>',
  'cl.quantile(x, [0.1, 0.9])': 'Promise<number[]>',
  "cl.map('v', { v: cl.slice(n, [1]) })": 'DeviceBuffer<Int32Array>',
  "cl.map('x', { x }, { into: cl.slice(n, [1]) })": 'cl.View<Int32Array>',
  "cl.map('x[n]', { x, n })": 'DeviceBuffer<Float32Array>',
  "(await cl.filter('x > 1', { x }, { from: { n, x } })).n": 'DeviceBuffer<Int32Array>',
  'cl.concat([n, x])': 'DeviceBuffer<Float32Array>',
  'cl.histogram(n, { bins: 3, weights: x })': 'DeviceBuffer<Float32Array>',
  'cl.sort(x, { values: n })': 'DeviceBuffer<Float32Array>',
  'cl.argsort(x)': 'DeviceBuffer<Uint32Array>',
  'cl.topK(x, 3, { type: BigUint64Array }).indices': 'DeviceBuffer<BigUint64Array>',
  'cl.histogram(n, { bins: 3 })': 'DeviceBuffer<Uint32Array>',
  'cl.gather(x, n)': 'DeviceBuffer<Float32Array>',
  'cl.random(context, Float32Array, 3)': 'DeviceBuffer<Float32Array>',
  "cl.range(context, 'long', 3)": 'DeviceBuffer<BigInt64Array>',
};
const mistakes = [
  'cl.scan(x, { exclusiv: true })',
  'cl.sum([1])',
  'cl.gather(n, x)',
  'cl.histogram(n, {})',
];

test('TypeScript knows the type of each result, and refuses mistakes', () => {
  const lines = [
    "import type { DeviceBuffer } from 'clhost';",
    "import * as cl from 'clhost/algorithms';",
    'const [x, n] = [context.allocate(Float32Array, 1), context.allocate(Int32Array, 1)];',
    'type Same<A, B> = 0 extends 1 & A ? false : [A, B] extends [B, A] ? true : false;',
    ...Object.entries(results).map(
      ([code, type]) => `{ const got = ${code}; true satisfies Same<typeof got, ${type}>; }`,
    ),
    ...mistakes.map((code) => `// @ts-expect-error\n${code};`),
  ];
  expect(errorsIn(lines.join('\n'))).toEqual([]);
});
