import { createContext } from 'clhost';
import * as cl from 'clhost/algorithms';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { alongAxes, checkAxes } from './axes.js';
import { pairs } from './choose.js';
import { useSmallShapes } from './properties.js';

const context = await createContext();
const [device] = context.devices;
afterAll(() => context.close());

const isSupported = ([, type]) => type !== 'double' || device.info.doubleFpConfig?.length > 0;
/** A GPU's builds are quick enough for more. */
const runs = device.type === 'gpu' ? 3 : 0;

test.each(pairs(1, 0, alongAxes).filter(isSupported))(
  '%s on %s along each axis',
  async (name, type) => {
    const shapes = [
      [3, 5],
      [0, 4],
      [130, 70],
      [2, 40_009],
      ...(runs
        ? [
            [33, 4100],
            [5, 6, 7],
          ]
        : []),
    ];
    expect(await checkAxes(context, name, type, { shapes, runs, isView: false })).toBeGreaterThan(
      7,
    );
  },
  120_000,
);

// Views cost many builds, so a CPU tries every other property. Oclgrind tries the rest.
const onViews = pairs(1, 5, alongAxes).filter((_, turn) => runs > 0 || turn % 2 === 0);

test.each(onViews.filter(isSupported))(
  '%s on a view of %s',
  async (name, type) => {
    expect(
      await checkAxes(context, name, type, { shapes: [[37, 9]], runs, isView: true }),
    ).toBeGreaterThan(1);
  },
  120_000,
);

describe("in the other kind of device's shapes", () => {
  const usual = cl.getShapes(device);
  beforeAll(() => useSmallShapes(device, usual.sort.group === 1 ? 32 : 1));
  afterAll(() => cl.setShapes(device, usual));

  test.each([
    ['map with broadcasting', 'int'],
    ['sum', 'float'],
    ['topK', 'float'],
    ['transposed copies', 'short'],
  ])(
    '%s on %s along each axis',
    async (name, type) => {
      expect(
        await checkAxes(context, name, type, {
          shapes: [
            [3, 5],
            [70, 257],
          ],
          runs,
          isView: false,
        }),
      ).toBeGreaterThan(3);
    },
    120_000,
  );
});

test('sort tells keys from values by their bytes, whichever sub-buffers they are views of', async () => {
  const pairs = await context.upload(Int32Array.of(2, 20, 1, 10, 3, 30));
  const [keys, values] = [pairs, pairs.subBuffer(1)].map((part) => cl.slice(part, [0, null, 2]));
  cl.sort(keys, { values });
  expect([...(await pairs.read())]).toEqual([1, 10, 2, 20, 3, 30]);
  expect(() => cl.sort(cl.slice(pairs, [1, null, 2]), { values })).toThrow('overlaps the keys');
});
