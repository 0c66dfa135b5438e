/** Runs expressions of `a`, `b`, `c` and `d` on a device, and in long double with the C library. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { cc } from '../../support/prerequisites.js';

export const precisions = [
  { real: 'float', suffix: 'f', ending: '', array: Float32Array, digits: 24, maxExponent: 127 },
  {
    real: 'double',
    suffix: '',
    ending: '_fp64',
    array: Float64Array,
    digits: 53,
    maxExponent: 1023,
  },
];

const tiniest = ({ digits, maxExponent }) => 2 ** (2 - maxExponent - digits);
const largest = ({ digits, maxExponent }) => (2 - 2 ** (1 - digits)) * 2 ** maxExponent;

export function specialValues(precision) {
  const step = 2 ** (1 - precision.digits);
  const sizes = [0, tiniest(precision), 0.5, 1 - step / 2, 1, 1 + step, 2, largest(precision)];
  return [NaN, ...[...sizes, Infinity].flatMap((size) => [size, -size])];
}

/** Of both signs, with the exponent evenly spread from `least` to `most`. */
export function randomValues(count, least, most, seed) {
  const parts = fc.tuple(
    fc.constantFrom(1, -1),
    fc.integer({ min: least, max: most }),
    fc.nat(),
    fc.nat(),
  );
  return fc
    .sample(parts, { numRuns: count, seed, unbiased: true })
    .map(
      ([sign, exponent, high, low]) => sign * (1 + high / 2 ** 31 + low / 2 ** 62) * 2 ** exponent,
    );
}

export const pairsOf = (first, second) => first.flatMap((a) => second.map((b) => [a, b].flat()));

/** Each expression gives a real or a complex number. Each of its parts comes back as `[nearest, rest]`. */
export function referenceFor(folder, expressions) {
  const program = join(folder, 'reference');
  const cases = expressions.map((text, index) => `case ${index}: result = ${text}; break;`);
  const source = `
    #include <complex.h>
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int count, char **arguments) {
      for (double in[4]; fread(in, sizeof in, 1, stdin);) {
        long double a = in[0], b = in[1], c = in[2], d = in[3], whole;
        long double complex z = __builtin_complex(a, b), w = __builtin_complex(c, d), result = 0;
        int number = 0;
        switch (atoi(arguments[1])) { ${cases.join('\n')} }
        double x = creall(result), y = cimagl(result);
        double out[] = {x, creall(result) - x, y, cimagl(result) - y};
        fwrite(out, sizeof out, 1, stdout);
      }
    }`;
  cc(['-x', 'c', '-', '-o', program, '-lm'], source);
  return (index, inputs) => {
    const options = { input: Float64Array.from(inputs), maxBuffer: Infinity };
    const out = new Float64Array(new Uint8Array(execFileSync(program, [index], options)).buffer);
    const part = (at) => [out[at], out[at + 1] || 0];
    return Array.from({ length: out.length / 4 }, (_, row) => [part(4 * row), part(4 * row + 2)]);
  };
}

/** `cases` have the expression for the device. Gives a way to run one, and to pair it with the reference. */
export async function compared(context, folder, header, precision, cases) {
  const { real, ending, array } = precision;
  const reference = referenceFor(
    folder,
    cases.map((item) => item.reference),
  );
  const { kernels } = await context.build(`
    #include <clhost/${header}${ending}.h>
    typedef ${real} T;
    typedef ${real}2 Z;
    kernel void run(int which, global const ${real}4 *in, global ${real}2 *out) {
      ${real}4 all = in[get_global_id(0)];
      T a = all.x, b = all.y, c = all.z, d = all.w, whole = 0;
      Z z = all.xy, w = all.zw, result = 0;
      int number = 0;
      switch (which) {
        ${cases.map(({ device }, index) => `case ${index}: ${device}; break;`).join('\n')}
      }
      out[get_global_id(0)] = result;
    }`);
  return async (item, rows) => {
    const index = cases.indexOf(item);
    const inputs = array.from(rows.flatMap((row) => [...row, 0, 0, 0].slice(0, 4)));
    const out = context.allocate(array, 2 * rows.length);
    kernels.run({ global: rows.length, local: 1 }, index, await context.upload(inputs), out);
    const results = await out.read();
    return reference(index, inputs).map((exact, row) => ({
      input: [...inputs.subarray(4 * row, 4 * row + rows[row].length)],
      result: [...results.subarray(2 * row, 2 * row + 2)],
      exact,
    }));
  };
}

/** The error in units of the last place of `size`. Infinity counts as the number after the largest. */
export function ulps(precision, value, [nearest, rest], size = nearest) {
  if (Number.isNaN(value) || Number.isNaN(nearest)) return Object.is(value, nearest) ? 0 : Infinity;
  if (value === precision.array.of(nearest)[0] && !Number.isFinite(value)) return 0;
  const exponent = Math.min(Math.floor(Math.log2(Math.abs(size))), precision.maxExponent);
  const unit = Math.max(2 ** (exponent + 1 - precision.digits), tiniest(precision));
  if (Number.isFinite(value)) return Math.abs(value - nearest - rest) / unit;
  return 1 + Math.abs(Math.sign(value) * largest(precision) - nearest) / unit;
}

export const hasWrongZero = (value, [nearest]) => nearest === 0 && Object.is(value, -nearest);

/** One line a row, for a message. */
export function shown(rows) {
  const list = (values) => values.map((value) => (Object.is(value, -0) ? '-0' : value)).join(', ');
  return rows
    .slice(0, 8)
    .map(
      ({ input, result, exact }) =>
        `(${list(input)}) gave (${list(result)}), not (${list(exact.map(([nearest]) => nearest))})`,
    );
}
