import { createContext } from 'clhost';
import * as cl from 'clhost/algorithms';
import { afterAll, expect, test } from 'vitest';

const [context, other] = [await createContext(), await createContext()];
afterAll(() => Promise.all([context.close(), other.close()]));

const [x, short] = [context.allocate(Float32Array, 4), context.allocate(Float32Array, 3)];
const [n, bytes] = [context.allocate(Int32Array, 4), context.allocate(Uint8Array, 4)];
const gone = context.allocate(Float32Array, 4);
gone.dispose();
const [device] = context.devices;

test.each([
  ['map: y has 3 elements, but x has 4', () => cl.map('x + y', { x, y: short })],
  ['dot: y has 3 elements, but needs 4', () => cl.dot(x, short)],
  ["map: 'into' has 3 elements, but needs 4", () => cl.map('x', { x }, { into: short })],
  ["'into' needs a buffer of int", () => cl.map('x', { x }, { into: x, type: 'int' })],
  ['map: a is 0.5, which does not fit int', () => cl.map('a * n', { a: 0.5, n })],
  ['map: a is 256, which does not fit uchar', () => cl.map('a * b', { a: 256, b: bytes })],
  ['map: a is 1e+39, which does not fit float', () => cl.map('a * x', { a: 1e39, x })],
  ['Pass `await context.upload(y)`', () => cl.map('x + y', { x, y: new Float32Array(4) })],
  ['Pass `await context.upload(array)`', () => cl.sum(new Float32Array(4))],
  ['one of the operands must be a buffer', () => cl.map('a', { a: 1 })],
  ['map: x is disposed', () => cl.map('x', { x: gone })],
  ['different contexts', () => cl.map('x + y', { x, y: other.allocate(Float32Array, 4) })],
  ["needs a queue of the buffers' context", () => cl.scan(x, { queue: other.queue })],
  ['needs a buffer of scalars', () => cl.sum(x.as('float4'))],
  ["is not one expression of OpenCL C: it has a ';'", () => cl.map('x; x', { x })],
  ["it has a '/*'", () => cl.map('x /* + 1', { x })],
  ["it has a '{'", () => cl.map('x <% x', { x })],
  ['its parentheses do not match', () => cl.map('x) + (x', { x })],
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
  ["'min' and 'max' are for integers", () => cl.random(context, Float32Array, 4, { max: 2 })],
  ["'max' must be greater than 'min'", () => cl.random(context, 'int', 4, { min: 2, max: 2 })],
  ['needs a floating-point type', () => cl.randomNormal(context, Int32Array, 4)],
  ['group must be 1, or a power of two', () => cl.setShapes(device, { map: { group: 48 } })],
])('%s', async (message, call) => {
  await expect(async () => call()).rejects.toThrow(message);
});
