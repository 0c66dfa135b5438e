import { createContext } from 'clhost';
import { fft, ifft, irfft, map, matmul, rfft, slice, transpose } from 'clhost/algorithms';
import { afterAll, describe, expect, test } from 'vitest';
import { download, randomNumbers, storedAs, upload } from './arrays.js';
import { plainProduct } from './products.js';
import { errorOf, expectedOf } from './transforms.js';
import { zerosIn } from './zeros.js';

const context = await createContext();
afterAll(() => context.close());

const zeros = zerosIn(context);

describe('matmul', () => {
  const n = 48;
  const whole = randomNumbers(n * n, 1).map((x) => Math.round(4 * x) + 0);
  const square = plainProduct(whole, [n, n], whole, [n, n]).values;

  test('keeps every digit of floats, and an infinity to its own row', async () => {
    const values = storedAs('float', randomNumbers(n * n, 2));
    const a = await upload(context, 'float', values, [n, n]);
    const identity = await upload(
      context,
      'float',
      values.map((_, i) => +(i % (n + 1) === 0)),
      [n, n],
    );
    expect(await download(matmul(a, identity))).toEqual(values);
    void a.fill(Infinity, { offset: n * n - 1 });
    const product = await download(matmul(a, identity));
    expect([product.subarray(0, -n), product.at(-1)]).toEqual([values.subarray(0, -n), Infinity]);
  });

  test('writes into one of its operands', async () => {
    const a = await upload(context, 'float', whole, [n, n]);
    expect(matmul(a, a, { into: a })).toBe(a);
    expect(await download(a)).toEqual(square);
  });

  test('adds to its result, also where that is read in another order', async () => {
    const [a, c] = [
      await upload(context, 'float', whole, [n, n]),
      await upload(context, 'float', whole, [n, n]),
    ];
    matmul(a, a, { finish: 'product + c', operands: { c }, into: c });
    matmul(a, a, { finish: 'c - product', operands: { c: transpose(c) }, into: c });
    const turned = (i) => (i % n) * n + Math.floor(i / n);
    expect(await download(c)).toEqual(
      square.map((total, i) => square[turned(i)] + whole[turned(i)] - total),
    );
  });

  test('gives each of many like calls its own result', async () => {
    for (const factor of [1, 2, 3, 4]) {
      const a = await upload(
        context,
        'float',
        whole.map((x) => factor * x),
        [n, n],
      );
      expect(await download(matmul(a, a))).toEqual(square.map((total) => factor ** 2 * total));
    }
  });

  test('adds halves as floats', async () => {
    const x = await upload(context, 'half', Array(5001).fill(5));
    const total = matmul(x, x);
    expect([total.shape, await total.read()]).toEqual([[], Float32Array.of(125_025)]);
  });

  test('gives the true total of many bytes, or fails', async () => {
    const x = await upload(context, 'uchar', Array(40_000).fill(255));
    expect(await matmul(x, x, { type: BigInt64Array }).read()).toEqual(
      BigInt64Array.of(2_601_000_000n),
    );
    const other = await createContext();
    const y = await upload(other, 'uchar', Array(40_000).fill(255));
    await expect(matmul(y, y).read()).rejects.toThrow(/fits.its.type/);
    await other.close().catch(() => undefined);
  });

  test('gives zeros for no depth, and nothing for no rows', async () => {
    const into = await upload(context, 'float', [1, 2, 3, 4, 5, 6], [2, 3]);
    matmul(zeros('float', 2, 0), zeros('float', 0, 3), { into });
    expect(await into.read()).toEqual(new Float32Array(6));
    expect(matmul(zeros('float', 0, 2), zeros('float', 2, 3)).shape).toEqual([0, 3]);
  });
});

describe('the transforms', () => {
  const [rows, length] = [8, 67];
  const values = storedAs('float', randomNumbers(2 * rows * length, 4));
  const spectrum = expectedOf('fft', values, 'complex64', [rows, length]).values;
  const signal = (owner = context) => upload(owner, 'complex64', values, [rows, length]);

  test('work in place, and on a view that overlaps the result', async () => {
    const z = await signal();
    expect(errorOf(await download(fft(z, { into: z })), spectrum)).toBeLessThan(4e-7);
    ifft(slice(z, [0, -1]), { into: slice(z, [1]) });
    const back = (await download(z)).subarray(2 * length);
    expect(errorOf(back, values.subarray(0, back.length))).toBeLessThan(6e-7);
  });

  test('keep their tables through a scope and a failed call, and free all else', async () => {
    const other = await createContext();
    const z = await signal(other);
    const gate = other.createUserEvent();
    const failed = other.scope(() => fft(z, { after: [gate] }).read());
    gate.fail(new Error('Given up.'));
    await expect(failed).rejects.toThrow(/Given up/);
    await other.finish().catch(() => undefined);
    const before = other.liveBytes;
    expect(errorOf(await other.scope(() => download(fft(z))), spectrum)).toBeLessThan(4e-7);
    await other.finish();
    expect(other.liveBytes).toBe(before);
    await other.close();
  });

  test('give each of many like calls its own result', async () => {
    for (const factor of [1, 2, 3, 4]) {
      const z = await upload(
        context,
        'complex64',
        values.map((x) => x * 2 ** factor),
        [rows, length],
      );
      const result = await download(fft(z));
      expect(
        errorOf(
          result,
          spectrum.map((x) => x * 2 ** factor),
        ),
      ).toBeLessThan(4e-7);
    }
  });

  test('run in a deferred function, which cannot use the kept tables', async () => {
    const [z, into] = [await signal(), zeros('complex64', rows, length)];
    void context.defer(
      Promise.resolve(),
      { reads: [z], writes: [into] },
      () => void fft(z, { into }),
    );
    expect(errorOf(await download(into), spectrum)).toBeLessThan(4e-7);
  });

  test('filter a signal with an expression of complex numbers', async () => {
    const wave = (cycles) => (_, i) => Math.cos((2 * Math.PI * cycles * i) / 16);
    const [slow, fast] = [1, 5].map((cycles) => new Float64Array(32).map(wave(cycles)));
    const x = await upload(
      context,
      'float',
      slow.map((value, i) => value + fast[i]),
    );
    const gain = await upload(context, 'float', [1, 1, 1, 0, 0, 0, 0, 0, 0]);
    const back = irfft(map('s * gain', { s: rfft(x.reshape([-1, 16])), gain }), { length: 16 });
    expect(errorOf(await download(back), slow)).toBeLessThan(3e-7);
  });

  test('take one element, and an empty batch', async () => {
    expect(await fft(await upload(context, 'float', [3])).read()).toEqual(Float32Array.of(3, 0));
    expect(rfft(zeros('float', 0, 8)).shape).toEqual([0, 5]);
  });
});
