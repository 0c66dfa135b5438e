/** Failures and order where features meet. */
import { createContext, struct } from 'clhost';
import { afterAll, expect, test } from 'vitest';
import { basics } from '../support/contexts.js';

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

test('a deferred launch may reach the shared buffers that had an address at its call', async ({
  skip,
}) => {
  if (!context.devices[0].info.svmCapabilities?.length) skip('The device has no shared memory.');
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
