import { setTimeout } from 'node:timers/promises';
import { createContext } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';

const context = await createContext();
afterAll(() => context.close());

function pending() {
  const result = {};
  result.promise = new Promise((resolve, reject) => Object.assign(result, { resolve, reject }));
  return result;
}

test('a deferred command runs in the place of its call, on buffers that were disposed since', async () => {
  const [x, y] = [await context.upload(Int32Array.of(1, 2)), context.allocate(Int32Array, 2)];
  const ready = pending();
  context.defer(ready.promise, { reads: [x], writes: [y] }, (length) => x.copyTo(y, { length }));
  x.fill(9);
  x.dispose();
  const result = y.read();
  ready.resolve(1);
  expect([...(await result)]).toEqual([1, 0]);
});

test('what it was to write is spoiled if the promise rejects', async () => {
  const y = context.allocate(Int32Array, 2);
  context.defer(Promise.reject(new Error('No program')), { writes: [y] }, () => y.fill(1));
  await expect(y.read()).rejects.toThrow('No program');
});

const spoil = (buffer) =>
  context
    .defer(Promise.reject(new Error('No data')), { writes: [buffer] }, () => buffer.fill(1))
    .catch(() => undefined);

test.each([
  ['write', (y) => y.write(Int32Array.of(7))],
  ['fill', (y) => y.fill(7, { length: 1 })],
  ['copy', (y, x) => x.copyTo(y)],
  ['fill of a new sub-buffer', (y) => y.subBuffer(0, 1).fill(7)],
])('a deferred %s makes good the bytes that it replaces, and no others', async (_, make) => {
  const [x, y] = [await context.upload(Int32Array.of(7)), context.allocate(Int32Array, 2)];
  const spoiled = spoil(y);
  context.defer(spoiled, { reads: [x], writes: [y] }, () => make(y, x));
  expect([...(await y.read(undefined, { length: 1 }))]).toEqual([7]);
  await expect(y.read()).rejects.toThrow('No data');
});

test('a deferred copy of spoiled bytes spoils only the bytes that it was to write', async () => {
  const [x, y] = [context.allocate(Int32Array, 1), await context.upload(Int32Array.of(1, 2))];
  context.defer(spoil(x), { reads: [x], writes: [y] }, () => x.copyTo(y));
  await expect(y.read()).rejects.toThrow('No data');
  expect([...(await y.read(undefined, { offset: 1 }))]).toEqual([2]);
});

test.each([
  ['make its commands before it returns', async () => undefined],
  ['put no command', (y, _, later) => y.fill(1, { after: later })],
  ["give its commands the same 'queue'", (y) => y.fill(1, { queue: context.createQueue() })],
  ['read only the buffers in', (_, other) => other.fill(1)],
])('the function must %s', async (rule, make) => {
  const [y, other] = [context.allocate(Int32Array, 2), context.allocate(Int32Array, 2)];
  const done = context.defer(Promise.resolve(), { name: 'late', writes: [y] }, () =>
    make(y, other, later),
  );
  const later = other.fill(2);
  await expect(done).rejects.toThrow(`late: the deferred function must ${rule}`);
  await expect(y.read()).rejects.toThrow(rule);
});

describe.each([{}, { outOfOrder: true }, { profiling: true }])('on a queue %o', (mode) => {
  const queue = context.createQueue(mode);

  test('it takes any number of commands, which run in turn', async () => {
    const y = context.allocate(Int32Array, 3);
    const none = context.defer(Promise.resolve(), { writes: [y], queue }, () => undefined);
    const many = context.defer(Promise.resolve(), { writes: [y], queue }, () => {
      for (const offset of [0, 1, 2]) y.fill(offset + 1, { offset });
    });
    expect([...(await y.read())]).toEqual([1, 2, 3]);
    await Promise.all([none, many]);
    expect(many.profile?.ended > many.profile?.started).toBe(!!mode.profiling);
  });

  test('it nests, and its commands may use buffers that it allocates', async () => {
    const [y, inner] = [await context.upload(Int32Array.of(1, 2)), pending()];
    const outer = context.defer(Promise.resolve(), { writes: [y], queue }, () => {
      const saved = context.allocate(Int32Array, 1);
      y.copyTo(saved, { length: 1 });
      context.defer(inner.promise, { reads: [saved], writes: [y] }, () => {
        y.copyTo(y, { offset: 1 });
        saved.copyTo(y, { targetOffset: 1 });
      });
      saved.fill(9);
      saved.dispose();
    });
    const result = y.read();
    await setTimeout(20);
    expect(outer.status).toBe('pending');
    inner.resolve();
    expect([...(await result)]).toEqual([2, 1]);
  });

  test('it fails if a nested one does, and its other commands take effect', async () => {
    const [x, y] = [context.allocate(Int32Array, 1), context.allocate(Int32Array, 1)];
    const outer = context.defer(Promise.resolve(), { writes: [x, y], queue }, () => {
      context.defer(Promise.reject(new Error('No program')), { writes: [x] }, () => x.fill(1));
      y.fill(2);
    });
    await expect(outer).rejects.toThrow('No program');
    await expect(x.read()).rejects.toThrow('No program');
    expect([...(await y.read())]).toEqual([2]);
  });

  test('none of its commands runs if the function throws', async () => {
    const y = context.allocate(Int32Array, 1);
    const done = context.defer(Promise.resolve(), { writes: [y], queue }, () => {
      y.fill(1);
      throw new Error('Half done');
    });
    await expect(done).rejects.toThrow('Half done');
    y.clearFailure();
    expect([...(await y.read())]).toEqual([0]);
  });
});

test('its function works though the queue is disposed and the context is closing', async () => {
  const own = await createContext();
  const [y, queue, ready] = [own.allocate(Int32Array, 1), own.createQueue(), pending()];
  own.defer(ready.promise, { writes: [y], queue }, () => {
    const ones = own.allocate(Int32Array, 1);
    ones.fill(1);
    ones.copyTo(y);
  });
  const result = y.read();
  queue.dispose();
  const closed = own.close();
  ready.resolve();
  expect([...(await result)]).toEqual([1]);
  await closed;
  expect(own.liveBytes).toBe(0);
});

describe('its promise may wait for', () => {
  test('an upload, which its commands may then use', async () => {
    const y = context.allocate(Int32Array, 1);
    const ready = setTimeout(1).then(() => context.upload(Int32Array.of(7)));
    context.defer(ready, { writes: [y] }, (table) => table.copyTo(y));
    expect([...(await y.read())]).toEqual([7]);
  });

  test('later commands on other buffers, and those that they need', async () => {
    const [x, y, z] = [0, 1, 2].map(() => context.allocate(Int32Array, 1));
    const ready = setTimeout(1).then(async () => {
      x.fill(3);
      x.copyTo(z);
      return (await z.read())[0] + (await x.read())[0];
    });
    context.defer(ready, { writes: [y] }, (value) => y.fill(value));
    const finished = context.finish();
    const result = y.read();
    await finished;
    expect([...(await result)]).toEqual([6]);
  });
});

describe('behind one that takes long', () => {
  const slow = (y) => context.defer(setTimeout(800), { writes: [y] }, () => y.fill(2));
  const ints = () => [0, 1].map(() => context.allocate(Int32Array, 1));

  test('no command passes one that another deferred function made for the same buffer', async () => {
    const [y] = ints();
    slow(y);
    const made = await new Promise((resolve) =>
      context.defer(Promise.resolve(), { reads: [y] }, () => {
        const own = context.allocate(Int32Array, 1);
        y.copyTo(own);
        resolve(own);
      }),
    );
    expect([...(await made.read())]).toEqual([2]);
  });

  test("another's promise may await what the first writes, or a later deferred call", async () => {
    const [[y, z], [x]] = [ints(), ints()];
    slow(y);
    const both = new Int32Array(2);
    const ready = setTimeout(1).then(async () => {
      await context.defer(setTimeout(1), { writes: [x] }, () => x.fill(3));
      return (await y.read())[0] + (await x.read(both.subarray(1)))[0];
    });
    context.defer(ready, { writes: [z] }, (value) => z.fill(value));
    expect([...(await z.read(both.subarray(0, 1)))]).toEqual([5]);
  });

  test.each(['barrier', 'fill'])('no command passes a %s that waits for an event', async (kind) => {
    const [[y, z], [x], go] = [ints(), ints(), context.createUserEvent()];
    const first = slow(y);
    if (kind === 'barrier') context.queue.barrier({ after: go });
    else x.fill(1, { after: go });
    const filled = z.fill(1);
    void filled.then();
    await first;
    expect(filled.status).toBe('pending');
    go.complete();
    await filled;
  });
});

test('a failure that was heard is not told again for a command that was deferred before that', async () => {
  const own = await createContext();
  const [x, y, ready] = [own.allocate('int', 1), own.allocate('int', 1), pending()];
  const bad = own.defer(Promise.reject(new Error('No data')), { writes: [x] }, () => undefined);
  own.defer(ready.promise, { reads: [x], writes: [y] }, () => x.copyTo(y));
  await expect(bad).rejects.toThrow('No data');
  ready.resolve();
  await expect(own.close()).resolves.toBeUndefined();
});

test('a command that passes it keeps its order with those that use the same array', async () => {
  const [x, y] = [await context.upload(Int32Array.of(1)), context.allocate(Int32Array, 1)];
  const into = new Int32Array(1);
  context.defer(setTimeout(800), { writes: [y] }, () => y.fill(2));
  await Promise.all([y.read(into), x.read(into)]);
  expect([...into]).toEqual([1]);
});

test('wrong arguments are refused at the call', () => {
  const [ready, make] = [Promise.resolve(), () => undefined];
  expect(() => context.defer(1, {}, make)).toThrow('needs a promise');
  expect(() => context.defer(ready, {})).toThrow('needs a function');
  expect(() => context.defer(ready, { reads: [[1]] }, make)).toThrow("'reads' needs buffers");
});
