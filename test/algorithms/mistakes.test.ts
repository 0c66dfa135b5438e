import { createContext } from 'clhost';
import * as cl from 'clhost/algorithms';
import { afterAll, expect, test } from 'vitest';

const [context, other] = [await createContext(), await createContext()];
afterAll(() => Promise.all([context.close(), other.close()]));

const [x, short] = [context.allocate(Float32Array, 4), context.allocate(Float32Array, 3)];
const [n, z] = [context.allocate(Int32Array, 4), context.allocate('complex64', 4)];
const [m, one] = [context.allocate(Float32Array, 6).reshape([2, 3]), x.subBuffer(3)];
const gone = context.allocate(Float32Array, 4);
gone.dispose();
const [device] = context.devices;

test.each([
  ['map: y has 3 elements, but x has 4', () => cl.map('x + y', { x, y: short })],
  ['dot: y has 3 elements, but needs 4', () => cl.dot(x, short)],
  ['map: the result has 3 elements, but x has 4', () => cl.map('x', { x }, { into: short })],
  ["'into' needs a buffer of int", () => cl.map('x', { x }, { into: x, type: 'int' })],
  ["State the result's type, as in { type: Float32Array }", () => cl.map('a * n', { a: 0.5, n })],
  ['map: a is 1e+39, which does not fit float', () => cl.map('a * x', { a: 1e39, x })],
  ['Pass `await context.upload(y)`', () => cl.map('x + y', { x, y: new Float32Array(4) })],
  ['Pass `await context.upload(array)`', () => cl.sum(new Float32Array(4))],
  [
    '`image.copyTo(buffer)`',
    () => cl.histogram(context.createImage({ width: 1, height: 1 }), { bins: 9 }),
  ],
  ['one of the operands must be a buffer', () => cl.map('a', { a: 1 })],
  ['map: y needs a buffer, a number', () => cl.map('a * y', { a: 1, y: undefined })],
  ['For a power, write **', () => cl.map('x ^ 2', { x })],
  ["there is no operator 'mean'. Use 'sum'", () => cl.reduceByKey(n, x, { operator: 'mean' })],
  ['reduce with { keepDims: true }', () => cl.map('m / s', { m, s: x.subBuffer(2) })],
  ['map: x is disposed', () => cl.map('x', { x: gone })],
  ['different contexts', () => cl.map('x + y', { x, y: other.allocate(Float32Array, 4) })],
  ["needs a queue of the buffers' context", () => cl.scan(x, { queue: other.queue })],
  ['needs a buffer of scalars', () => cl.sum(x.as('float4'))],
  ["map: 'x; x' has a mistake: it has a 'x' where its end should be", () => cl.map('x; x', { x })],
  ["it has a '/*'", () => cl.map('x /* + 1', { x })],
  ["it has a '{'", () => cl.map('x <% x', { x })],
  ["it has a ')' where its end should be", () => cl.map('x) + (x', { x })],
  ['it is empty', () => cl.map(' // x', { x })],
  ["cannot call a variable 'half'", () => cl.map('half', { half: x })],
  ["cannot call a variable 'a, int b'", () => cl.map('a', { 'a, int b': x })],
  ["there is no option 'exclusiv'", () => cl.scan(x, { exclusiv: true })],
  ["the operator 'a * b' needs an 'identity'", () => cl.reduce(x, { operator: 'a * b' })],
  ['For a sum, call `sum`', () => cl.reduce(x)],
  ['max: the input is empty', () => cl.max(x.subBuffer(4))],
  ["sort: 'values' has 3 elements", () => cl.sort(x, { values: short })],
  ["sort: 'values' overlaps the keys", () => cl.sort(x, { values: x })],
  ['argsort: its result needs integers', () => cl.argsort(x, { type: Float32Array })],
  ['topK: k must be a whole number', () => cl.topK(x, -1)],
  ['gather: indices needs a buffer of integers', () => cl.gather(n, x)],
  ['scatter: indices has 4 elements, but needs 3', () => cl.scatter(short, n)],
  ["floating-point terms need a 'range'", () => cl.histogram(x, { bins: 4 })],
  ["'range' needs two finite numbers", () => cl.histogram(x, { bins: 4, range: [1, 1] })],
  ["'bins' must be from 1", () => cl.histogram(n, { bins: 0 })],
  ['range: the last element is 299', () => cl.range(context, Uint8Array, 300)],
  ['random: the first argument needs a context', () => cl.random(x, Float32Array, 4)],
  ["'seed' is -1", () => cl.random(context, Float32Array, 4, { seed: -1 })],
  ["'min' and 'max' must be finite", () => cl.random(context, 'float', 4, { max: Infinity })],
  ["'max' must be greater than 'min'", () => cl.random(context, 'int', 4, { min: 2, max: 2 })],
  ['needs a floating-point type', () => cl.randomNormal(context, Int32Array, 4)],
  ["there is no 'z' among its operands (x)", () => cl.map('x + z', { x })],
  ["there is no function 'Math.sine'", () => cl.map('Math.sine(x)', { x })],
  ['clamp takes 3 arguments, but got 2', () => cl.map('clamp(x, 0)', { x })],
  ["it ends where a ')' should be", () => cl.map('(x + 1', { x })],
  ["To compare, write '=='", () => cl.filter('x = 1', { x })],
  ['1.2.3 is not a number', () => cl.map('x + 1.2.3', { x })],
  ['it divides an integer by zero', () => cl.map('n / 0', { n })],
  ["'&' needs an integer", () => cl.map('x & 1', { x })],
  ['an index of x needs an integer', () => cl.map('x[x]', { x })],
  ['needs a to be a buffer', () => cl.map('a[n]', { a: 1, n })],
  ['m has the shape [2, 3], so it needs as many indices', () => cl.map('m[n, n, n]', { m, n })],
  ['it cannot use float2', () => cl.map('length((float2)(x, x))', { x })],
  ['it is nested over 200 deep', () => cl.map(`${'('.repeat(500)}x${')'.repeat(500)}`, { x })],
  ['it has over 2000 tokens', () => cl.map('x + '.repeat(1e6) + 'x', { x })],
  ["'<' cannot take a complex number", () => cl.filter('z < 1', { z })],
  ['a result of float cannot take a complex number', () => cl.map('z', { z }, { into: x })],
  ['sort: complex numbers have no order', () => cl.sort(z)],
  ['max: complex numbers have no order', () => cl.max(z)],
  ['x has the shape [4], which does not go with the [2, 3] of m', () => cl.map('m + x', { m, x })],
  ["'into' has 4 elements, but needs 2", () => cl.sum(m, { axis: 1, into: x })],
  ["sum: 'axis' is 2, but the array has 2 axes", () => cl.sum(m, { axis: 2 })],
  ["'axis' names an axis twice", () => cl.sum(m, { axis: [1, -1] })],
  ['6 elements do not fill the shape [4, -1]', () => m.reshape([4, -1])],
  ['only one length may be -1', () => m.reshape([-1, -1])],
  ['slice: got 2 axes, but the array has 1', () => cl.slice(x, [], [])],
  ['slice: a step cannot be 0', () => cl.slice(x, [0, 4, 0])],
  ['axis 0 has 2 elements, and no index 2', () => cl.slice(m, 2)],
  ['transpose: got 1 axes, but the array has 2', () => cl.transpose(m, [0])],
  ['concat: array 1 has the shape [4]', () => cl.concat([m, x])],
  ['q must be from 0 to 1, but got 50', () => cl.quantile(x, 50)],
  ['the sorted array needs one axis', () => cl.searchSorted(m, x)],
  ["Name it in 'from'", () => cl.filter('x > limit', { limit: one, x: one })],
  ['group must be 1, or a power of two', () => cl.setShapes(device, { map: { group: 48 } })],
])('%s', async (message, call) => {
  await expect(async () => call()).rejects.toThrow(message);
});
