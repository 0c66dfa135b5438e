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

/** In units of the last place, as docs/device-libraries.md states it. */
const bound = 16;

const ready = needs('a C compiler');
const context = await createContext();
const newFolder = temporaryFolders();
afterAll(() => context.close());

const toReal = ['creal', 'cimag', 'cabs', 'carg'];
const toComplex =
  'conj cproj cexp clog csqrt csin ccos ctan csinh ccosh ctanh casin cacos catan casinh cacosh catanh'.split(
    ' ',
  );
const isInfinite = (parts) => parts.some((part) => Math.abs(part) === Infinity);

describe.each(precisions)('complex $real', (precision) => {
  const { suffix, maxExponent, digits, ending } = precision;
  const unary = [...toReal, ...toComplex].map((name) => ({
    name,
    device: `result${toReal.includes(name) ? '.x' : ''} = ${name}${suffix}(z)`,
    reference: `${name}l(z)`,
  }));
  const [cmul, cdiv, cpow, cpolar] = [
    ['cmul', 'z, w', 'z * w'],
    ['cdiv', 'z, w', 'z / w'],
    ['cpow', 'z, w', 'cpowl(z, w)'],
    ['cpolar', 'a, b', 'a * cexpl(__builtin_complex(0.0L, b))'],
  ].map(([name, list, reference]) => ({
    name,
    reference,
    device: `result = ${name}${suffix}(${list})`,
  }));

  const supported = !ending || context.devices[0].info.extensions.includes('cl_khr_fp64');
  let run;
  needs({ doubles: supported });
  beforeAll(async () => {
    const cases = [...unary, cmul, cdiv, cpow, cpolar];
    if (ready && supported) run = await compared(context, newFolder(), 'complex', precision, cases);
  });

  const random = (least, most, width, seed = 1) => {
    const values = randomValues(2000 * width, least, most, seed);
    return Array.from({ length: 2000 }, (_, row) => values.slice(row * width, (row + 1) * width));
  };
  const wholeRange = [2 - maxExponent - digits, maxExponent - 1];
  const specials = pairsOf(specialValues(precision), specialValues(precision));
  const points = [
    ...specials,
    ...random(-4, 3, 2),
    ...random(-digits - 4, digits + 4, 2),
    ...random(...wholeRange, 2),
    // Where digits cancel: on the unit circle, and beside the branch points.
    ...random(-30, 2, 1).map(([angle]) => [Math.cos(angle), Math.sin(angle)]),
    ...random(-digits, -1, 2).flatMap(([x, y]) => [
      [1 + x, y],
      [y, x - 1],
    ]),
    // Where exp overflows, but the result need not.
    ...random(-1, 0, 2).flatMap(([x, y]) => {
      const [large, small] = [
        x * maxExponent * Math.LN2,
        y * 2 ** (-Math.abs(y) * maxExponent * 0.55),
      ];
      return [
        [large, small],
        [small, large],
        [large, y],
      ];
    }),
  ];

  const expectWithin = (name, rows, errorOf) => {
    const errors = rows.map(errorOf);
    if (process.env.ULPS)
      console.log(name + suffix, errors.reduce((a, b) => Math.max(a, b)).toFixed(1));
    expect(shown(rows.filter((_, row) => !(errors[row] <= bound)))).toEqual([]);
  };
  const errorOfEach = ({ result, exact }, size) =>
    Math.max(...result.map((part, index) => ulps(precision, part, exact[index], size)));
  const errorOfWhole = (row) =>
    errorOfEach(row, Math.max(...row.exact.map(([part]) => Math.abs(part))));

  test.each(unary)(
    "each part of $name is C's, special values and signs of zero too",
    async (item) => {
      const rows = await run(item, points);
      // Annex G leaves the sign of a zero or an infinity open where it would come from a NaN.
      const isOpen = ({ input: [x, y], exact }) =>
        [x, y, ...exact.map(([part]) => part)].some(Number.isNaN) ||
        (isInfinite([x]) && isInfinite([y]) && /^c(exp|tanh?)$/.test(item.name));
      const unsigned = (row) => ({
        ...row,
        result: row.result.map(Math.abs),
        exact: row.exact.map(([part]) => [Math.abs(part), 0]),
      });
      const checked = rows.map((row) => (isOpen(row) ? unsigned(row) : row));
      expectWithin(item.name, checked, (row) =>
        row.result.some((part, index) => hasWrongZero(part, row.exact[index]))
          ? Infinity
          : errorOfEach(row),
      );
    },
  );

  test.each([cmul, cdiv])('$name does not overflow or underflow on the way', async (item) => {
    const rows = await run(item, [...random(-4, 3, 4), ...random(...wholeRange, 4)]);
    const fits = ({ exact }) => !isInfinite([...precision.array.from(exact, ([part]) => part)]);
    expectWithin(item.name, rows.filter(fits), errorOfWhole);
    expect(rows.filter((row) => !fits(row) && !isInfinite(row.result))).toEqual([]);
  });

  test.each([cmul, cdiv])(
    '$name keeps infinities, zeros and NaNs apart as C does',
    async (item) => {
      const values = [0, -0, 1, -2, Infinity, -Infinity, NaN];
      const numbers = pairsOf(values, values);
      const kind = (parts) =>
        isInfinite(parts)
          ? 'infinite'
          : parts.some(Number.isNaN)
            ? 'NaN'
            : Math.hypot(...parts) && 'finite';
      const rows = await run(item, pairsOf(numbers, numbers));
      expect(
        shown(
          rows.filter(({ result, exact }) => kind(result) !== kind(exact.map(([part]) => part))),
        ),
      ).toEqual([]);
    },
  );

  test('the error of cpow grows no faster than w log z', async () => {
    const rows = await run(cpow, [
      ...random(-4, 1, 4),
      ...random(-20, 20, 2).map((z) => [...z, 1.5, -0.25]),
    ]);
    const growth = ([x, y, ...w]) =>
      1 + Math.hypot(...w) * Math.hypot(Math.log(Math.hypot(x, y)), Math.atan2(y, x));
    expectWithin('cpow', rows, (row) => errorOfWhole(row) / growth(row.input));
  });

  test('anything to the power 0 is 1, and 0 to a positive power is 0', async () => {
    const rows = await run(cpow, [...pairsOf(specials, [[0, 0]]), [0, 0, 2, 1]]);
    expect(rows.map(({ result }) => result)).toEqual([...specials.map(() => [1, 0]), [0, 0]]);
  });

  test('cpolar turns a radius by an angle', async () => {
    const finite = specials.filter((pair) => pair.every(Number.isFinite));
    const rows = await run(cpolar, [...finite, ...random(-20, 20, 2), [Infinity, 1], [1, NaN]]);
    expectWithin('cpolar', rows, (row) => errorOfEach(row));
    expect((await run(cpolar, [[Infinity, 0]]))[0].result).toEqual([Infinity, 0]);
  });
});
