import { createContext } from 'clhost';
import { expect, test } from 'vitest';
import { tiledProduct } from '../../examples/matrix-product/tiled.js';
import { runNode } from '../support/child.js';

const run = (...args) => runNode(['--import', 'tsx', 'examples/matrix-product/main.ts', ...args]);

test('the tiled kernel agrees with the definition, also where the size is no multiple of a tile', async () => {
  const context = await createContext();
  const ones = await context.upload(new Float32Array(16).fill(1));
  const multiply = await tiledProduct(context, [4, ones, ones], 0);
  for (const n of [1, 64, 68, 71]) {
    const [a, b] = [7, 11].map((period) => new Float32Array(n * n).map((_, i) => (i % period) - 3));
    const expected = a.map((_, i) =>
      a
        .subarray(i - (i % n), i - (i % n) + n)
        .reduce((sum, value, k) => sum + value * b[k * n + (i % n)], 0),
    );
    const c = context.allocate(Float32Array, n * n);
    multiply(n, await context.upload(a), await context.upload(b), c);
    expect(await c.read()).toEqual(expected);
  }
  await context.close();
});

test('refuses a size that is none', async () => {
  expect(await run('1.5')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/whole number/),
  });
});

test('checks both products and prints their rates', async () => {
  const { code, stdout, stderr } = await run('100', '--budget', '0');
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^Tiled kernel +correct +[\d.]+ ms +[\d.]+ GFLOPS █+$/m);
  expect(stdout).toMatch(/^matmul +correct +[\d.]+ ms +[\d.]+ GFLOPS █+$/m);
});
