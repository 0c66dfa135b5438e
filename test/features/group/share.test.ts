/** The workers here take time on a pretend clock, so that no test depends on the machine's load. */
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { share } from '../../../src/features/group/share.js';

vi.mock('../../../ffi/clock.js', () => ({ now: () => performance.now() }));
beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A worker does `speed` a millisecond, after `warmUp` once, and fails in its piece `failsAt`. */
async function simulate(workers, plan) {
  const counts = new Map();
  const start = performance.now();
  const run = async (piece, worker) => {
    const { speed, warmUp = 0, failsAt } = worker;
    const count = counts.get(worker) ?? 0;
    counts.set(worker, count + 1);
    await new Promise((done) => setTimeout(done, piece.length / speed + (count ? 0 : warmUp)));
    if (count === failsAt) throw new Error('failed');
    return { ...piece, worker };
  };
  const whole = { multipleOf: 1, maxLength: Infinity, run, onError() {}, ...plan };
  const sharing = share(workers, whole, whole);
  const [pieces] = await Promise.all([sharing, vi.runAllTimersAsync()]);
  return { pieces, time: performance.now() - start };
}

test('covers the range once and in order, whoever fails, in pieces of the size asked for', async () => {
  const speed = fc.integer({ min: 1, max: 1000 });
  const property = fc.asyncProperty(
    fc.array(fc.record({ speed, failsAt: fc.nat(12) }), { maxLength: 4 }),
    fc.record({ speed }),
    fc.record({ length: fc.nat(3000), multipleOf: fc.integer({ min: 1, max: 64 }) }),
    fc.integer({ min: 64, max: 5000 }),
    async (failing, sound, plan, maxLength) => {
      const { pieces } = await simulate([...failing, sound], { ...plan, maxLength });
      let end = 0;
      for (const { offset, length } of pieces) {
        expect([offset, offset % plan.multipleOf]).toEqual([end, 0]);
        expect(length > 0 && length <= maxLength).toBe(true);
        end += length;
      }
      expect(end).toBe(plan.length);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([[[1, 1]], [[1, 10]], [[1, 3, 9, 27]], [[100, 1]]])(
  'workers of the speeds %j end within 5%% of the best time, in few pieces',
  async (speeds) => {
    const workers = speeds.map((speed) => ({ speed }));
    const { pieces, time } = await simulate(workers, { length: 1e6 });
    expect(time / (1e6 / speeds.reduce((a, b) => a + b))).toBeLessThan(1.05);
    expect(pieces.length).toBeLessThan(25 * speeds.length);
  },
);

test('gives a lone worker all that it may have at once, unless it can be stopped', async () => {
  const lengths = async (plan) =>
    (await simulate([{ speed: 1 }], { length: 1000, ...plan })).pieces.map(({ length }) => length);
  expect(await lengths({})).toEqual([1000]);
  expect(await lengths({ maxLength: 400 })).toEqual([400, 400, 200]);
  expect((await lengths({ signal: new AbortController().signal }))[0]).toBe(3);
});

test('does not take a worker for slow because its first piece was', async () => {
  const workers = [{ speed: 10, warmUp: 5000 }, { speed: 1 }];
  const { time } = await simulate(workers, { length: 1e6 });
  expect(time / (5000 + (1e6 - 5000) / 11)).toBeLessThan(1.05);
});

test('keeps the last jobs from a worker that would end them late', async () => {
  const [slow, fast] = [{ speed: 1 / 100 }, { speed: 1 / 10 }];
  const { pieces, time } = await simulate([slow, fast], { length: 34, maxLength: 1 });
  expect(pieces.filter(({ worker }) => worker === slow)).toHaveLength(3);
  expect(time).toBe(310);
});
