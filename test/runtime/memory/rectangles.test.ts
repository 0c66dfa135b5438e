import { createContext } from 'clhost';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { detach } from '../../support/contexts.js';
import { boxesIn, boxesOf, copyBox, counting, product, shapes } from '../../support/regions.js';

const context = await createContext();
afterAll(() => context.close());

const check = (cases, body) =>
  fc.assert(
    fc.asyncProperty(cases, (given) => context.scope(() => body(given))),
    { seed: 1, numRuns: 150 },
  );

const boxes = fc.integer({ min: 1, max: 3 }).chain(shapes).chain(boxesIn);
const types = fc.constantFrom(
  ['uchar', Uint8Array, 1],
  ['short3', Int16Array, 4],
  ['float8', Float32Array, 8],
);
const pairs = fc.tuple(
  types,
  boxes.chain((box) => fc.tuple(fc.constant(box), boxesOf(box.size))),
  fc.boolean(),
);

/** A buffer with `data`: on its own, or as a part of a larger one. */
function bufferOf(data, type, asPart) {
  const skipped = asPart ? context.subBufferAlignment : 0;
  const buffer = context
    .allocate('uchar', skipped + data.byteLength)
    .subBuffer(skipped)
    .as(type);
  buffer.write(data);
  return buffer;
}

test('reads a box into a new array, or into a box of a larger one', () =>
  check(pairs, async ([[type, Class, lanes], [box, host], asPart]) => {
    const data = counting(Class, product(box.shape) * lanes);
    const buffer = bufferOf(data, type, asPart);
    const packed = new Class(product(box.size) * lanes);
    copyBox(data, box, packed, { shape: box.size, origin: [0, 0, 0], size: box.size }, lanes);
    expect(await buffer.readRect(box)).toEqual(packed);

    const into = counting(Class, product(host.shape) * lanes, 100);
    const model = into.slice();
    copyBox(data, box, model, host, lanes);
    expect(
      await buffer.readRect(into, { ...box, hostShape: host.shape, hostOrigin: host.origin }),
    ).toBe(into);
    expect(into).toEqual(model);
  }));

test('writes a box, and nothing around it', () =>
  check(pairs, async ([[type, Class, lanes], [box, host], asPart]) => {
    const model = counting(Class, product(box.shape) * lanes);
    const buffer = bufferOf(model, type, asPart);
    const data = counting(Class, product(host.shape) * lanes, 100);
    buffer.writeRect(data, { ...box, hostShape: host.shape, hostOrigin: host.origin });
    copyBox(data, host, model, box, lanes);
    data.fill(0);
    expect(await buffer.read()).toEqual(model);
  }));

test('copies a box between grids of different shapes', () =>
  check(pairs, async ([[type, Class, lanes], [from, to], asPart]) => {
    const data = counting(Class, product(from.shape) * lanes);
    const model = counting(Class, product(to.shape) * lanes, 100);
    const target = bufferOf(model, type, !asPart);
    bufferOf(data, type, asPart).copyRectTo(target, {
      ...from,
      targetShape: to.shape,
      targetOrigin: to.origin,
    });
    copyBox(data, from, model, to, lanes);
    expect(await target.read()).toEqual(model);
  }));

test('copies within one buffer, even between boxes that overlap', () =>
  check(pairs, async ([[type, Class, lanes], [from, to], asPart]) => {
    const model = counting(Class, Math.max(product(from.shape), product(to.shape)) * lanes);
    const buffer = bufferOf(model, type, asPart);
    buffer.copyRectTo(buffer, { ...from, targetShape: to.shape, targetOrigin: to.origin });
    copyBox(model, from, model, to, lanes);
    expect(await buffer.read()).toEqual(model);
  }));

test.each([
  ['small', 8, undefined],
  ['large', 1024, undefined],
  ['large and resizable', 1024, { maxByteLength: 2 ** 23 }],
])('moves the halves of a %s array at once, on two queues', async (_name, side, resizable) => {
  const shape = [side, side];
  const arrayOf = () => new Int32Array(new ArrayBuffer(4 * side * side, resizable));
  const [data, into] = [arrayOf(), arrayOf()];
  data.forEach((_, index) => (data[index] = index));
  const buffer = context.allocate('int', side * side);
  const halves = [context.queue, context.createQueue()].map((queue, index) => {
    const origin = [(index * side) / 2, 0];
    return { shape, origin, size: [side / 2, side], hostShape: shape, hostOrigin: origin, queue };
  });
  for (const half of halves) buffer.writeRect(data, half);
  await Promise.all(halves.map((half) => buffer.readRect(into, half)));
  expect(into.findIndex((value, index) => value !== index)).toBe(-1);
});

test('fails a read whose array is detached before it ends', async () => {
  const into = new Int32Array(16);
  const read = context.allocate('int', 4).readRect(into, { shape: [2, 2], hostShape: [4, 4] });
  detach(into);
  await expect(read).rejects.toThrow(/detached/);
});

const grid = context.allocate('int', 12);
const shape = [4, 3];

test.each([
  [() => grid.readRect({}), /'shape' needs an array/],
  [() => grid.readRect({ shape: [4, 4] }), /room for 12 items of 4 bytes, not for 4 x 4/],
  [() => grid.readRect({ shape: [2 ** 52, 2 ** 52, 2] }), /room for 12/],
  [() => grid.readRect({ shape, origin: [1] }), /'origin' needs an array of 2/],
  [() => grid.readRect({ shape, origin: [-1, 0] }), /whole number/],
  [() => grid.readRect({ shape, origin: [5, 0] }), /past the edge/],
  [
    () => grid.readRect({ shape, origin: [2, 0], size: [3, 1] }),
    /3 x 1 from \[2, 0\] runs past the edge of the buffer, which is 4 x 3/,
  ],
  [() => grid.readRect(new Float32Array(12), { shape }), /needs an Int32Array/],
  [() => grid.writeRect(new Int32Array(11), { shape }), /the array has room for 11/],
  [() => grid.writeRect(new Int32Array(13), { shape }), /give 'hostShape'/],
  [() => grid.writeRect(new Int32Array(12), { shape, hostShape: [3, 4] }), /edge of the array/],
  [() => grid.writeRect(new Int32Array(12), { shape, hostOrigin: [0, 0] }), /needs 'hostShape'/],
  [() => grid.copyRectTo(context.allocate('int', 11), { shape }), /the target has room for 11/],
  [() => grid.copyRectTo(grid.as('float'), { shape }), /needs a buffer of Int32Array/],
])('refuses %s', (call, message) => {
  expect(call).toThrow(message);
});
