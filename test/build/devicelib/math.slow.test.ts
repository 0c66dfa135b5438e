import { createContext } from 'clhost';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { needs, temporaryFolders } from '../../support/prerequisites.js';
import {
  compared,
  hasWrongZero,
  pairsOf,
  precisions,
  randomValues,
  shown,
  specialValues,
  ulps,
} from './reference.js';

const ready = needs('a C compiler');
const context = await createContext();
const newFolder = temporaryFolders();
afterAll(() => context.close());

/** In units of the last place, as docs/device-libraries.md states them. Half a unit is correct rounding. */
const bounds = {
  0.5: 'ceil(a) floor(a) rint(a) round(a) trunc(a) nearbyint(a) fabs(a) logb(a) copysign(a,b) fdim(a,b) fmod(a,b) remainder(a,b) fma(a,b,c) fmax(a,b) fmin(a,b) ldexp(a,N) scalbn(a,N) scalbln(a,L)',
  2: 'cbrt(a) log1p(a)',
  3: 'exp(a) exp2(a) expm1(a) log(a) log10(a) log2(a) sqrt(a)',
  4: 'acos(a) acosh(a) asin(a) asinh(a) cos(a) cosh(a) sin(a) sinh(a) hypot(a,b)',
  5: 'atan(a) atanh(a) tan(a) tanh(a)',
  6: 'atan2(a,b)',
  16: 'erf(a) erfc(a) tgamma(a) pow(a,b) lgamma(a)',
};

describe.each(precisions)('math in $real', (precision) => {
  const { real, suffix, ending, digits, maxExponent } = precision;
  /** The same call on both sides. N and L are an int and a long that come from b. */
  const call = (text, ending) =>
    text
      .replace('(', `${ending}(`)
      .replace('N', '(b > -3000 && b < 3000 ? (int)b : 2147483647)')
      .replace('L', '(b > -3000 && b < 3000 ? (long)b : -1099511627776L)');
  const functions = Object.entries(bounds).flatMap(([bound, list]) =>
    list.split(' ').map((text) => ({
      name: text.replace(/\(.*/, ''),
      bound: Number(bound),
      device: `result.x = ${call(text, suffix)}`,
      reference: call(text, 'l'),
    })),
  );
  /** Those with a second or a whole result, where C defines it. */
  const finite = ([a]) => Number.isFinite(a);
  const small = ([a]) => Math.abs(a) < 2 ** 62;
  const exact = [
    ['frexp', 'frexp(a, &number)', 'number', finite],
    ['modf', 'modf(a, &whole)', 'whole', () => true],
    ['remquo', 'remquo(a, b, &number)', 'number % 8', (row) => finite(row) && Math.abs(row[1]) > 0],
    ['ilogb', 'ilogb(a)', '0', (row) => finite(row) && row[0] !== 0],
    ['lrint', 'lrint(a)', '0', small],
    ['lround', 'lround(a)', '0', small],
  ].map(([name, text, second, defined]) => ({
    name,
    defined,
    device: `result.x = ${call(text, suffix)}; result.y = ${second}`,
    reference: `(a = ${call(text, 'l')}, __builtin_complex(a, (long double)(${second})))`,
  }));
  const nextafter = {
    device: `result.x = nextafter${suffix}(a, b)`,
    reference: `nextafter${suffix}(a, b)`,
  };

  const supported = !ending || context.devices[0].info.extensions.includes('cl_khr_fp64');
  let run;
  needs({ doubles: supported });
  beforeAll(async () => {
    const cases = [...functions, ...exact, nextafter];
    if (ready && supported) run = await compared(context, newFolder(), 'math', precision, cases);
  });

  const random = (least, most) => {
    const values = randomValues(3000, least, most, 2);
    return Array.from({ length: 1000 }, (_, row) => values.slice(3 * row, 3 * row + 3));
  };
  const specials = [...specialValues(precision), 1.5, -2.5, 3];
  const points = [
    ...pairsOf(pairsOf(specials, specials), [0, 1]),
    ...random(-4, 3),
    ...random(-10, 10),
    ...random(2 - maxExponent - digits, maxExponent - 1),
  ];

  test.each(functions)('$name is within $bound ulp of C, special values too', async (item) => {
    const rows = await run(item, points);
    const errors = rows.map(({ input, result: [value], exact: [part] }) => {
      // Either zero is the larger of 0 and -0, and PoCL's tgamma loses its sign as it underflows.
      if (/^(fmax|fmin|tgamma)$/.test(item.name) && value === 0 && part[0] === 0) return 0;
      // A NaN's sign is not kept on the way here.
      if (item.name === 'copysign' && Number.isNaN(input[1])) return 0;
      // Near its zeros, lgamma has an absolute error.
      const size = item.name === 'lgamma' ? Math.max(16, Math.abs(part[0])) : part[0];
      return hasWrongZero(value, part) ? Infinity : ulps(precision, value, part, size);
    });
    if (process.env.ULPS)
      console.log(item.name + suffix, errors.reduce((a, b) => Math.max(a, b)).toFixed(1));
    expect(shown(rows.filter((_, row) => !(errors[row] <= item.bound)))).toEqual([]);
  });

  test.each([...exact, { name: 'nextafter' }])("$name gives exactly C's result", async (item) => {
    const rows = await run(
      item.device ? item : nextafter,
      points.filter(item.defined ?? (() => true)),
    );
    const differs = ({ result, exact }) =>
      result.some((part, index) => !Object.is(part, exact[index][0]));
    expect(shown(rows.filter(differs))).toEqual([]);
  });

  test('a second result can go to any memory, and whole numbers saturate', async () => {
    const { kernels } = await context.build(`
      #include <clhost/math${ending}.h>
      kernel void run(${real} x, global int *exponent, global long *out) {
        frexp${suffix}(x, exponent);
        out[0] = lrint${suffix}(x * x * x);
        out[1] = lround${suffix}(-x * x * x);
      }`);
    const [exponent, out] = [context.allocate('int', 1), context.allocate('long', 2)];
    kernels.run({ global: 1 }, 2 ** 30, exponent, out);
    expect([...(await exponent.read()), ...(await out.read())]).toEqual([
      31,
      2n ** 63n - 1n,
      -(2n ** 63n),
    ]);
  });
});

const { openclCAllVersions = [] } = context.devices[0].info;
const standards = [
  'CL1.2',
  ...(openclCAllVersions.some(({ version }) => version.startsWith('3')) ? ['CL3.0'] : []),
];

test.each(standards)(
  'div, ldiv and labs are as in C, beside all the other headers, in %s',
  async (standard) => {
    const { kernels } = await context.build(
      `
    #include <clhost/assert.h>
    #include <clhost/complex.h>
    #include <clhost/complex_fp64.h>
    #include <clhost/math_fp64.h>
    #include <clhost/math.h>
    #include <clhost/math.h>
    kernel void run(int a, long b, global long *out) {
      div_t small = div(a, 2);
      ldiv_t large = ldiv(b, 10);
      long div = labs(b);
      long all[] = {small.quot, small.rem, large.quot, large.rem, div, floorf(7.5), crealf((float2)(5, 4))};
      for (int i = 0; i < 7; i++) out[i] = all[i];
    }`,
      { flags: `-Werror -cl-std=${standard}` },
    );
    const out = context.allocate('long', 7);
    kernels.run({ global: 1 }, -7, -12345678901, out);
    expect([...(await out.read())].map(Number)).toEqual([
      -3, -1, -1234567890, -1, 12345678901, 7, 5,
    ]);
  },
);
