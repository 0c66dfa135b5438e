import { createContext } from 'clhost';
import { expect, onTestFinished, test } from 'vitest';
import { basics } from '../../support/contexts.js';

async function start(options?) {
  const context = await createContext(options);
  onTestFinished(() => context.close());
  return { context, ...(await context.build(basics)).kernels };
}

test("adds up each kernel's device times, longest first, and nothing else", async () => {
  const { context, shift, saxpy } = await start({ profiling: true });
  const [y, x] = [context.allocate(Int32Array, 1000), context.allocate(Float32Array, 1000)];
  const queue = context.createQueue({ outOfOrder: true });
  const launches = {
    shift: [1, 10, 1000].map((global) => shift({ global }, 1, y)),
    saxpy: [saxpy({ global: 1000, queue }, 2, x, x)],
  };
  shift({ global: 0 }, 1, y);
  shift({ global: 1, queue: context.createQueue({ profiling: false }) }, 1, y);
  y.read();
  await context.finish();

  const expected = Object.entries(launches).map(([kernel, completions]) => {
    const times = completions.map(({ profile }) => Number(profile.ended - profile.started));
    const total = times.reduce((sum, time) => sum + time);
    return {
      kernel,
      device: context.devices[0].id,
      launches: times.length,
      totalMs: total / 1e6,
      meanMs: expect.closeTo(total / times.length / 1e6, 5),
      minMs: Math.min(...times) / 1e6,
      maxMs: Math.max(...times) / 1e6,
    };
  });
  expect(context.profileSummary()).toEqual(expected.sort((a, b) => b.totalMs - a.totalMs));
});

test('starts afresh on request, and can be read after close', async () => {
  const { context, shift } = await start({ profiling: true });
  const y = context.allocate(Int32Array, 1);
  await shift({ global: 1 }, 1, y);
  expect(context.profileSummary({ reset: true })).toMatchObject([{ launches: 1 }]);
  expect(context.profileSummary()).toEqual([]);
  shift({ global: 1 }, 1, y);
  await context.close();
  expect(context.profileSummary()).toMatchObject([{ launches: 1 }]);
});

test('says how to turn profiling on', async () => {
  const { context } = await start();
  expect(() => context.profileSummary()).toThrow(/Pass `profiling: true`/);
});
