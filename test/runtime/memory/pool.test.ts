import { createContext } from 'clhost';
import { adoptBuffer, nativeHandle } from 'clhost/interop';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Pool } from '../../../src/runtime/memory/pool.js';
import { basics, onBothRoutes } from '../../support/contexts.js';
import { needs } from '../../support/prerequisites.js';

vi.mock('../../../ffi/clock.js', () => ({ setTimeout: (...args) => setTimeout(...args) }));

onBothRoutes('recycled memory', basics, ({ loader, context, kernels }) => {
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

  /** Steps of `x = 2 * x + 1`, each into a new buffer. Gives the last, and the most bytes that were live. */
  function iterate(lengths, before = () => undefined) {
    let x = context.allocate(Int32Array, lengths[0]);
    before(x);
    const base = context.liveBytes - x.byteLength;
    let most = 0;
    for (const length of lengths) {
      const next = context.allocate(Int32Array, length);
      x.copyTo(next, { length: 8 });
      kernels.shift({ global: 8 }, 1, next);
      most = Math.max(most, context.liveBytes - base);
      x.dispose();
      x = next;
    }
    return [x, most];
  }

  test.for([
    ['one length', () => 50_000],
    ['a growing length', (step) => 70_000 + 300 * step],
    ['a shrinking length', (step) => 400_000 - 900 * step],
  ])('is handed on at once in a loop of %s', async ([, lengthAt]) => {
    if (lengthAt(0) !== lengthAt(1)) await needs('a driver that compiles kernels');
    const lengths = Array.from({ length: 30 }, (_, step) => lengthAt(step));
    const [x, most] = iterate(lengths, (first) => kernels.spin({ global: 1 }, first));
    expect(most).toBeLessThanOrEqual(4 * 4 * Math.max(...lengths));
    const result = await x.read();
    expect([result[1], result.subarray(8).some(Boolean)]).toEqual([2 ** 30 - 1, false]);
    x.dispose();
  });

  test('is handed on among commands that wait on the host', async () => {
    const event = context.createUserEvent();
    const [x, most] = iterate(Array(30).fill(3000), (first) => first.fill(0, { after: event }));
    event.complete();
    expect(most).toBeLessThanOrEqual(4 * 4 * 3000);
    expect((await x.read())[1]).toBe(2 ** 30 - 1);
  });

  test('never makes a buffer wait for another queue, or share a failure', async () => {
    const [event, queue] = [context.createUserEvent(), context.createQueue()];
    const old = await context.upload(new Int32Array(444));
    const doomed = old.fill(5, { queue, after: event });
    old.dispose();
    const fresh = context.allocate(Int32Array, 444);
    expect(await fresh.read()).toEqual(new Int32Array(444));
    event.fail(new Error('No data'));
    await expect(doomed).rejects.toThrow('No data');
    expect(await fresh.read()).toEqual(new Int32Array(444));
  });

  test('is not handed to a buffer that two queues fill', async () => {
    const old = await context.upload(new Int32Array(555));
    kernels.spin({ global: 1 }, old);
    old.fill(7);
    old.dispose();
    const fresh = context.allocate(Int32Array, 555, { zero: false });
    fresh.fill(1, { length: 55 });
    fresh.fill(1, { offset: 55, queue: context.createQueue() });
    expect(await fresh.read()).toEqual(new Int32Array(555).fill(1));
  });

  test('has its true size for other code', async () => {
    const own = await createContext({ loader });
    (await own.upload(new Int32Array(1000))).dispose();
    const buffer = await own.upload(new Int32Array(900).fill(3));
    const adopted = adoptBuffer(own, nativeHandle(buffer), 'int');
    expect(await adopted.read()).toEqual(new Int32Array(900).fill(3));
    await own.close();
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
          expect(held.has(block)).toBe(size <= 100);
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
