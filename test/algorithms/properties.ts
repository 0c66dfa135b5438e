/** What each algorithm must give, in plain TypeScript. It needs no test runner, so Oclgrind can run it. */
import assert from 'node:assert/strict';
import * as cl from 'clhost/algorithms';
import fc from 'fast-check';
import { assertHolds, assertTotals, bitsOf, generator, isFloat, isWide, place } from './samples.js';
import { assertNear, sample, stored, sumType, valuesOf } from './samples.js';

const indicesOf = (values) => values.map((_, index) => index);
const sameKey = (a, b) => a === b || (a !== a && b !== b);
const exact = (type) => (isFloat(type) ? Number : BigInt);
const total = (type, values) => values.map(exact(type)).reduce((a, b) => a + b, exact(type)(0));

/** The order of `TypedArray.prototype.sort`. */
export function compare(a, b) {
  if (a !== a || b !== b) return Number(a !== a) - Number(b !== b);
  if (a === 0 && b === 0) return Number(Object.is(b, -0)) - Number(Object.is(a, -0));
  return a < b ? -1 : Number(a > b);
}

export const sortedIndices = (keys, descending) =>
  indicesOf(keys).sort((i, j) => (descending ? -1 : 1) * compare(keys[i], keys[j]));

/** As with `Math.min` and `Math.max`, NaN wins. */
const beats = (sign, a, b) => b === b && (a !== a || sign * compare(a, b) > 0);
export const bestIndex = (sign, values) =>
  values.reduce((best, value, index) => (beats(sign, value, values[best]) ? index : best), 0);

export function running(values, keys, combine, identity, exclusive) {
  let state = identity;
  return values.map((value, index) => {
    if (keys && !sameKey(keys[index], keys[index - 1])) state = identity;
    const before = state;
    state = combine(state, value);
    return exclusive ? before : state;
  });
}

function runsOf(keys) {
  const heads = indicesOf(keys).filter((i) => i === 0 || !sameKey(keys[i], keys[i - 1]));
  return heads.map((head, run) => [head, heads[run + 1] ?? keys.length]);
}

/** Associative, but not commutative: the last term that is not zero. */
const latest = { operator: 'b != 0 ? b : a', identity: 0 };
const latestOf = (a, b) => (b != 0 ? b : a);

/**
 * Each gets the `type`, a `flag` that is sometimes set, `draw(style, type)` for values, `any()` for
 * values of any style, and `put(values, type)` for a part of a buffer at some offset.
 */
export const properties = {
  async map({ type, draw, put, flag }) {
    const [x, y] = [draw('small'), draw('small')];
    const operands = { a: 3, x: put(x), y: put(y) };
    const z = cl.map('a * x + y', operands, flag ? { into: operands.y, type } : { type });
    const expected = x.map((value, i) => 3 * Number(value) + Number(y[i]));
    await assertHolds(z, type, stored(type, expected));
  },

  async range({ context, type, draw, put }) {
    const zeros = draw('small').slice(0, 40);
    const into = put(zeros);
    cl.range(context, type, zeros.length, { start: 120, step: -3, into });
    const expected = zeros.map((_, i) => 120 - 3 * i);
    await assertHolds(into, type, stored(type, expected));
  },

  async sum({ type, draw, put }) {
    const x = draw(isFloat(type) ? 'small' : 'bits');
    assert.equal(await cl.sum(put(x)), total(type, x));
  },

  async dot({ type, draw, put }) {
    const style = isFloat(type) || isWide(type) ? 'small' : 'bits';
    const [x, y] = [draw(style), draw(style)];
    const products = x.map((value, i) => exact(type)(value) * exact(type)(y[i]));
    assert.equal(await cl.dot(put(x), put(y)), total(type, products));
  },

  async min({ any, put }) {
    const x = any();
    if (x.length === 0) return assert.rejects(cl.min(put(x)), /empty/);
    assert.equal(await cl.min(put(x)), x[bestIndex(-1, x)]);
  },

  async argmax({ any, put }) {
    const x = any();
    if (x.length === 0) return assert.rejects(cl.argmax(put(x)), /empty/);
    assert.equal(await cl.argmax(put(x)), bestIndex(1, x));
  },

  async 'max and argmin'({ type, any, put }) {
    const x = any();
    if (x.length === 0) return;
    await assertHolds(cl.max(put(x), { into: put(x.slice(0, 1)) }), type, [x[bestIndex(1, x)]]);
    assert.equal(await cl.argmin(put(x)), bestIndex(-1, x));
  },

  async 'any and all'({ type, length, put, flag, seed }) {
    const marks = Array.from({ length }, (_, i) => Number(flag && i === seed % length));
    const x = put(stored(type, marks));
    assert.equal(await cl.any(x), marks.includes(1));
    assert.equal(await cl.all('x == 0', { x }), !marks.includes(1));
  },

  async reduce({ type, draw, put }) {
    const x = draw('runs');
    assert.equal(await cl.reduce(put(x), latest), stored(type, [x.reduce(latestOf, 0)])[0]);
  },

  async scan({ type, draw, put, flag }) {
    const x = draw('small');
    const sums = running(x.map(exact(type)), null, (a, b) => a + b, exact(type)(0));
    const input = put(x);
    await assertTotals(cl.scan(input, flag ? { into: input } : {}), type, sums);
  },

  async 'exclusive scan with an operator'({ type, draw, put }) {
    const x = draw('runs');
    const expected = stored(type, running(x, null, latestOf, 0, true));
    await assertHolds(cl.scan(put(x), { ...latest, exclusive: true }), type, expected);
  },

  async 'segmented scan'({ type, draw, put, flag }) {
    const [keys, x] = [draw(flag ? 'runs' : 'edges'), draw('small')];
    const sums = running(x.map(exact(type)), keys, (a, b) => a + b, exact(type)(0));
    await assertTotals(cl.scan(put(x), { keys: put(keys) }), type, sums);
  },

  async filter({ type, any, put, flag }) {
    const [x, limit] = [any(), flag ? 0 : 100];
    const expected = x.filter((value) => value > limit);
    await assertHolds(await cl.filter('x > limit', { x: put(x), limit }), type, expected);
  },

  async partition({ type, any, draw, put }) {
    const [x, marks] = [any(), draw('runs', 'uchar')];
    const { kept, rest } = await cl.partition('m', { m: put(marks, 'uchar') }, { from: put(x) });
    const where = (wanted) => x.filter((_, i) => (marks[i] !== 0) === wanted);
    await assertHolds(kept, type, where(true));
    await assertHolds(rest, type, where(false));
  },

  async unique({ type, draw, put, flag }) {
    const x = draw(flag ? 'runs' : 'edges');
    const heads = runsOf(x).map(([head]) => x[head]);
    await assertHolds(await cl.unique(put(x)), type, heads);
  },

  async reduceByKey({ type, draw, put, flag }) {
    const keys = draw(flag ? 'runs' : 'edges');
    const x = draw(isFloat(type) || isWide(type) ? 'small' : 'bits');
    const groups = await cl.reduceByKey(put(keys), put(x));
    const heads = runsOf(keys).map(([head]) => keys[head]);
    const sums = runsOf(keys).map((run) => total(type, x.slice(...run)));
    await assertHolds(groups.keys, type, heads);
    await assertHolds(groups.values, sumType(type), sums);
  },

  async sort({ type, any, put, flag: descending }) {
    const keys = any();
    const expected = sortedIndices(keys, descending).map((index) => keys[index]);
    await assertHolds(cl.sort(put(keys), { descending }), type, expected);
  },

  async 'sort with values'({ type, any, draw, put, flag: descending }) {
    const other = { 8: 'long', 16: 'uchar', 32: 'uint', 64: 'short' }[bitsOf(type)];
    const [keys, riders] = [any(), draw('bits', other)];
    const order = sortedIndices(keys, descending);
    const [values, inOrder] = [put(riders, other), (array) => order.map((index) => array[index])];
    await assertHolds(cl.sort(put(keys), { values, descending }), type, inOrder(keys));
    await assertHolds(values, other, inOrder(riders));
  },

  async argsort({ type, any, put, flag: descending }) {
    const keys = any();
    const input = put(keys);
    await assertHolds(cl.argsort(input, { descending }), 'uint', sortedIndices(keys, descending));
    await assertHolds(input, type, keys);
  },

  async topK({ type, any, put, flag: smallest, seed }) {
    const x = any();
    const k = seed % (seed % 3 ? 12 : x.length + 3);
    const order = sortedIndices(x, !smallest).slice(0, k);
    const { values, indices } = cl.topK(put(x), k, { smallest });
    await assertHolds(indices, 'uint', order);
    const expected = order.map((index) => x[index]);
    await assertHolds(values, type, expected);
  },

  async histogram({ type, draw, any, put, flag, seed }) {
    const x = flag ? any() : draw('small');
    const bins = [1, 7, 30, 5000, 70_000][seed % 5];
    const [low, high] = seed % 2 ? [-3, 3] : [-100.5, 2 ** (bitsOf(type) - 2)];
    const near = type === 'float' || type === 'half' ? Math.fround : Number;
    const edge = (bin) => near(low + bin * ((high - low) / bins));
    const counts = Array(bins).fill(0);
    for (const value of x.filter((item) => item >= low && item <= high)) {
      let bin = 0;
      for (let step = 2 ** 17; step >= 1; step /= 2) {
        if (bin + step < bins && value >= edge(bin + step)) bin += step;
      }
      counts[bin]++;
    }
    await assertHolds(cl.histogram(put(x), { bins, range: [low, high] }), 'uint', counts);
  },

  async 'histogram of bin numbers'({ type, draw, put }) {
    const numbers = isFloat(type) ? 'int' : type;
    const x = draw('small', numbers);
    const counts = [0, 1, 2].map((bin) => BigInt(x.filter((value) => value == bin).length));
    const into = put([9n, 9n, 9n], 'ulong');
    await assertHolds(cl.histogram(put(x, numbers), { bins: 3, into }), 'ulong', counts);
  },

  async 'gather and scatter'({ type, any, put, seed, flag }) {
    const [x, next] = [any(), generator(seed)];
    const shuffled = sortedIndices(x.map(next));
    const [input, indices] = [put(x), put(shuffled, 'int')];
    const gathered = cl.gather(input, indices, flag ? { into: input } : {});
    const expected = shuffled.map((index) => x[index]);
    await assertHolds(gathered, type, expected);
    await assertHolds(cl.scatter(gathered, indices), type, x);
  },

  async 'sort by several columns'({ type, any, draw, put, flag: descending }) {
    const [major, minor, riders] = [draw('runs', 'uchar'), any(), draw('bits', 'int')];
    const order = sortedIndices(minor, descending).sort(
      (i, j) => (descending ? -1 : 1) * (major[i] - major[j]),
    );
    const [keys, values] = [[put(major, 'uchar'), put(minor)], { riders: put(riders, 'int') }];
    cl.sort(keys, { values, descending });
    await assertHolds(
      keys[0],
      'uchar',
      order.map((index) => major[index]),
    );
    await assertHolds(
      keys[1],
      type,
      order.map((index) => minor[index]),
    );
    await assertHolds(
      values.riders,
      'int',
      order.map((index) => riders[index]),
    );
  },

  async 'filter of several columns'({ type, any, draw, put }) {
    const [x, marks] = [any(), draw('runs', 'uchar')];
    const from = { x: put(x), m: put(marks, 'uchar') };
    const kept = await cl.filter('m > 1', { m: from.m }, { from });
    await assertHolds(
      kept.x,
      type,
      x.filter((_, i) => marks[i] > 1),
    );
    await assertHolds(
      kept.m,
      'uchar',
      marks.filter((mark) => mark > 1),
    );
  },

  async 'mean, variance and quantile'({ type, draw, put, seed }) {
    // A large mean must cost the variance no digits.
    const shift = bitsOf(type) > 16 ? 1e6 : 100;
    const x = draw('small').map((value) => Number(value) + shift);
    const input = put(stored(type, x));
    if (x.length === 0) return assert.ok(Number.isNaN(await cl.mean(input)));
    const mean = total('double', x) / x.length;
    const squares = total(
      'double',
      x.map((value) => (value - mean) ** 2),
    );
    assertNear([await cl.mean(input)], [mean], 1e-7);
    assertNear([await cl.variance(input)], [squares / x.length], 1e-4);
    const [sorted, share] = [x.toSorted((a, b) => a - b), (seed % 101) / 100];
    const place = share * (x.length - 1);
    const [low, high] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
    assertNear(
      await cl.quantile(input, [share, 1]),
      [low + (high - low) * (place % 1), sorted.at(-1)],
      1e-6,
    );
  },

  async searchSorted({ any, put, flag, seed }) {
    const [sorted, x] = [
      any()
        .slice(0, seed % 300)
        .sort(compare),
      any(),
    ];
    const isBefore = (a, b) => (a === b ? flag : compare(a, b) < Number(flag));
    const expected = x.map((value) => sorted.filter((element) => isBefore(element, value)).length);
    const options = { side: flag ? 'right' : 'left' };
    await assertHolds(cl.searchSorted(put(sorted), put(x), options), 'uint', expected);
  },

  async 'scatter with an operator'({ type, draw, put, flag, seed }) {
    const [x, next, bins] = [draw('small'), generator(seed), [1, 7, 600, 9000][seed % 4]];
    const indices = x.map(() => next() % bins);
    const cells = Array(bins).fill(exact(type)(1));
    const into = put(stored(type, cells));
    x.map(exact(type)).forEach((value, i) => {
      const cell = cells[indices[i]];
      cells[indices[i]] = flag ? cell + value : cell > value ? cell : value;
    });
    cl.scatter(put(x), put(indices, 'int'), { operator: flag ? 'sum' : 'max', into });
    await assertTotals(into, type, cells);
  },

  async 'weighted histogram'({ type, draw, put }) {
    const [x, weights] = [draw('small', 'int'), draw('small')];
    const sums = [0, 1, 2].map((bin) =>
      total(
        type,
        weights.filter((_, i) => x[i] === bin),
      ),
    );
    const made = cl.histogram(put(x, 'int'), { bins: 3, weights: put(weights) });
    await assertHolds(made, sumType(type), sums);
  },

  async random({ context, type, draw, put, seed, length }) {
    const offset = seed % 7;
    const all = await valuesOf(cl.random(context, type, offset + length, { seed }));
    const into = cl.random(context, type, length, { seed, offset, into: put(draw('small')) });
    await assertHolds(into, type, all.slice(offset));
    if (isFloat(type)) assert.ok(all.every((value) => value >= 0 && value < 1));
    if (isFloat(type)) {
      const within = await valuesOf(cl.random(context, type, length, { seed, min: -3, max: 5 }));
      assert.ok(within.every((value) => value >= -3 && value < 5));
      if (length > 500) assert.equal(new Set(within.map(Math.floor)).size, 8);
    }
    if (length > 500) assert.ok(new Set(all).size > 150);
  },
};

/** Small enough that short inputs fill many tiles and many chunks. */
export function useSmallShapes(device, group) {
  const shape = { group, items: 3, groupsPerUnit: 3, leastChunk: 1 };
  const kinds = Object.keys(cl.getShapes(device));
  cl.setShapes(device, Object.fromEntries(kinds.map((kind) => [kind, shape])));
}

/** Tries a property at each of the `lengths`, and then at `runs` random ones up to the last. Returns the lengths. */
export async function check(context, name, type, { lengths, runs }) {
  const held = new Set();
  const run = (length, seed, flag, offset) => {
    const next = generator(seed);
    const draw = (style, as = type) => sample(as, length, next(), style);
    const any = () => draw(['bits', 'edges', 'small'][next() % 3]);
    const put = (values, as = type) => place(context, as, values, offset ? next() % 70 : 0);
    const given = { context, type, length, seed, flag, draw, any, put };
    return context.scope(() => properties[name](given)).then(() => void held.add(length));
  };
  const inputs = [
    fc.integer({ min: 0, max: lengths.at(-1) }),
    fc.noBias(fc.integer({ min: 1, max: 2 ** 30 })),
    fc.boolean(),
    fc.boolean(),
  ];
  const examples = lengths.map((length, k) => [length, 7919 * k + 13, k % 2 === 0, k % 3 > 0]);
  const options = { seed: 1, numRuns: examples.length + runs, examples, endOnFailure: true };
  await fc.assert(fc.asyncProperty(...inputs, run), options);
  return [...held];
}
