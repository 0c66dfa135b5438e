import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Pool } from '../../src/runtime/memory/pool.js';
import { basics, onBothRoutes } from '../support/contexts.js';

vi.mock('../../ffi/clock.js', () => ({ setTimeout: (...args) => setTimeout(...args) }));

onBothRoutes('recycled memory', basics, ({ context, kernels }) => {
  test('is zero again', async () => {
    const first = await context.upload(new Int32Array(333).fill(7));
    first.dispose();
    expect(await context.allocate(Int32Array, 333).read()).toEqual(new Int32Array(333));
  });

  test('is not handed out while a command uses it', async () => {
    const first = await context.upload(new Int32Array(334).fill(7));
    kernels.spin({ global: 1 }, first);
    const read = first.read();
    first.dispose();
    const queue = context.createQueue();
    await context.allocate(Int32Array, 334, { zero: false }).fill(1, { queue });
    expect([...(await read).subarray(0, 2)]).toEqual([8, 7]);
  });

  test('is passed to a kernel that last saw the same handle', async () => {
    for (const value of [1, 2, 3]) {
      const buffer = await context.upload(new Int32Array(335).fill(value));
      kernels.shift({ global: 335 }, 1, buffer);
      expect((await buffer.read())[334]).toBe(2 * value + 1);
      buffer.dispose();
    }
  });
});

test('a pool gives each block out or back once, within its capacity and its time', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const size = fc.constantFrom(1, 2, 30, 101);
  const step = fc.tuple(fc.constantFrom('put', 'put', 'take', 'wait', 'empty'), size);
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
      const pool = new Pool(100);
      const held = new Map();
      const leave = (block) => expect(held.delete(block)).toBe(true);
      for (const [action, size] of steps) {
        if (action === 'put') {
          const block = { size, release: () => leave(block) };
          held.set(block, Date.now());
          pool.put(block);
        } else if (action === 'take') {
          const there = [...held.keys()].some((block) => block.size === size);
          const block = pool.take(size);
          expect(block?.size).toBe(there ? size : undefined);
          if (block) leave(block);
        } else if (action === 'wait') {
          vi.advanceTimersByTime(size * 20);
        } else {
          expect(held.size > 0).toBe(pool.empty());
          expect(held.size).toBe(0);
        }
        expect(pool.bytes).toBe([...held.keys()].reduce((sum, block) => sum + block.size, 0));
        expect(pool.bytes).toBeLessThanOrEqual(100);
        for (const since of held.values()) expect(Date.now() - since).toBeLessThanOrEqual(2000);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});
