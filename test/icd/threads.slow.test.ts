import { describe, expect, test } from 'vitest';
import { useTestIcd } from '../support/test-icd/index.js';

const { run } = useTestIcd();

describe('with a driver that has no device while it starts', () => {
  test('concurrent discoveries by all routes find the device, as the same object', async () => {
    const result = await run(
      async ({ getDevices }) => {
        const loaders = ['direct', undefined, 'system', 'direct'];
        const lists = await Promise.all(loaders.map((loader) => getDevices({ loader })));
        return { counts: lists.map(({ length }) => length), objects: new Set(lists.flat()).size };
      },
      { startTime: 300 },
    );
    expect(result).toEqual({ counts: [1, 1, 1, 1], objects: 2 });
  });

  test('workers that discover at the same time all find the device', async () => {
    const counts = await run(
      async ({ inWorker }) => {
        const count = async ({ getDevices }, loader) => (await getDevices({ loader })).length;
        const workers = ['direct', 'direct', 'system'].map((loader) => inWorker(count, loader));
        const counts = await Promise.all(workers.map(({ result }) => result));
        await Promise.all(workers.map(({ terminate }) => terminate()));
        return counts;
      },
      { startTime: 1000 },
    );
    expect(counts).toEqual([1, 1, 1]);
  });

  test('a worker that is terminated while it discovers does not stop the others', async () => {
    const count = await run(
      async ({ getDevices, inWorker }) => {
        const worker = inWorker(async ({ getDevices, sleep }) => {
          getDevices({ loader: 'direct' });
          await sleep(500);
        });
        await worker.result;
        const [devices] = await Promise.all([getDevices({ loader: 'direct' }), worker.terminate()]);
        return devices.length;
      },
      { startTime: 1000 },
    );
    expect(count).toBe(1);
  });
});
