import { createContext } from 'clhost';
import { afterAll, expect, test } from 'vitest';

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
  ['make a command', () => undefined],
  ['make only one command', (y) => [y.fill(1), y.fill(2)]],
  ["give its command the same 'queue'", (y) => y.fill(1, { queue: context.createQueue() })],
  ['read only the buffers in', (_, other) => other.fill(1)],
])('the function must %s', async (rule, make) => {
  const [y, other] = [context.allocate(Int32Array, 2), context.allocate(Int32Array, 2)];
  const done = context.defer(Promise.resolve(), { name: 'late', writes: [y] }, () =>
    make(y, other),
  );
  await expect(done).rejects.toThrow(`late: the deferred function must ${rule}`);
  await expect(y.read()).rejects.toThrow(rule);
});

test('wrong arguments are refused at the call', () => {
  const [ready, make] = [Promise.resolve(), () => undefined];
  expect(() => context.defer(1, {}, make)).toThrow('needs a promise');
  expect(() => context.defer(ready, {})).toThrow('needs a function');
  expect(() => context.defer(ready, { reads: [[1]] }, make)).toThrow("'reads' needs buffers");
});
