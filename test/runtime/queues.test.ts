import { pbkdf2 } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createContext } from 'clhost';
import { expect, test } from 'vitest';
import { basics, detach, onBothRoutes } from '../support/contexts.js';
import { runsOneCommandAtOnce, skipIfInterpreted } from '../support/symptoms.js';

onBothRoutes('queues', basics, ({ loader, context, kernels }) => {
  const one = { global: 1 };
  const cell = () => context.allocate(Int32Array, 1);

  /** A write that fails when its turn comes, because its array is gone by then. */
  function failingWrite(buffer) {
    const data = new Int32Array(buffer.length);
    const gate = kernels.spin({ global: 1, queue: context.createQueue() }, cell());
    const write = buffer.write(data, { after: gate });
    detach(data);
    return write;
  }
  const largeBuffer = () => context.allocate(Int32Array, 300_000);

  test('starts work that nobody awaits', async () => {
    const launch = kernels.shift(one, 1, cell());
    expect(launch.status).toBe('pending');
    await expect.poll(() => launch.status, { timeout: 60_000 }).toBe('complete');
  });

  test.each([false, true])(
    'orders commands that share a buffer (out of order: %s)',
    async (outOfOrder) => {
      const queues = [context.createQueue({ outOfOrder }), context.createQueue({ outOfOrder })];
      const y = cell();
      kernels.spin({ global: 1, queue: queues[0] }, y);
      for (let k = 0; k < 8; k++) kernels.shift({ global: 1, queue: queues[k % 2] }, k % 2, y);
      expect([...(await y.read())]).toEqual([0b101010101]);
    },
  );

  test('lets independent commands pass a waiting one only on an out-of-order queue', async () => {
    const other = await createContext({ loader });
    const slow = (await other.build(basics)).kernels.spin;
    const seen = [];
    for (const outOfOrder of [true, false]) {
      const queue = context.createQueue({ outOfOrder });
      const [a, b] = [cell(), cell()];
      await context.finish();
      const waiting = a.fill(1, { queue, after: slow(one, other.allocate('int', 1)).event });
      await b.fill(2, { queue, length: 0 });
      seen.push(waiting.status);
      await queue.finish();
    }
    expect(seen).toEqual(['pending', 'complete']);
    await other.close();
  });

  test('lets another queue go on without waiting for later launches', async ({ skip }) => {
    skip(await runsOneCommandAtOnce(), 'the driver runs one command at a time');
    const [y, other, queue] = [cell(), cell(), context.createQueue()];
    await Promise.all([kernels.shift(one, 1, y), kernels.spin(one, other)]);
    kernels.shift(one, 1, y);
    const read = y.read({ queue });
    const slow = kernels.spin(one, other);
    expect([...(await read), slow.status]).toEqual([3, 'pending']);
  });

  test('returns an event from an async function without waiting', async () => {
    const y = cell();
    const event = await (async () => (kernels.spin(one, y), y.read().event))();
    expect(event.status).toBe('pending');
    expect([...(await event.completion)]).toEqual([1]);
  });

  test('resolves 10,000 reads in flight, each with its own moment’s value', async () => {
    const y = cell();
    const reads = Array.from({ length: 10_000 }, (_, i) => (y.fill(i), y.read()));
    expect((await Promise.all(reads)).findIndex(([value], i) => value !== i)).toBe(-1);
  });

  test('resolves 10,000 reads of one buffer on an out-of-order queue', async () => {
    const queue = context.createQueue({ outOfOrder: true });
    const data = await context.upload(Int32Array.from({ length: 10_000 }, (_, i) => i));
    const reads = Array.from({ length: 10_000 }, (_, offset) =>
      data.read({ queue, offset, length: 1 }),
    );
    data.fill(0, { queue });
    expect((await Promise.all(reads)).findIndex(([value], i) => value !== i)).toBe(-1);
  });

  test('holds a producer back with ready', async () => {
    const y = cell();
    const launches = [kernels.spin(one, y)];
    let most = 0;
    for (let i = 0; i < 2000; i++) {
      await context.queue.ready;
      launches.push(kernels.shift(one, 0, y));
      most = Math.max(most, launches.filter(({ status }) => status === 'pending').length);
    }
    expect(most).toBeLessThanOrEqual(256);
  });

  test('leaves timers and libuv’s threads free while it waits', async ({ skip }) => {
    await skipIfInterpreted(skip, 'on the thread that flushes');
    const waits = Array.from({ length: 6 }, () =>
      kernels.spin({ global: 1, queue: context.createQueue() }, cell()),
    );
    const all = Promise.all(waits);
    await setTimeout(1);
    await promisify(pbkdf2)('a', 'b', 1, 8, 'sha1');
    expect(waits.map(({ status }) => status)).toEqual(Array(6).fill('pending'));
    await all;
  });

  test('lets timers fire in a loop of short waits', async () => {
    let fired = false;
    void setTimeout(5).then(() => (fired = true));
    const y = cell();
    for (let i = 0; i < 1e6 && !fired; i++) await y.fill(0, { length: 0 });
    expect(fired).toBe(true);
  });

  test('reports device times on a profiling queue only', async () => {
    const timed = kernels.spin(
      { global: 1, queue: context.createQueue({ profiling: true }) },
      cell(),
    );
    const plain = kernels.shift(one, 1, cell());
    await context.finish();
    expect(timed.profile.ended).toBeGreaterThan(timed.profile.started);
    expect(plain.profile).toBeUndefined();
  });

  test('rejects a failed command, what comes after it, and the next read', async () => {
    const [target, untouched] = [largeBuffer(), cell()];
    const write = failingWrite(target);
    const dependent = kernels.shift({ global: 1, after: write }, 1, untouched);
    await expect(write).rejects.toThrow(/write: .*detached/);
    await expect(dependent).rejects.toThrow(/write: .*detached/);
    await expect(target.read()).rejects.toThrow(/detached/);
    await expect(untouched.read()).rejects.toThrow(/detached/);
    expect([...(await untouched.read())]).toEqual([0]);
    await context.finish();
  });

  test('carries a failure through copies and kernels, but not into earlier reads', async () => {
    const [source, copy] = [largeBuffer(), cell()];
    const earlier = source.read({ length: 1 });
    failingWrite(source);
    source.copyTo(copy, { length: 1 });
    kernels.shift(one, 1, copy);
    await expect(copy.read()).rejects.toThrow(/detached/);
    expect([...(await earlier)]).toEqual([0]);
  });

  test('reports a failure that nothing read at finish, once', async () => {
    const buffer = largeBuffer();
    failingWrite(buffer);
    buffer.fill(5);
    expect([...(await buffer.read({ length: 1 }))]).toEqual([5]);
    await expect(context.finish()).rejects.toThrow(/detached/);
    await context.finish();
  });
});
