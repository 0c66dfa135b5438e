/** The property of `matmul`: it gives what three loops give. Small whole numbers make that exact. */
import assert from 'node:assert/strict';
import { matmul } from 'clhost/algorithms';
import fc from 'fast-check';
import {
  anyPlacement,
  download,
  place,
  randomNumbers,
  storedAs,
  stridesOf,
  volume,
} from './arrays.js';

/** By NumPy's rules. */
export function plainProduct(a, aShape, b, bShape) {
  const [m, k] = aShape.length > 1 ? aShape.slice(-2) : [1, ...aShape];
  const n = bShape.length > 1 ? bShape.at(-1) : 1;
  const rank = Math.max(aShape.length, bShape.length, 2) - 2;
  const [aBatch, bBatch] = [aShape, bShape].map((shape) =>
    Array.from({ length: rank }, (_, axis) => shape.at(axis - rank - 2) ?? 1),
  );
  const batch = aBatch.map((size, axis) => (size === 1 ? bBatch[axis] : size));
  const indexIn = (own, index) =>
    stridesOf(batch).reduce(
      (sum, stride, axis) => sum + (Math.floor(index / stride) % own[axis]) * stridesOf(own)[axis],
      0,
    );
  const values = new Float64Array(volume(batch) * m * n);
  for (let index = 0; index < volume(batch); index++) {
    const [aStart, bStart] = [indexIn(aBatch, index) * m * k, indexIn(bBatch, index) * k * n];
    for (let i = 0; i < m; i++) {
      for (let d = 0; d < k; d++) {
        const [factor, from, to] = [a[aStart + i * k + d], bStart + d * n, (index * m + i) * n];
        for (let j = 0; j < n; j++) values[to + j] += factor * b[from + j];
      }
    }
  }
  const shape = [...batch, ...(aShape.length > 1 ? [m] : []), ...(bShape.length > 1 ? [n] : [])];
  return { values, shape };
}

function wholeNumbers(type, shape, seed, otherType) {
  const isByte = [type, otherType].every((each) => each.endsWith('char'));
  const numbers = randomNumbers(volume(shape), seed);
  return storedAs(
    type,
    numbers.map((x) => Math.floor(isByte ? 128 * x : type === 'uchar' ? 4 * x + 4 : 4 * x)),
  );
}

export async function checkProduct(context, { shapes, types, placements = [], type, finishes }) {
  const [a, b] = [0, 1].map((i) => wholeNumbers(types[i], shapes[i], i, types[1 - i]));
  const { values, shape } = plainProduct(a, shapes[0], b, shapes[1]);
  const isBytes = types.every((each) => each.endsWith('char'));
  const resultType = type ?? (isBytes ? 'int' : types.includes('double') ? 'double' : 'float');

  await context.scope(async () => {
    const first = await place(context, types[0], shapes[0], a, placements[0]);
    const second = await place(context, types[1], shapes[1], b, placements[1]);
    const into =
      placements[2] && (await place(context, resultType, shape, undefined, placements[2]));
    const options = into ? { into: into.view } : type ? { type } : {};
    let expected = values;
    if (finishes) {
      const [width, height] = [shape.at(-1) ?? 1, shape.at(-2) ?? 1];
      const across = await place(
        context,
        'short',
        shape.slice(-1),
        [...Array(width).keys()].map((j) => j % 50),
      );
      const down = await place(
        context,
        'short',
        shape.length > 1 ? [height, 1] : [],
        [...Array(height).keys()].map((i) => i % 30),
      );
      options.finish = 'max(product + across, floor) - down';
      options.operands = { across: across.view, down: down.view, floor: -5 };
      expected = values.map(
        (total, i) =>
          Math.max(total + ((i % width) % 50), -5) - ((Math.floor(i / width) % height) % 30),
      );
    }
    const result = matmul(first.view, second.view, options);
    assert.deepEqual([result.type, [...result.shape]], [resultType, shape]);
    const actual = into ? await into.read() : await download(result);
    const rounded = storedAs(resultType, expected);
    const wrong = rounded.findIndex((value, i) => value !== actual[i]);
    assert.equal(
      wrong,
      -1,
      `Element ${wrong} is ${actual[wrong]}, and should be ${rounded[wrong]}.`,
    );
  });
}

const typePairs = [
  ...['float', 'float', 'half', 'half', 'double', 'char', 'uchar'].map((type) => [type, type]),
  ['char', 'uchar'],
  ['half', 'float'],
  ['uchar', 'half'],
  ['float', 'double'],
];

/** Products of at most about `work` multiplications. */
export function anyProduct(work) {
  const side = Math.ceil(Math.cbrt(work) * 1.5);
  const size = fc.oneof(
    { weight: 1, arbitrary: fc.integer({ min: 1, max: 9 }) },
    { weight: 2, arbitrary: fc.integer({ min: 9, max: side }) },
    {
      weight: 2,
      arbitrary: fc.integer({ min: 1, max: Math.ceil(side / 16) }).map((count) => 16 * count),
    },
  );
  const batchAxis = fc.tuple(fc.integer({ min: 1, max: 3 }), fc.constantFrom(0, 1, 2, 2));
  return fc
    .record({
      sizes: fc.tuple(size, size, size),
      stretch: fc.constantFrom(0, 1, 2, -1, -1),
      batch: fc.oneof(fc.constant([]), fc.array(batchAxis, { minLength: 1, maxLength: 3 })),
      vector: fc.constantFrom(0, 1, ...Array(8).fill(-1)),
      types: fc.constantFrom(...typePairs),
      placements: fc.tuple(
        anyPlacement,
        anyPlacement,
        fc.option(anyPlacement, { freq: 2, nil: undefined }),
      ),
      type: fc.constantFrom(undefined, undefined, undefined, 'float'),
      finishes: fc.constantFrom(false, false, true),
    })
    .map(({ sizes, stretch, batch, vector, ...rest }) => {
      const spare = work / volume(sizes) / volume(batch.map(([count]) => count));
      const [m, n, k] = sizes.map((each, axis) =>
        axis === stretch ? Math.min(each * Math.max(1, Math.floor(spare)), 20_000) : each,
      );
      const batchOf = (side) => batch.map(([count, who]) => (who === 1 - side ? 1 : count));
      const shapes = [
        [...batchOf(0), m, k],
        [...batchOf(1), k, n],
      ];
      return { shapes: vector < 0 ? shapes : shapes.with(vector, [k]), ...rest };
    });
}
