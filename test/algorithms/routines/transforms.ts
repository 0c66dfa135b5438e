/** The property of the transforms: they give what a plain one in doubles gives, to a few roundings. */
import assert from 'node:assert/strict';
import * as algorithms from 'clhost/algorithms';
import fc from 'fast-check';
import {
  anyPlacement,
  download,
  partsOf,
  place,
  randomNumbers,
  storedAs,
  volume,
} from './arrays.js';

const turn = (share) => [Math.cos(2 * Math.PI * share), -Math.sin(2 * Math.PI * share)];

/** The definition. Complex numbers are interleaved. */
export function byDefinition(z) {
  const n = z.length / 2;
  const roots = Array.from({ length: n }, (_, j) => turn(j / n));
  const result = new Float64Array(2 * n);
  for (let k = 0; k < n; k++) {
    for (let j = 0; j < n; j++) {
      const [x, y] = roots[(j * k) % n];
      result[2 * k] += z[2 * j] * x - z[2 * j + 1] * y;
      result[2 * k + 1] += z[2 * j] * y + z[2 * j + 1] * x;
    }
  }
  return result;
}

function ofPowerOfTwo(given) {
  const n = given.length / 2;
  let [z, next] = [given.slice(), new Float64Array(2 * n)];
  for (let span = 1; span < n; span *= 2, [z, next] = [next, z]) {
    for (let k = 0; k < span; k++) {
      const [c, s] = turn(k / span / 2);
      for (let j = k; j < n / 2; j += span) {
        const [x, y] = [
          z[2 * j + n] * c - z[2 * j + n + 1] * s,
          z[2 * j + n] * s + z[2 * j + n + 1] * c,
        ];
        const to = 2 * (2 * j - k);
        next[to] = z[2 * j] + x;
        next[to + 1] = z[2 * j + 1] + y;
        next[to + 2 * span] = z[2 * j] - x;
        next[to + 2 * span + 1] = z[2 * j + 1] - y;
      }
    }
  }
  return z;
}

const conjugated = (z) => z.map((part, i) => (i % 2 ? -part : part));
const multiplied = (a, b) =>
  a.map((_, i) => (i % 2 ? a[i - 1] * b[i] + a[i] * b[i - 1] : a[i] * b[i] - a[i + 1] * b[i + 1]));

function resized(z, length) {
  const result = new Float64Array(2 * length);
  result.set(z.subarray(0, 2 * length));
  return result;
}

/** What `byDefinition` gives, but sooner: other lengths are convolutions of a power of two. */
export function plainTransform(z) {
  const n = z.length / 2;
  if ((n & (n - 1)) === 0) return ofPowerOfTwo(z);
  if (n < 40) return byDefinition(z);
  const room = 2 ** Math.ceil(Math.log2(2 * n));
  const chirp = new Float64Array(2 * n).map(
    (_, i) => turn(((i >> 1) ** 2 % (2 * n)) / (2 * n))[i % 2],
  );
  const filter = resized(conjugated(chirp), room);
  for (let j = 1; j < n; j++) filter.copyWithin(2 * (room - j), 2 * j, 2 * j + 2);
  const spectrum = multiplied(
    ofPowerOfTwo(resized(multiplied(z, chirp), room)),
    ofPowerOfTwo(filter),
  );
  const sums = conjugated(ofPowerOfTwo(conjugated(spectrum))).map((part) => part / room);
  return multiplied(resized(sums, n), chirp);
}

function ofLine(kind, line, length, norm) {
  const z = resized(line, length);
  if (kind === 'irfft') {
    for (let k = 1; 2 * k < length; k++) z.set([z[2 * k], -z[2 * k + 1]], 2 * (length - k));
  }
  const isInverse = kind.startsWith('i');
  const divisor =
    norm === 'ortho' ? Math.sqrt(length) : isInverse === (norm !== 'forward') ? length : 1;
  const result = isInverse ? conjugated(plainTransform(conjugated(z))) : plainTransform(z);
  return resized(result, kind === 'rfft' ? Math.floor(length / 2) + 1 : length).map(
    (part) => part / divisor,
  );
}

function alongAxis({ z, shape }, axis, transform) {
  const [outer, size, inner] = [
    volume(shape.slice(0, axis)),
    shape[axis],
    volume(shape.slice(axis + 1)),
  ];
  const at = (line, length, i) =>
    2 * ((Math.floor(line / inner) * length + (i >> 1)) * inner + (line % inner)) + (i % 2);
  const lines = Array.from({ length: outer * inner }, (_, line) =>
    transform(new Float64Array(2 * size).map((__, i) => z[at(line, size, i)])),
  );
  const length = lines[0].length / 2;
  const result = new Float64Array(2 * outer * length * inner);
  lines.forEach((parts, line) => parts.forEach((part, i) => (result[at(line, length, i)] = part)));
  return { z: result, shape: shape.with(axis, length) };
}

/** By NumPy's conventions. */
export function expectedOf(kind, values, type, shape, { axes = [-1], length, norm } = {}) {
  const z =
    partsOf(type) === 2
      ? values
      : new Float64Array(2 * values.length).map((_, i) => (i % 2 ? 0 : values[i / 2]));
  const others = axes.map((axis) => (axis + shape.length) % shape.length);
  const last = others.pop();
  const whole = length ?? (kind === 'irfft' ? 2 * shape[last] - 2 : shape[last]);
  const steps = others.map((axis) => [axis, kind.startsWith('i') ? 'ifft' : 'fft', shape[axis]]);
  steps.splice(kind === 'irfft' ? steps.length : 0, 0, [last, kind, whole]);
  let array = { z, shape };
  for (const [axis, own, size] of steps)
    array = alongAxis(array, axis, (line) => ofLine(own, line, size, norm));
  return {
    values: kind === 'irfft' ? array.z.filter((_, i) => i % 2 === 0) : array.z,
    shape: array.shape,
  };
}

/** The norm of the difference, over that of what was expected. */
export function errorOf(actual, expected) {
  const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0));
  return norm(expected.map((value, i) => value - actual[i])) / norm(expected);
}

export async function checkTransform(
  context,
  { kind, shape, type, options = {}, placements = [] },
) {
  const scale = type === 'short' ? 1000 : 1;
  const values = storedAs(
    type,
    randomNumbers(partsOf(type) * volume(shape), 3).map((x) => scale * x),
  );
  const expected = expectedOf(kind, values, type, shape, options);
  const isSingle = ['half', 'float', 'complex64'].includes(type);
  const resultType = (kind === 'irfft' ? ['double', 'float'] : ['complex128', 'complex64'])[
    +isSingle
  ];

  await context.scope(async () => {
    const { view } = await place(context, type, shape, values, placements[0]);
    const into =
      placements[1] && (await place(context, resultType, expected.shape, undefined, placements[1]));
    const result = algorithms[kind](view, { ...options, ...(into && { into: into.view }) });
    assert.deepEqual([result.type, [...result.shape]], [resultType, expected.shape]);
    const error = errorOf(into ? await into.read() : await download(result), expected.values);
    // The plain transform's own error counts among doubles.
    assert.ok(error < (isSingle ? 6e-7 : 3e-15), `The error is ${error}.`);
  });
}

/** Transforms of at most about `elements`. */
export function anyTransform(elements) {
  const smooth = fc.array(fc.constantFrom(2, 2, 2, 2, 3, 3, 5, 7, 11, 13, 17, 31), {
    minLength: 12,
    maxLength: 12,
  });
  return fc
    .record({
      kind: fc.constantFrom('fft', 'ifft', 'rfft', 'irfft'),
      reach: fc
        .integer({ min: 10, max: 100 })
        .map((share) => Math.max(2, Math.floor(elements ** (share / 100)))),
      factors: fc.option(smooth, { freq: 3 }),
      others: fc.array(fc.integer({ min: 1, max: 40 }), { maxLength: 3 }),
      position: fc.nat(3),
      count: fc.constantFrom(1, 1, 1, 2, 3),
      change: fc.constantFrom(0, 0, 0, 0, -1, 1, 9),
      norm: fc.constantFrom(undefined, undefined, 'ortho', 'forward'),
      type: fc.constantFrom(
        'complex64',
        'complex64',
        'complex64',
        'complex128',
        'float',
        'half',
        'short',
      ),
      placements: fc.tuple(anyPlacement, fc.option(anyPlacement, { freq: 2, nil: undefined })),
    })
    .map(({ kind, reach, factors, others, position, count, change, norm, type, placements }) => {
      const length = Math.max(
        2,
        factors?.reduce((a, b) => (a * b <= reach ? a * b : a), 1) ?? reach,
      );
      const batch = others.map((size) =>
        Math.min(size, Math.ceil((elements / length) ** (1 / others.length))),
      );
      const axis = Math.min(position, batch.length);
      const shape = batch.toSpliced(
        axis,
        0,
        (kind === 'irfft' ? Math.floor(length / 2) + 1 : length) + change,
      );
      const axes = [
        ...[...shape.keys()].filter((other) => other !== axis).slice(0, count - 1),
        axis,
      ];
      const real = { complex64: 'float', complex128: 'double' }[type];
      const options = { axes, length, ...(norm && { norm }) };
      return { kind, shape, type: (kind === 'rfft' && real) || type, options, placements };
    });
}
