/** The runtime's rules, as they hold for algorithms. The tests share a few programs, since builds are slow. */
import { createContext } from 'clhost';
import { argsort, filter, gather, map, scan, slice, sort, sum } from 'clhost/algorithms';
import { afterAll, expect, test, vi } from 'vitest';
import { collectGarbage } from '../support/contexts.js';
import { needs } from '../support/prerequisites.js';
import { severalChunks } from './samples.js';

const context = await createContext();
afterAll(() => context.close());

const length = severalChunks(context);
const ints = (...values) => context.upload(Int32Array.from(values));
const read = async (buffer) => [...(await buffer.read())];
const times = (a, x, options) => map('a * x', { a, x }, options);

test('a call takes its place in the queue while its kernel is still being built', async () => {
  const x = await ints(1, 2, 3);
  const doubled = times(2, x);
  const total = sum(doubled);
  x.write(Int32Array.of(7, 8, 9));
  const before = doubled.read();
  doubled.fill(0);
  x.dispose();
  expect([...(await before)]).toEqual([2, 4, 6]);
  expect(await total).toBe(12n);
});

test('a new scalar, length or offset builds nothing', async () => {
  const x = await ints(1, 2, 3, 4);
  await sum(times(2, x));
  const build = vi.spyOn(context, 'build');
  expect(await sum(times(5, x.subBuffer(1, 2)))).toBe(25n);
  expect(await sum(times(-1, context.allocate(Int32Array, length)))).toBe(0n);
  expect(build).not.toHaveBeenCalled();
  build.mockRestore();
});

test("an algorithm leaves the compiler's warnings on for later builds", async () => {
  await needs('a compiler that warns, and names an option that it refuses');
  await sum(await ints(1, 2));
  let log = '';
  const source = `kernel void k(global int *x) { int unset; *x = unset; } // ${Math.random()}`;
  await context.build(source, { onLog: (text) => (log += text) });
  expect(log).toMatch(/uninitialized/);
});

test('a new shape builds nothing', async () => {
  const rowSums = (rows, columns) => {
    const [m, bias] = [
      context.allocate(Int32Array, rows * columns),
      context.allocate(Int32Array, columns),
    ];
    bias.fill(1);
    return read(sum('m + bias', { m: m.reshape([rows, -1]), bias }, { axis: 1 }));
  };
  await rowSums(2, 3);
  const build = vi.spyOn(context, 'build');
  expect(await rowSums(3, 1000)).toEqual([1000n, 1000n, 1000n]);
  expect(await rowSums(500, 2)).toEqual(Array(500).fill(2n));
  expect(build).not.toHaveBeenCalled();
  build.mockRestore();
});

test('a call that comes again follows its new buffers, their overlaps and its numbers', async () => {
  for (const [a, shift] of [
    [2, 0],
    [2, 0],
    [2, 0],
    [2, 0],
    [2, 1],
    [2, 1],
    [2, 1],
    [3, 1],
  ]) {
    const [x, apart] = [await ints(a, 3, 4, 5), await ints(0, 0, 0, 0)];
    for (const target of [apart, x]) {
      const into = slice(target, [shift, shift + 3]);
      expect(times(a, x.subBuffer(0, 3), { into })).toBe(into);
      expect(await sum(into)).toBe(BigInt(a * (a + 7)));
    }
    expect(await read(times(a, apart))).toEqual((await read(apart)).map((value) => a * value));
  }
});

test('a call that comes again keeps no buffer alive, and leaves none behind', async () => {
  const own = await createContext();
  const turn = async () => {
    const x = await own.upload(Int32Array.of(1, 2, 3));
    expect(await sum(times(2, x))).toBe(12n);
    expect(await sum(slice(x, [0, 3, 2]))).toBe(4n);
  };
  for (let count = 0; count < 4; count++) await turn();
  await expect.poll(async () => (await collectGarbage(), own.liveBytes)).toBe(0);
  await own.close();
});

test.each([false, true])(
  'a call that comes again fails and makes good as the first did, on a queue of its own: %s',
  async (isOwn) => {
    const queue = isOwn ? context.createQueue() : undefined;
    const [x, into] = [await ints(4, 5), await ints(0, 0)];
    for (const index of [1, 1, 1, 9, 0, 9, 1]) {
      gather(x, await ints(0, index), { into, queue });
      const total = sum(into, { queue });
      if (index < 2) expect(await total).toBe(BigInt(8 + index));
      else await expect(total).rejects.toThrow('every_index_is_in_range');
    }
  },
);

test('calls that come again share their temporaries without mixing them up', async () => {
  const other = context.createQueue();
  const values = Array.from({ length: 12 }, (_, k) => k);
  const totals = values.map((k) => {
    const queue = k % 3 ? undefined : other;
    const own = context.allocate(Int32Array, length);
    own.fill(k, { queue });
    return sum(own, { queue });
  });
  expect(await Promise.all(totals)).toEqual(values.map((k) => BigInt(k * length)));
});

test('a sort takes no address of a shared buffer, and shares no failure with one', async () => {
  await needs('shared virtual memory');
  const own = await createContext();
  const spoiled = own.allocate(Int32Array, 1, { shared: true });
  spoiled.addressOf(0);
  const failed = own.defer(Promise.reject(new Error('No')), { writes: [spoiled] }, () => {});
  await expect(failed).rejects.toThrow('No');
  const keys = Int32Array.from({ length: 70_000 }, (_, k) => (k * 7919) % 1000);
  const order = await (async () => argsort(await own.upload(keys, { shared: true })))();
  expect(Int32Array.from(await order.read(), (k) => keys[k])).toEqual(keys.toSorted());
  order.dispose();
  spoiled.dispose();
  await expect.poll(async () => (await collectGarbage(), own.liveBytes)).toBe(0);
  await own.close();
});

test('filter sees its input as it was at the call', async () => {
  const x = await ints(5, -1, 7);
  const kept = filter('x > 0', { x });
  x.fill(1);
  expect(await read(await kept)).toEqual([5, 7]);
});

test('`after` holds a call back on its own `queue`, and no other', async () => {
  const [x, other] = [await ints(1, 2), await ints(3, 4)];
  const [gate, queue] = [context.createUserEvent(), context.createQueue()];
  const held = sum(times(2, x, { queue, after: gate }), { queue });
  let isDone = false;
  void held.then(() => (isDone = true));
  expect(await sum(times(2, other))).toBe(14n);
  expect(isDone).toBe(false);
  gate.complete();
  expect(await held).toBe(6n);
});

test('the launches of one call keep their order on an out-of-order queue', async () => {
  const queue = context.createQueue({ outOfOrder: true });
  const keys = Int32Array.from({ length }, (_, i) => Math.imul(i, 0x9e3779b1));
  const sorted = await sort(await context.upload(keys), { queue }).read({ queue });
  expect(Buffer.from(sorted.buffer).equals(Buffer.from(keys.sort().buffer))).toBe(true);
});

test('a failure carries forward to whatever is computed from it', async () => {
  const gate = context.createUserEvent();
  const spoiled = times(2, await ints(1, 2), { after: gate });
  const results = [sum(spoiled), sort(times(3, spoiled)).read(), filter('x > 0', { x: spoiled })];
  const outcomes = Promise.allSettled(results);
  gate.fail(new Error('No input'));
  for (const { reason } of await outcomes) expect(reason.message).toContain('No input');
});

test('a call inside `defer` runs in the reserved place, though its kernel is not built', async () => {
  const own = await createContext();
  const y = await own.upload(Int32Array.of(1, 2));
  own.defer(Promise.resolve(), { writes: [y] }, () => times(3, y, { into: y }));
  expect(await read(y)).toEqual([3, 6]);
  await own.close();
});

test('filter keeps its queue, its input and its context until it has its result', async () => {
  const own = await createContext();
  const [x, queue] = [await own.upload(Int32Array.of(5, -1, 7)), own.createQueue()];
  const kept = filter('x > 0', { x }, { queue });
  queue.dispose();
  x.dispose();
  expect(await read(await kept)).toEqual([5, 7]);
  const again = filter('x > 0', { x: await kept });
  await own.close();
  expect((await again).length).toBe(2);
});

test('the result of filter waits for no later call, and holds little more memory than it needs', async () => {
  const x = await context.upload(Int32Array.from({ length: 1000 }, (_, k) => k - 998));
  await context.finish();
  const [before, gate] = [context.liveBytes, context.createUserEvent()];
  const kept = filter('x > 0', { x });
  x.fill(0, { after: gate });
  expect([...(await (await kept).read({ queue: context.createQueue() }))]).toEqual([1]);
  gate.complete();
  await context.finish();
  expect(context.liveBytes - before).toBeLessThan(100);
});

test('a failure spoils just the part that was to be written, and writing all of that makes it good', async () => {
  const whole = await ints(1, 2, 3, 4, 5, 6, 7);
  const part = whole.subBuffer(3, 2);
  await expect(gather(await ints(1), await ints(0, 9), { into: part }).read()).rejects.toThrow(
    /^gather: assert\(every_index_is_in_range\)/,
  );
  expect(await read(whole.subBuffer(0, 3))).toEqual([1, 2, 3]);
  expect(await sum(whole.subBuffer(5))).toBe(13n);
  expect(await sum(slice(whole, [0, 3]))).toBe(6n);
  times(2, await ints(10, 20), { into: slice(whole, [3, 5]) });
  expect(await read(whole)).toEqual([1, 2, 3, 20, 40, 6, 7]);
});

test('temporaries are freed, also after a call that is refused or fails', async () => {
  const x = await context.upload(new Int32Array(length).fill(1));
  const allocate = vi.spyOn(context, 'allocate');
  const gate = context.createUserEvent();
  const failed = filter('x > 0', { x }, { after: gate });
  gate.fail(new Error('No input'));
  await expect(failed).rejects.toThrow('No input');
  expect(() => scan(x, { after: 'nothing' })).toThrow("'after'");
  await sum(sort(x));
  (await filter('x > 0', { x })).dispose();
  const made = allocate.mock.results.map(({ value }) => value);
  allocate.mockRestore();
  expect(made.length).toBeGreaterThan(5);
  expect(made.filter(({ disposed }) => !disposed)).toEqual([]);
});

test('an output may overlap an input, and a buffer of one element stands for a number', async () => {
  const x = await ints(2, 3, 4, 5);
  times(2, x.subBuffer(0, 3), { into: x.subBuffer(1, 3) });
  expect(await read(x)).toEqual([2, 4, 6, 8]);
  expect(await read(times(x.subBuffer(0, 1), x, { into: x }))).toEqual([4, 8, 12, 16]);
});

test('a context can be closed while a call waits for its build', async () => {
  const own = await createContext();
  const x = await own.upload(Int32Array.of(1, 2));
  const result = times(2, x).read();
  await own.close();
  expect([...(await result)]).toEqual([2, 4]);
});
