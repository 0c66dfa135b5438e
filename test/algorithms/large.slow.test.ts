import { createContext } from 'clhost';
import * as cl from 'clhost/algorithms';
import { afterAll, expect, test } from 'vitest';
import { needs } from '../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());

const at = async (buffer, offset) => (await buffer.read({ offset, length: 1 }))[0];

function needRoom(bytes, copies) {
  const fits =
    bytes <= context.maxAllocation && 2 * copies * bytes <= context.devices[0].info.globalMemSize;
  return needs({ [`room for ${copies} buffers of ${bytes} bytes`]: fits });
}

test('a sum and a scan of 100 million floats keep their digits, the same in every run', () =>
  context.scope(async () => {
    const length = 100_000_000;
    await needRoom(4 * length, 1);
    const x = cl.random(context, Float32Array, length, { seed: 1 });
    // Each is a whole number of 2 ** -24, so integers give the exact sum.
    const exact = Number(await cl.sum('x * 0x1p24f', { x }, { type: Int32Array })) / 2 ** 24;
    const total = await cl.sum(x);
    expect(Math.abs(total / exact - 1)).toBeLessThan(1e-10);
    expect(await cl.sum(x)).toBe(total);
    expect(await at(cl.scan(x, { into: x }), length - 1)).toBe(Math.fround(exact));
  }));

// A GPU merges the first two lengths, and sorts the others by digits.
test.for([
  [Int32Array, 130_001],
  [BigInt64Array, 1_200_001],
  [Int32Array, 1_200_001],
  [BigInt64Array, 5_000_001],
])('a sort of a long %o of %i is stable', ([array, length]) =>
  context.scope(async () => {
    const keys = cl.map('r / 2 ** 20 * 2 ** 20', {
      r: cl.random(context, array, length, { seed: 1 }),
    });
    const order = cl.argsort(keys);
    const sorted = cl.sort(cl.map('keys', { keys }));
    const isWrong =
      'sorted != keys[order] || (i > 0 && (sorted == sorted[i - 1] ? order <= order[i - 1] : sorted < sorted[i - 1]))';
    expect(await cl.any(isWrong, { keys, order, sorted })).toBe(false);
  }),
);

/** Gives `length` ones, but for a 9 at the end. */
function ones(length) {
  const into = context.allocate(Uint8Array, length, { zero: false });
  return cl.map('i == last ? 9 : 1', { last: BigInt64Array.of(BigInt(length - 1)) }, { into });
}

test('map, sum and scan go past 2 ** 31 elements', () =>
  context.scope(async () => {
    const length = 2 ** 31 + 11;
    await needRoom(length, 1);
    const x = ones(length);
    expect(await cl.sum(x)).toBe(BigInt(length + 8));
    cl.scan(x, { operator: 'max', into: x });
    expect([await at(x, length - 2), await at(x, length - 1)]).toEqual([1, 9]);
  }));

test.for([2 ** 31 + 11, 2 ** 32 + 15])('indices and counts reach %i', (length) =>
  context.scope(async () => {
    // This takes a minute on a CPU.
    await needs('a GPU');
    await needRoom(length, 3);
    const x = ones(length);
    expect(await cl.sum(x)).toBe(BigInt(length + 8));
    expect(await cl.argmax(x)).toBe(length - 1);
    const counts = await cl.histogram(x, { bins: 2, type: BigUint64Array }).read();
    expect([...counts]).toEqual([0n, BigInt(length - 1)]);
    const kept = await cl.filter('i > 0', { x });
    expect([kept.length, await at(kept, length - 2)]).toEqual([length - 1, 9]);
    kept.dispose();
    const { indices } = cl.topK(x, 2, { type: BigUint64Array });
    expect([...(await indices.read())]).toEqual([BigInt(length - 1), 0n]);
    cl.sort(x, { descending: true });
    expect([await at(x, 0), await at(x, length - 1)]).toEqual([9, 1]);
  }),
);
