/** What the sweep measures. Each case has a method of the same name in peers.py. */
import type { DeviceBuffer } from 'clhost';
import * as cl from 'clhost/algorithms';
import type { Data, Type } from './data.js';

export interface Case {
  readonly types: readonly Type[];
  /** The axes of a matrix that it is tried along. Without them it gets a flat array. */
  readonly axes?: readonly number[];
  /** Whether its time may depend on how the values are distributed. */
  readonly isSensitive?: boolean;
  /** Its last buffer or number is compared with the peers'. */
  run(data: Data, axis: number): unknown;
}

const floats = ['float', 'double'] as const;
const words = ['int', 'long', ...floats] as const;
const every = ['uchar', ...words] as const;
const [rows, both] = [[1], [0, 1]];

const copyOf = (x: cl.DeviceArray): DeviceBuffer => cl.map('x', { x });

/** The results are new buffers, and the peers use their own operators and functions, as their users do. */
export const cases = {
  axpy: { types: every, run: ({ x, y }) => cl.map('a * x + y', { a: 3, x, y }) },
  add: { types: every, run: ({ x, y }) => cl.map('x + y', { x, y }) },
  exp: { types: floats, run: ({ x }) => cl.map('exp(x)', { x }) },
  sum: { types: every, run: ({ x }) => cl.sum(x) },
  dot: { types: floats, run: ({ x, y }) => cl.dot(x, y) },
  max: { types: every, run: ({ x }) => cl.max(x) },
  argmax: { types: words, run: ({ x }) => cl.argmax(x) },
  variance: { types: floats, run: ({ x }) => cl.variance(x) },
  scan: {
    types: words,
    run: ({ x }) => cl.scan(x, { type: x.type === 'int' ? 'long' : (x.type as Type) }),
  },
  filter: {
    types: every,
    isSensitive: true,
    run: ({ x, middle }) => cl.filter('x > middle', { x, middle }),
  },
  unique: { types: words, run: ({ runs }) => cl.unique(runs) },
  reduce_by_key: {
    types: words,
    run: async ({ keys, x }) => Object.values(await cl.reduceByKey(keys, x)),
  },
  sort: { types: every, isSensitive: true, run: ({ x }) => cl.sort(copyOf(x)) },
  argsort: { types: words, isSensitive: true, run: ({ x }) => cl.argsort(x) },
  top_10: {
    types: words,
    isSensitive: true,
    run: ({ x }) => Object.values(cl.topK(x, 10)).reverse(),
  },
  median: { types: floats, run: ({ x }) => cl.quantile(x, 0.5) },
  search_sorted: { types: ['int', 'float'], run: ({ runs, x }) => cl.searchSorted(runs, x) },
  histogram: {
    types: floats,
    isSensitive: true,
    run: ({ x }) => cl.histogram(x, { bins: 256, range: [0, 1] }),
  },
  weighted_histogram: {
    types: floats,
    run: ({ labels, x }) => cl.histogram(labels, { bins: 1000, weights: x }),
  },
  gather: { types: words, run: ({ x, indices }) => cl.gather(x, indices) },
  scatter_add: {
    types: floats,
    run: ({ x, indices }) => cl.scatter(x, indices, { operator: 'sum' }),
  },
  concat: { types: ['uchar', 'float'], run: ({ x, y }) => cl.concat([x, y]) },
  random: {
    types: floats,
    run: ({ x }) => cl.random(x.context, x.type as Type, x.length, { seed: 1 }),
  },

  broadcast: {
    types: ['uchar', ...floats],
    axes: both,
    run: ({ m, row, column }, axis) => cl.map('m + v', { m, v: axis ? column : row }),
  },
  transpose: { types: ['uchar', ...floats], axes: rows, run: ({ m }) => copyOf(cl.transpose(m)) },
  sum_along: { types: every, axes: both, run: ({ m }, axis) => cl.sum(m, { axis }) },
  argmax_along: { types: floats, axes: both, run: ({ m }, axis) => cl.argmax(m, { axis }) },
  variance_along: { types: floats, axes: both, run: ({ m }, axis) => cl.variance(m, { axis }) },
  scan_along: { types: floats, axes: both, run: ({ m }, axis) => cl.scan(m, { axis }) },
  sort_along: {
    types: ['int', ...floats],
    axes: both,
    run: ({ m }, axis) => cl.sort(copyOf(m), { axis }),
  },
  top_5_along: {
    types: floats,
    axes: both,
    run: ({ m }, axis) => Object.values(cl.topK(m, 5, { axis })).reverse(),
  },
} satisfies Record<string, Case>;

const alongRows = { axis: 1, keepDims: true } as const;

/** Whole jobs, which the peers do as they are plainly written. */
export const jobs = {
  softmax_and_layer_norm: {
    types: ['float'],
    axes: rows,
    run({ m, row }) {
      const top = cl.max(m, alongRows);
      const total = cl.sum('exp(m - top)', { m, top }, alongRows);
      const p = cl.map('exp(m - top) / total', { m, top, total });
      const [mean, spread] = [cl.mean(p, alongRows), cl.variance(p, alongRows)];
      const normal = cl.map('(p - mean) / sqrt(spread + 1e-5) * row + row', {
        p,
        mean,
        spread,
        row,
      });
      return [top, total, p, mean, spread, normal];
    },
  },
  heat_equation: {
    types: ['float'],
    axes: rows,
    run({ m }) {
      const u = copyOf(m);
      const part = (down: number, right: number): cl.View =>
        cl.slice(u, [1 + down, down - 1 || undefined], [1 + right, right - 1 || undefined]);
      const around = {
        c: part(0, 0),
        n: part(-1, 0),
        s: part(1, 0),
        w: part(0, -1),
        e: part(0, 1),
      };
      for (let step = 0; step < 4; step++)
        cl.map('c + 0.2 * (n + s + w + e - 4 * c)', around, { into: around.c });
      return u;
    },
  },
  group_by: {
    types: ['float'],
    run({ labels, x }) {
      const count = cl.histogram(labels, { bins: 1000 });
      const total = cl.histogram(labels, { bins: 1000, weights: x });
      const mean = cl.map('total / count', { total, count });
      const weights = cl.map('(x - mean[labels]) ** 2', { x, mean, labels });
      const squares = cl.histogram(labels, { bins: 1000, weights });
      return [count, total, mean, weights, squares, cl.map('squares / count', { squares, count })];
    },
  },
} satisfies Record<string, Case>;
