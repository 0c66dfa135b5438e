import { pbkdf2 } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createContext } from 'clhost';
import { expect, test } from 'vitest';
import { basics, onBothRoutes } from '../../support/contexts.js';
import { holdInDriver } from '../../support/held-queue.js';
import { needs } from '../../support/prerequisites.js';

onBothRoutes('queues', basics, ({ loader, context, kernels }) => {
  const one = { global: 1 };
  const cell = () => context.allocate(Int32Array, 1);

  /** A write that fails when its turn comes. */
  function failingWrite(buffer) {
    const after = context.createUserEvent();
    const write = buffer.write(new Int32Array(buffer.length), { after });
    after.fail(new Error('no input'));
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

  test.each([
    [true, 'complete'],
    [false, 'pending'],
  ])('with outOfOrder %s, a command behind a waiting one is %s', async (outOfOrder, status) => {
    const other = await createContext({ loader });
    const [queue, a, b] = [context.createQueue({ outOfOrder }), cell(), cell()];
    const after = other.createUserEvent();
    a.fill(1, { queue, after });
    const behind = b.fill(2, { queue });
    await (outOfOrder ? behind : context.queue.finish());
    expect(behind.status).toBe(status);
    after.complete();
    await Promise.all([queue.finish(), other.close()]);
  });

  test('lets another queue go on without waiting for later launches', async () => {
    await needs('a driver that compiles kernels');
    const [y, other, queue] = [cell(), cell(), context.createQueue()];
    kernels.shift(one, 1, y);
    kernels.shift(one, 1, y);
    const read = y.read({ queue });
    const release = holdInDriver(context.queue);
    const later = kernels.shift(one, 1, other);
    expect([...(await read), later.status]).toEqual([3, 'pending']);
    release();
    await later;
  });

  test('returns an event from an async function without waiting', async () => {
    const y = cell();
    const after = context.createUserEvent();
    const event = await (async () => (y.fill(1, { after }), y.read().event))();
    expect(event.status).toBe('pending');
    after.complete();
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

  test('leaves timers and libuv’s threads free while it waits', async () => {
    await needs('a driver that compiles kernels');
    const queues = Array.from({ length: 6 }, () => context.createQueue());
    const releases = queues.map(holdInDriver);
    const waits = queues.map((queue) => kernels.shift({ global: 1, queue }, 1, cell()));
    const all = Promise.all(waits);
    await setTimeout(1);
    await promisify(pbkdf2)('a', 'b', 1, 8, 'sha1');
    expect(waits.map(({ status }) => status)).toEqual(Array(6).fill('pending'));
    for (const release of releases) release();
    await all;
  });

  test('holds a producer of allocations back with ready, by their bytes', async () => {
    const [queue, after, size] = [context.createQueue(), context.createUserEvent(), 64 << 20];
    const isFull = () => Promise.race([queue.ready.then(() => false), setTimeout(0, true)]);
    const produce = () => {
      const buffer = context.allocate('uchar', size, { zero: false });
      buffer.fill(0, { queue, after });
      buffer.dispose();
    };
    for (let count = 0; count < 3; count++) produce();
    await queue.ready;
    produce();
    expect(await isFull()).toBe(true);
    after.fail();
    await queue.ready;
    await expect(queue.finish()).rejects.toThrow('user event');
  });

  test('lets timers fire in a loop of short waits', async () => {
    let fired = false;
    void setTimeout(5).then(() => (fired = true));
    const y = cell();
    while (!fired) await y.fill(0, { length: 0 });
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

  test('rejects a failed command, what comes after it, and every read', async () => {
    const [target, untouched] = [largeBuffer(), cell()];
    const write = failingWrite(target);
    const dependent = kernels.shift({ global: 1, after: write }, 1, untouched);
    await expect(write).rejects.toThrow(/no input/);
    await expect(dependent).rejects.toThrow(/no input/);
    await expect(target.read()).rejects.toThrow(/no input/);
    await expect(untouched.read()).rejects.toThrow(/no input/);
    await expect(untouched.read()).rejects.toThrow(/no input/);
    await context.finish();
  });

  test('carries a failure through copies and kernels, but not into earlier reads', async () => {
    const [source, copy] = [largeBuffer(), cell()];
    const earlier = source.read({ length: 1 });
    failingWrite(source);
    source.copyTo(copy, { length: 1 });
    kernels.shift(one, 1, copy);
    await expect(copy.read()).rejects.toThrow(/no input/);
    expect([...(await earlier)]).toEqual([0]);
  });

  test('reports a failure that nothing read at finish, once', async () => {
    const buffer = largeBuffer();
    failingWrite(buffer);
    buffer.fill(5);
    expect([...(await buffer.read({ length: 1 }))]).toEqual([5]);
    await expect(context.finish()).rejects.toThrow(/no input/);
    await context.finish();
  });
});
