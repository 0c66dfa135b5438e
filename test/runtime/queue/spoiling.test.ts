/** Failures and order where features meet. */
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { createContext, struct } from 'clhost';
import { afterAll, expect, test } from 'vitest';
import { basics } from '../../support/contexts.js';
import { needs } from '../../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());

test('the error of a stream stands for the frames that were under way', async () => {
  const frames = [1, 2, 3].map((value) => Int32Array.of(value));
  const results = context.stream(frames, (frame, index) => {
    const after = context.createUserEvent();
    frame.fill(0, { after });
    setImmediate(() => after.fail(new Error(`frame ${index}`)));
    return frame;
  });
  await expect(results.next()).rejects.toThrow('frame 0');
  await expect(context.finish()).resolves.toBeUndefined();
});

test('a copy refuses a buffer of another described struct', async () => {
  const make = (name, fields) => context.allocate(struct(name, fields), 1);
  const source = make('Pair', { a: 'int', b: 'float' });
  expect(() => source.copyTo(make('Swapped', { b: 'float', a: 'int' }))).toThrow(/Swapped.*`as`/);
  await source.copyTo(make('Pair', { a: 'int', b: 'float' }));
});

test('a deferred launch may reach the shared buffers that had an address at its call', async () => {
  await needs('shared virtual memory');
  const [earlier, later] = [0, 1].map(() => context.allocate('int', 1, { shared: true }));
  const y = context.allocate('int', 2);
  earlier.addressOf();
  const launch = context.defer(context.build(basics), { writes: [y] }, ({ kernels }) =>
    kernels.shift({ global: 2 }, 3, y),
  );
  later.addressOf();
  await earlier.read({ queue: context.createQueue() });
  expect([launch.status, ...(await y.read())]).toEqual(['complete', 3, 3]);
});

test('an address that a disposed sub-buffer gave out still orders its buffer', async () => {
  await needs('shared virtual memory');
  const { kernels } = await context.build(basics);
  using whole = context.allocate('int', 4, { shared: true });
  context.scope(() => whole.subBuffer(0, 2).addressOf());
  const [after, queue] = [context.createUserEvent(), context.createQueue()];
  const launch = kernels.shift({ global: 1, after, queue }, 1, context.allocate('int', 1));
  const read = whole.read();
  void setTimeout(30).then(() => after.complete());
  await read;
  expect(launch.status).toBe('complete');
});

test('the copy that a deferred write makes counts towards `queue.ready`', async () => {
  const array = new Uint8Array(2 ** 24);
  const [buffer, after] = [await context.upload(array), context.createUserEvent()];
  for (let count = 0; count < 16; count++)
    context.defer(Promise.resolve(), { writes: [buffer], after }, () => buffer.write(array));
  await setTimeout(0);
  expect(await Promise.race([context.queue.ready, setTimeout(30, 'waits')])).toBe('waits');
  after.complete();
});

test("'notify' hears of an allocation that no driver was asked for", async () => {
  const heard = once(context, 'notify');
  expect(() => context.allocate('uchar', context.maxAllocation + 1)).toThrow(RangeError);
  expect(await heard).toEqual([expect.stringMatching(/over this context's limit/)]);
});
