/** Random shapes, views and axes, beside plain TypeScript. It needs no test runner, so Oclgrind can run it. */
import assert from 'node:assert/strict';
import * as cl from 'clhost/algorithms';
import { bestIndex, running, sortedIndices } from './properties.js';
import { assertHolds, assertNear, assertTotals, generator, isFloat, place } from './samples.js';
import { sample, stored, sumType, valuesOf } from './samples.js';

const volume = (shape) => shape.reduce((a, b) => a * b, 1);
const upTo = (count) => Array.from({ length: count }, (_, k) => k);

/** Every list of indices into a shape, with the last running fastest. */
const indicesIn = (shape) =>
  shape.reduce((lists, size) => lists.flatMap((list) => upTo(size).map((k) => [...list, k])), [[]]);
const flatIndex = (shape, indices) => indices.reduce((at, k, axis) => at * shape[axis] + k, 0);

/** The flat indices of each line along an axis. */
function linesOf(shape, axis) {
  const step = volume(shape.slice(axis + 1));
  const starts = indicesIn(shape.with(axis, 1)).map((indices) => flatIndex(shape, indices));
  return starts.map((start) => upTo(shape[axis]).map((k) => start + k * step));
}

/** What `change` makes of each line, in an array whose lines have `length` elements. */
function byLines(values, shape, axis, length, change) {
  const result = [];
  const targets = linesOf(shape.with(axis, length), axis);
  linesOf(shape, axis).forEach((line, number) => {
    const made = change(line.map((at) => values[at]));
    targets[number].forEach((at, k) => (result[at] = made[k]));
  });
  return result;
}

/**
 * An array of the shape: a buffer, or with `isView`, a transposed slice of a larger one. `places` has the
 * index in the buffer of each of its elements.
 */
function arrayOf({ context, next, isView, turn }, type, shape, style = 'small') {
  const order = upTo(shape.length);
  if (isView && next() % 2) order.push(...order.splice(0, 1 + (next() % shape.length)));
  const cuts = order.map((axis) => {
    const step = isView ? [1, 2, -1][next() % 3] : 1;
    const margin = isView ? next() % 3 : 0;
    const reach = shape[axis] * Math.abs(step);
    const range =
      step > 0 ? [margin, margin + reach, step] : [-1 - margin, -1 - margin - reach, step];
    const size = reach + 2 * margin;
    return { size, range, at: (k) => (step > 0 ? margin : size - 1 - margin) + k * step };
  });
  const outer = cuts.map(({ size }) => size);
  const all = sample(type, volume(outer), next() + 2 * turn, style);
  const part = place(context, type, all, next() % 5);
  const buffer = part.reshape(outer);
  const inverse = upTo(shape.length).map((axis) => order.indexOf(axis));
  const array = isView
    ? cl.transpose(cl.slice(buffer, ...cuts.map(({ range }) => range)), inverse)
    : buffer;
  assert.deepEqual(array.shape, shape);
  const places = indicesIn(shape).map((indices) =>
    flatIndex(
      outer,
      cuts.map(({ at }, k) => at(indices[order[k]])),
    ),
  );
  /** The array has these values now, and the rest of its buffer is as it was. */
  const assertHas = (values) => {
    const expected = [...all];
    places.forEach((at, k) => (expected[at] = values[k]));
    return assertHolds(part, type, expected);
  };
  return { array, values: places.map((at) => all[at]), assertHas };
}

async function assertArray(buffer, type, shape, expected) {
  assert.deepEqual(buffer.shape, shape);
  await assertHolds(buffer, type, stored(type, expected));
}

const add = (values) => values.reduce((a, b) => a + Number(b), 0);

/** Each gets the `type`, a `shape`, one of its axes, a `flag`, and `make(type, shape, style)` for arrays. */
export const alongAxes = {
  async 'map with broadcasting'({ type, shape, axis, make, flag }) {
    const thin = shape.with(axis, 1).slice(flag && shape.length > 1 ? 1 : 0);
    const [x, y, out] = [make(type, shape), make(type, thin), make(type, shape)];
    const expected = indicesIn(shape).map((indices, i) => {
      const own = indices.slice(-thin.length).map((k, at) => (thin[at] === 1 ? 0 : k));
      return Number(x.values[i]) + 2 * Number(y.values[flatIndex(thin, own)]) + (i % 7);
    });
    cl.map('x + 2 * y + i % 7', { x: x.array, y: y.array }, { into: out.array });
    await out.assertHas(stored(type, expected));
  },

  async 'map between views that overlap'({ type, shape, axis, make }) {
    const x = make(type, shape);
    const cut = (...range) => cl.slice(x.array, ...upTo(axis).map(() => []), range);
    cl.map('a + b', { a: cut(0, -1), b: cut(1) }, { into: cut(1) });
    const sums = (line) => line.map((value, k) => Number(value) + Number(line[k - 1] ?? 0));
    await x.assertHas(stored(type, byLines(x.values, shape, axis, shape[axis], sums)));
  },

  async sum({ type, shape, axis, make, flag: keepDims }) {
    const x = make(type, shape);
    const expected = byLines(x.values, shape, axis, 1, (line) => [add(line)]);
    const made = cl.sum(x.array, { axis: axis - shape.length, keepDims });
    await assertArray(
      made,
      sumType(type),
      keepDims ? shape.with(axis, 1) : shape.toSpliced(axis, 1),
      expected,
    );
    assert.equal(Number(await cl.sum(x.array)), add(x.values));
  },

  async 'sum along two axes'({ type, shape, make }) {
    const wider = [2, ...shape, 3];
    const x = make(type, wider);
    const inner = byLines(x.values, wider, wider.length - 1, 1, (line) => [add(line)]);
    const expected = byLines(inner, [2, ...shape], 0, 1, (line) => [add(line)]);
    await assertArray(cl.sum(x.array, { axis: [-1, 0] }), sumType(type), shape, expected);
  },

  async 'min and argmax'({ type, shape, axis, make }) {
    const x = make(type, shape, 'edges');
    if (shape[axis] === 0) return assert.throws(() => cl.min(x.array, { axis }), /empty/);
    const each = (pick) => byLines(x.values, shape, axis, 1, (line) => [pick(line)]);
    const out = make(type, shape.with(axis, 1));
    cl.min(x.array, { axis, keepDims: true, into: out.array });
    await out.assertHas(each((line) => line[bestIndex(-1, line)]));
    await assertHolds(
      cl.argmax(x.array, { axis }),
      'uint',
      each((line) => bestIndex(1, line)),
    );
  },

  async 'reduce in order'({ type, shape, axis, make }) {
    const x = make(type, shape, 'runs');
    const expected = byLines(x.values, shape, axis, 1, (line) => [
      line.findLast((value) => value != 0) ?? 0,
    ]);
    const made = cl.reduce(x.array, { axis, operator: 'b != 0 ? b : a', identity: 0 });
    await assertArray(made, type, shape.toSpliced(axis, 1), expected);
  },

  async 'mean and variance'({ type, shape, axis, make }) {
    const x = make(type, shape);
    const mean = (line) => add(line) / line.length;
    const squares = (line, middle) => add(line.map((value) => (Number(value) - middle) ** 2));
    const each = (pick) => byLines(x.values, shape, axis, 1, (line) => [pick(line)]);
    assertNear(await valuesOf(cl.mean(x.array, { axis })), each(mean), 1e-6);
    if (shape[axis] < 2) return;
    const expected = each((line) => squares(line, mean(line)) / (line.length - 1));
    assertNear(await valuesOf(cl.variance(x.array, { axis, ddof: 1 })), expected, 1e-4);
  },

  async scan({ type, shape, axis, make, flag: exclusive }) {
    const x = make(type, shape);
    const sums = (line) => running(line.map(Number), null, (a, b) => a + b, 0, exclusive);
    const made = cl.scan(x.array, { axis, exclusive });
    assert.deepEqual(made.shape, shape);
    await assertTotals(made, type, byLines(x.values, shape, axis, shape[axis], sums));
  },

  async 'sort with values'({ type, shape, axis, make, flag: descending }) {
    const [keys, riders] = [
      make(type, shape, isFloat(type) ? 'edges' : 'bits'),
      make('int', shape, 'bits'),
    ];
    const pairs = keys.values.map((key, k) => [key, riders.values[k]]);
    const inOrder = (line) =>
      sortedIndices(
        line.map(([key]) => key),
        descending,
      ).map((k) => line[k]);
    const expected = byLines(pairs, shape, axis, shape[axis], inOrder);
    cl.sort(keys.array, { values: riders.array, axis, descending });
    await keys.assertHas(expected.map(([key]) => key));
    await riders.assertHas(expected.map(([, rider]) => rider));
  },

  async topK({ type, shape, axis, make, flag: smallest, next }) {
    const x = make(type, shape, ['bits', 'edges', 'small'][next() % 3]);
    const k = Math.min(1 + (next() % 6), shape[axis]);
    const each = (pick) =>
      byLines(x.values, shape, axis, k, (line) =>
        sortedIndices(line, !smallest)
          .slice(0, k)
          .map((at) => pick(line, at)),
      );
    const { values, indices } = cl.topK(x.array, k, { axis, smallest });
    await assertArray(
      indices,
      'uint',
      shape.with(axis, k),
      each((_, at) => at),
    );
    await assertHolds(
      values,
      type,
      each((line, at) => line[at]),
    );
  },

  async quantile({ type, shape, axis, make, flag, next }) {
    if (shape[axis] === 0) return;
    const x = make(type, shape, flag && !isFloat(type) ? 'bits' : 'small');
    const share = [0.5, 0, 0.37, 1][next() % 4];
    const quantile = (line) => {
      const [sorted, place] = [Float64Array.from(line, Number).sort(), share * (line.length - 1)];
      const [low, high] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
      return [low + (high - low) * (place % 1)];
    };
    assertNear(
      await valuesOf(cl.quantile(x.array, share, { axis })),
      byLines(x.values, shape, axis, 1, quantile),
      1e-6,
    );
  },

  async 'concat and filter'({ type, shape, axis, make }) {
    const [x, y] = [make(type, shape), make(type, shape.with(axis, 2))];
    const joined = shape.with(axis, shape[axis] + 2);
    const expected = indicesIn(joined).map((indices) =>
      indices[axis] < shape[axis]
        ? x.values[flatIndex(shape, indices)]
        : y.values[flatIndex(shape.with(axis, 2), indices.with(axis, indices[axis] - shape[axis]))],
    );
    await assertArray(cl.concat([x.array, y.array], { axis }), type, joined, expected);
    await assertHolds(
      await cl.filter('x > 1', { x: x.array }),
      type,
      x.values.filter((value) => value > 1),
    );
  },

  async 'transposed copies'({ type, shape, make }) {
    const [x, out] = [make(type, shape, 'bits'), make(type, shape.toReversed())];
    const turned = indicesIn(shape.toReversed()).map(
      (indices) => x.values[flatIndex(shape, indices.toReversed())],
    );
    cl.map('x', { x: x.array }, { into: cl.transpose(out.array) });
    await out.assertHas(turned);
    await assertHolds(cl.map('t', { t: cl.transpose(x.array) }), type, turned);
  },
};

/**
 * Tries a property along each axis of `shapes`, and of `runs` random ones. Each way that an array can lie
 * costs a build, so `isView` is the same for all. Returns how many it tried.
 */
export async function checkAxes(context, name, type, { shapes, runs, isView, seed = 1 }) {
  const next = generator(7919 * seed + name.length);
  const random = () => upTo(1 + (next() % 3)).map(() => 1 + (next() % [4, 12, 40][next() % 3]));
  let count = 0;
  for (const shape of [...shapes, ...upTo(runs).map(random)]) {
    const flag = next() % 2 === 0;
    // The third call of one kind is a replay of the second, so each turn has the same layouts.
    for (const [axis, turn] of indicesIn([shape.length, volume(shape) < 400 ? 4 : 1])) {
      const next = generator(7919 * (seed + volume(shape) + axis));
      const make = (...args) => arrayOf({ context, next, isView, turn }, ...args);
      await context
        .scope(() => alongAxes[name]({ type, shape, axis, flag, make, next }))
        .catch((cause) => {
          throw new Error(`Along axis ${axis} of [${shape}]: ${cause.message}`, { cause });
        });
      count++;
    }
  }
  return count;
}
