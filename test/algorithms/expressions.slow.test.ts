import { createContext } from 'clhost';
import * as cl from 'clhost/algorithms';
import { afterAll, expect, test } from 'vitest';
import { checkExpressions } from './exact.js';
import { assertNear } from './samples.js';

const context = await createContext();
afterAll(() => context.close());

const put = (array, ...values) => context.upload(array.from(values));
const read = async (buffer) => [...(await (await buffer).read())];
const floats = { type: Float32Array };
const seeds = Array.from({ length: Number(process.env.EXPRESSIONS ?? 3) }, (_, k) => k + 1);

test.each(seeds)(
  'random expressions of seed %i agree with exact arithmetic',
  async (seed) => {
    expect(await checkExpressions(context, seed, 16, 1600)).toBeGreaterThan(800);
  },
  120_000,
);

/** Each build takes a second, so a list of expressions is joined into one that gives the kth at index k. */
const joined = (texts) => `${texts.map((text, k) => `i == ${k} ? (${text}) : `).join('')}0`;

async function valuesOf(table, operands, type) {
  const into = context.allocate(type, Object.keys(table).length);
  return read(cl.map(joined(Object.keys(table)), operands, { into }));
}

test('what people type gives what they mean', async () => {
  const operands = {
    x: await put(Float32Array, -2.5),
    n: await put(Int32Array, 7),
    b: await put(Uint8Array, 51),
    k: 2,
  };
  const table = {
    'max(x, 0) + Math.min(n, 3, k)': 2,
    'clamp(x, 0, 1) + clamp(n, -1, 1)': 1,
    'abs(x) + abs(-n) + sign(x)': 8.5,
    'sqrt(n + 2) + Math.hypot(3, 4)': 8,
    'x ** 2 + k ** -1 + 2 ** n - 2 ** 3 ** 0': 132.75,
    '-k ** 2': -4,
    'n === 7 && x !== 0': 1,
    'b / 255': 0.2,
    '1 / 2 * x + n / k': 2.25,
    'max(b / 255, 0) + abs(-b / 255)': 0.4,
    'b / 255 > 0.1': 1,
    '(int)(n / 2) + n / 2 % 2 + (n / 2 >> 1)': 5,
    'Math.round(x) + round(x) + Math.floor(n / k)': -2,
    'x % 2 + fmod(n, 4)': 2.5,
    'Math.PI + M_E_F': Math.PI + Math.E,
    "0x1.8p1f + 1e1 + 010 + 0b11 + 1_000 + 'A'": 1089,
    'min(n / 0, 9) + max(x / 0, -4)': 5,
    'isnan(max(NAN, x)) + isinf(n / 0)': 2,
    '(half)0.1': 0.0999755859375,
    'as_float(as_uint(x) ^ 0x80000000) + convert_uchar_sat(n * 100)': 257.5,
  };
  const values = await valuesOf(table, operands, 'float');
  for (const [k, [text, value]] of Object.entries(table).entries()) {
    expect(values[k], text).toBeCloseTo(value, 4);
  }
});

test('a function such as sqrt makes doubles of integers, unless its value is rounded again', async () => {
  const n = await put(Int32Array, 4, 2);
  const roots = cl.map('a * Math.sqrt(n)', { a: 0.5, n });
  const hasDoubles = context.devices[0].info.doubleFpConfig?.length > 0;
  expect(roots.type).toBe(hasDoubles ? 'double' : 'float');
  assertNear(await read(roots), [1, Math.SQRT1_2], hasDoubles ? 1e-15 : 1e-6);
  expect(await cl.sum('sqrt(n)', { n })).toBeCloseTo(2 + Math.SQRT2, 6);
  expect(await cl.map('floor(sqrt(n))', { n }).read()).toEqual(Int32Array.of(2, 1));
  expect(cl.map('(float)exp(n)', { n }).type).toBe('float');
  // The type must not depend on whether a number happens to be whole.
  for (const text of ['a * floor(sqrt(n))', 'abs(a) * n']) {
    expect(() => cl.map(text, { a: 0.5, n })).toThrow("State the result's type");
  }
});

test('a rounded quotient of 64-bit integers is exact', async () => {
  // An even number past 2 ** 53 is added to a small quotient, which JavaScript can round.
  const away = (x) => Math.sign(x) * Math.round(Math.abs(x));
  const rint = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));
  const { floor, ceil, trunc, round } = Math;
  const ways = { floor, ceil, trunc, rint, round: away, 'Math.round': round };
  const cases = [0, 1, 2, 3, 4, 6].flatMap((rest) => [
    [rest, 4],
    [-rest, 4],
    [rest, -4],
    [-rest, -4],
  ]);
  const far = (value) => (value < 0 ? -1n : 1n) * 2n ** 60n;
  const a = await put(BigInt64Array, ...cases.map(([rest]) => far(rest) + BigInt(rest)));
  const b = await put(Int32Array, ...cases.map(([, divisor]) => divisor));
  const way = cl.range(context, 'int', 6).reshape([6, 1]);
  const text = Object.keys(ways).map((name, k) => `way == ${k} ? ${name}(a / b) : `);
  expect(await read(cl.map(`${text.join('')}0`, { a, b, way }))).toEqual(
    Object.values(ways).flatMap((rounded) =>
      cases.map(([rest, divisor]) => far(rest) / BigInt(divisor) + BigInt(rounded(rest / divisor))),
    ),
  );
});

test('rounding takes the true value of whatever is made of quotients', async () => {
  const [a, far] = [2n ** 62n + 5n, (2n ** 62n + 5n) / 4n];
  const operands = { a: await put(BigInt64Array, a), b: 4, n: await put(Uint8Array, 49) };
  const table = {
    'floor(a / b + 1)': far + 1n,
    'ceil(-(a / b) * 2)': -2n * far,
    'round(a / b / (1 / 2))': 2n * far + 1n,
    'ceil(max(a / b, (a - 1) / b))': far + 1n,
    'floor(n > 0 ? -abs(a / -b) : 0)': -far - 1n,
    'floor(sign(1 / a))': 1n,
    'floor(1 / n * n)': 1n,
    'a + floor(n / 2)': a + 24n,
    'a + floor(sqrt(n))': a + 7n,
  };
  expect(await valuesOf(table, operands, 'long')).toEqual(Object.values(table));
});

test('an integer power is exact for any exponent', async () => {
  // Enough of them that a driver which cuts long loops short would do so.
  const pairs = [
    [3n, 75n],
    [-2n, 101n],
    [-1n, 2n ** 62n + 1n],
    [1n, 2n ** 40n],
    [0n, 200n],
    [7n, 0n],
  ];
  const rows = Array.from({ length: 20_000 }, (_, k) => pairs[k % pairs.length]);
  const [x, n] = await Promise.all(
    [0, 1].map((side) => put(BigInt64Array, ...rows.map((row) => row[side]))),
  );
  const power = ([base, exponent]) => base ** (exponent > 999n ? 2n + (exponent % 2n) : exponent);
  expect(await read(cl.map('x ** n % 1000003 + x ** n', { x, n }))).toEqual(
    rows.map((row) => BigInt.asIntN(64, (power(row) % 1000003n) + power(row))),
  );
});

test('a reduction with a floating-point result has true quotients', async () => {
  const x = await put(Uint8Array, 51, 153);
  const into = context.allocate(Float32Array, 1);
  assertNear(await read(cl.sum('x / 255', { x }, { into })), [0.8], 1e-6);
  expect(await cl.sum('x / 100', { x })).toBe(1n);
  expect(await cl.mean('x / 255', { x })).toBeCloseTo(0.4, 6);
  expect(await cl.variance('x / 255', { x })).toBeCloseTo(0.04, 6);
  expect(await cl.mean('(int)(x / 100)', { x })).toBe(0.5);
});

test('products past 64 bits are divided exactly, however many there are', async () => {
  const length = 20_000;
  // Numbers of every size, many of them next to a power of two, where a guessed digit is most often wrong.
  const columns = await Promise.all(
    [1, 2, 3, 4].map(async (seed) => {
      const bits = await cl.random(context, 'long', length, { seed }).read();
      return bits.map((x, k) => {
        const size = BigInt.asUintN(16, x) % 62n;
        const value = k % (seed + 1) ? x >> (size + 2n) : (1n << size) + (x >> 62n);
        return value || 1n;
      });
    }),
  );
  const [a, b, c, d] = await Promise.all(columns.map((column) => context.upload(column)));
  const expected = (operate) =>
    columns[0].map((x, k) => operate(x * columns[1][k], columns[2][k] * columns[3][k]));
  expect(await cl.map('a * b / (c * d)', { a, b, c, d }).read()).toEqual(expected((x, y) => x / y));
  expect(await cl.map('a * b % (c * d)', { a, b, c, d }).read()).toEqual(expected((x, y) => x % y));
});

test('exp of floats is within 3 ulp, and has the right ends', async () => {
  const ends = [NaN, Infinity, -Infinity, 88.8, -200, 0];
  const x = Float32Array.from([
    ...ends,
    ...Array.from({ length: 20_000 }, (_, k) => k * 0.00878 - 87),
  ]);
  const got = await read(cl.map('exp(x)', { x: await context.upload(x) }));
  expect(got.slice(0, 6)).toEqual([NaN, Infinity, 0, Infinity, 0, 1]);
  const errors = got.slice(6).map((value, k) => Math.abs(value / Math.exp(x[k + 6]) - 1));
  expect(Math.max(...errors)).toBeLessThan(3 * 2 ** -23);
});

test('casts, suffixes and bit operators keep the widths that hashes need', async () => {
  const h = 0xdeadbeef;
  const mixed = Math.imul(h ^ (h >>> 16), 0x45d9f3b) >>> 0;
  const table = {
    '(h ^ h >> 16) * 0x45d9f3bU % 1000': mixed % 1000,
    '(h >> 16 ^ h) * 0x45d9f3b >> 16': mixed >>> 16,
    '(h * 1664525u + 1013904223) / 3': Math.floor(((Math.imul(h, 1664525) + 1013904223) >>> 0) / 3),
    '(uint)(h * h) % 1000': (Math.imul(h, h) >>> 0) % 1000,
    'h * h % 1000': Number((BigInt(h) * BigInt(h)) % 1000n),
    'h * k >> 8': Math.imul(h, 2654435761) >>> 8,
    '~h / 2': Math.floor((~h >>> 0) / 2),
    '-1 >>> 28': 15,
    'Math.imul(h, 3) < 0': 1,
    'rotate(h, 8) + popcount(h) + clz((uchar)1)': 0xadbeefde + 24 + 7,
  };
  const operands = { h: await put(Uint32Array, h), k: 2654435761 };
  expect(await valuesOf(table, operands, 'uint')).toEqual(Object.values(table));
});

test('temporaries are computed once, and may be assigned again', async () => {
  const [x, y] = [await put(Uint8Array, 1, 200), await put(Uint8Array, 200, 1)];
  const text = `const d = x - y; h = d * d; ${'h += h; h /= 2; '.repeat(40)} h + d;`;
  expect(await read(cl.map(text, { x, y }, { type: 'int' }))).toEqual([199 * 198, 199 * 200]);
});

test('an integer is never rounded, whatever stands beside it', async () => {
  const [price, id] = [
    await put(Float32Array, 1, 2e7),
    await put(Int32Array, 20_000_000, 20_000_001),
  ];
  const k = 20_000_001;
  const text = '(id == k) + 2 * (price == k) + 4 * (id > 20000000.5) + 8 * (id > price)';
  expect(await read(cl.map(text, { price, id, k }))).toEqual([8, 13]);
  expect(await cl.max('price > 0 ? id : 0', { price, id })).toBe(k);
});

test('a term has the same value in every reduction', async () => {
  const [x, y] = [
    await put(Uint8Array, 200, 100, 255, 1),
    await put(Uint32Array, 201, 100, 255, 1),
  ];
  expect(await cl.argmin('(x - t) * (x - t)', { x, t: 90 })).toBe(1);
  expect(await cl.min('x - 150', { x })).toBe(-149);
  expect(await cl.sum('x - y', { x, y })).toBe(-1n);
});

test('map stores a value as a typed array would', async () => {
  const values = [300.7, -5.5, 2.5, 3.5, NaN, -Infinity, 3e9, 2 ** 70 + 2 ** 50];
  const x = await put(Float32Array, ...values);
  for (const type of [Uint8ClampedArray, Int32Array]) {
    expect(await read(cl.map('x', { x }, { type }))).toEqual([...type.from(values, Math.fround)]);
  }
});

test.each([
  ['no_integer_is_divided_by_zero', (x) => cl.map('x / k', { x, k: 0 })],
  ['every_index_is_in_range', (x) => cl.map('x[i + 1]', { x })],
  ['every_value_fits_its_type', (x) => cl.sum(x, { into: context.allocate(Int32Array, 1) })],
  ['every_value_fits_its_type', (x) => cl.reduce(x, { operator: 'a * b', identity: 1, axis: 0 })],
  ['every_value_fits_its_type', (x) => cl.map('x ** 5 > 0', { x })],
])('a command fails unless %s', async (condition, call) => {
  await expect(call(await put(Int32Array, 2e9, 2e9)).read()).rejects.toThrow(
    `assert(${condition})`,
  );
});

test('a look-up counts only where it is taken, and its indices have no say in the type', async () => {
  const table = (await put(Int32Array, -1, -2, -3, -4, -5, -6)).reshape([2, 3]);
  const label = await put(Uint32Array, 2, 9, 0);
  const text = 'label < 2 ? table[label][1] : label < 3 ? table[1, label] : table[1][2]';
  expect(await read(cl.map(text, { table, label }, floats))).toEqual([-6, -6, -2]);
  expect(await read(cl.map('table[label % 6]', { table, label }))).toEqual([-3, -4, -1]);
});

test('expressions and sums compute with complex numbers', async () => {
  const z = (await put(Float32Array, 3, 4, 1e30, -1e30)).as('complex64');
  const made = cl.map('conj(z) / z * 2 + complex(0, real(z) < 5) * exp(complex(0, M_PI))', { z });
  expect(made.type).toBe('complex64');
  assertNear(await read(made), [-0.56, -2.92, 0, 2], 1e-6);
  const sizes = cl.map('abs(z) - imag(z)', { z: z.subBuffer(0, 1) });
  expect([sizes.type, await read(sizes)]).toEqual(['float', [1]]);
  assertNear(await cl.sum(made), [-0.56, -0.92], 1e-6);
});
