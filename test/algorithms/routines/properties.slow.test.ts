/** Each case costs a build. `CASES=10` has ten times as many random ones, and `SEED` chooses others. */
import { createContext } from 'clhost';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasDoubles, randomNumbers, samplesOf, useStrategy } from './arrays.js';
import * as cases from './cases.js';
import { anyProduct, checkProduct } from './products.js';
import {
  anyTransform,
  byDefinition,
  checkTransform,
  errorOf,
  plainTransform,
} from './transforms.js';

const context = await createContext();
afterAll(() => context.close());
const [device] = context.devices;
const isGpu = device.type === 'gpu' && device.platform.name !== 'Oclgrind';

const titled = (list) =>
  list
    .map((given) => [JSON.stringify(given), given])
    .filter(([title]) => hasDoubles(context) || !/"(double|complex128|short)"/.test(title));

test('the plain transform gives what the definition gives', () => {
  for (const length of [1, 64, 97, 360]) {
    const z = randomNumbers(2 * length, length);
    expect(errorOf(plainTransform(z), byDefinition(z))).toBeLessThan(2e-15);
  }
});

// A CPU also runs the kernels of GPUs.
describe.each(isGpu ? ['groups'] : ['alone', 'groups'])(
  'with work-items in the strategy %s',
  (strategy) => {
    beforeAll(() => useStrategy(device, strategy));
    const seed = strategy.length;

    test.each(
      titled([
        ...cases.products,
        ...(isGpu ? cases.largeProducts : []),
        ...samplesOf(anyProduct(isGpu ? 3e7 : 1e6), 4, seed),
      ]),
    )('matmul of %s', async (_, given) => {
      await expect(checkProduct(context, given)).resolves.toBeUndefined();
    });

    test.each(
      titled([
        ...(strategy === 'alone' || isGpu ? cases.transforms : []),
        ...cases.longTransforms,
        ...(isGpu ? cases.largeTransforms : []),
        ...samplesOf(anyTransform(isGpu ? 2e5 : 2e4), 2, seed),
      ]),
    )('the transform %s', async (_, given) => {
      await expect(checkTransform(context, given)).resolves.toBeUndefined();
    });
  },
);
