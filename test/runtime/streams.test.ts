import { setTimeout } from 'node:timers/promises';
import { createContext } from 'clhost';
import { afterAll, afterEach, beforeEach, expect, test } from 'vitest';
import { basics } from '../support/contexts.js';
import { withCopyEngines } from '../support/copy-engines.js';
import { skipIfInterpreted } from '../support/symptoms.js';

const context = withCopyEngines(await createContext());
const { kernels } = await context.build(basics);
afterAll(() => context.close());
beforeEach(({ skip }) => skipIfInterpreted(skip, 'and is not safe on two threads'));
afterEach(async () => {
  await context.finish();
  expect(context.liveBytes).toBe(0);
});

const shift = (frame, index) => (kernels.shift({ global: frame.length }, index, frame), frame);
const frames = (...lengths) => lengths.map((length) => new Int32Array(length).fill(length));
const summary = (array) => [array.length, ...new Set(array)];

async function collect(results) {
  const all = [];
  for await (const result of results) all.push(summary(result));
  return all;
}

test.each([{}, { depth: 1 }, { reuse: true }, { reuse: true, depth: 2 }])(
  'gives the results of frames of any size in order (%o)',
  async (options) => {
    const lengths = [5, 5, 5, 5, 0, 3_000_000, 7, 400_000, 3_000_000, 5];
    expect(await collect(context.stream(frames(...lengths), shift, options))).toEqual(
      lengths.map((length, index) => (length ? [length, 2 * length + index] : [0])),
    );
  },
);

test('lets the source refill one array, and the function be async and allocate', async () => {
  function* refilled() {
    const array = new Float32Array(500_000);
    for (let value = 1; value <= 5; value++) yield array.fill(value);
  }
  const results = context.stream(refilled(), async (frame) => {
    const output = await context.upload(Float32Array.of(100, 100));
    kernels.saxpy({ global: 2 }, 2, frame.subBuffer(0), output);
    return output;
  });
  expect(await collect(results)).toEqual([1, 2, 3, 4, 5].map((n) => [2, 100 + 2 * n]));
});

test.each([false, true])('works ahead by its depth and no more (reuse: %s)', async (reuse) => {
  let [taken, closed] = [0, false];
  function* endless() {
    try {
      for (;;) yield new Int32Array(4).fill(++taken);
    } finally {
      closed = true;
    }
  }
  const seen = new Set();
  let given = 0;
  for await (const result of context.stream(endless(), shift, { depth: 4, reuse })) {
    await expect.poll(() => taken).toBe(given + 4);
    await context.finish();
    expect([taken, result[0]]).toEqual([given + 4, 2 * (given + 1) + given]);
    seen.add(result);
    if (++given === 9) break;
  }
  expect([seen.size, closed]).toEqual([reuse ? 4 : 9, true]);
});

test('gives a result without waiting for a slow source, and can be left meanwhile', async () => {
  async function* stuck() {
    yield Int32Array.of(1);
    await new Promise(() => {});
  }
  const results = context.stream(stuck(), shift);
  expect((await results.next()).value).toEqual(Int32Array.of(2));
  expect(await results.return()).toEqual({ done: true, value: undefined });
});

test('gives the earlier results before an error', async () => {
  const results = context.stream(frames(1, 2, 3), (frame, index) =>
    index === 2 ? JSON.parse('{') : frame,
  );
  expect((await results.next()).value).toEqual(Int32Array.of(1));
  await setTimeout(20);
  expect((await results.next()).value).toEqual(Int32Array.of(2, 2));
  await expect(results.next()).rejects.toThrow(SyntaxError);
});

test('goes on after the scope in which it began', async () => {
  const results = context.stream(frames(1, 2, 3, 4, 5, 6), (frame) => frame, { depth: 1 });
  await context.scope(() => results.next());
  expect(await collect(results)).toEqual([2, 3, 4, 5, 6].map((n) => [n, n]));
});

test('ends with an error when its context is closed', async () => {
  const own = await createContext();
  const results = own.stream(frames(1, 2, 3, 4, 5, 6), (frame) => frame, { depth: 2 });
  await results.next();
  await own.close();
  await expect(collect(results)).rejects.toThrow(/closed/);
});

test.each([
  [[7, shift], /needs an iterable of typed arrays/],
  [[new Int32Array(0), shift], /For one, pass `\[array]`/],
  [[[[1, 2]], shift], /needs a typed array/],
  [[frames(1)], /needs a function/],
  [[frames(1), () => {}], /result needs to be a buffer/],
  [[frames(1), shift, { depth: 0 }], /from 1 to 64/],
  [[frames(1), shift, { dept: 2 }], /no option 'dept'/],
])('names a wrong argument (%#)', async (args, message) => {
  await expect(collect(context.stream(...args))).rejects.toThrow(message);
});
