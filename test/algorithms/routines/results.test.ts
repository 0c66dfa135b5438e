/** A few cases for every driver, on the device's own kernels. properties.slow.test.ts has the rest. */
import { createContext } from 'clhost';
import { afterAll, test, expect } from 'vitest';
import { checkProduct } from './products.js';
import { checkTransform } from './transforms.js';

const context = await createContext();
afterAll(() => context.close());

test.each([
  {
    shapes: [
      [2, 19, 21],
      [21, 35],
    ],
    types: ['float', 'float'],
    placements: ['packed', 'transposed'],
    finishes: true,
  },
  {
    shapes: [[13, 300], [300]],
    types: ['half', 'uchar'],
    placements: ['shifted', 'packed', 'reversed'],
  },
])('multiplies $shapes of $types', async (given) => {
  await expect(checkProduct(context, given)).resolves.toBeUndefined();
});

test.each([
  { kind: 'rfft', shape: [5, 48], type: 'float' },
  { kind: 'ifft', shape: [67, 3], type: 'complex64', options: { axes: [0] } },
])('gives the $kind of $shape', async (given) => {
  await expect(checkTransform(context, given)).resolves.toBeUndefined();
});
