import { setImmediate } from 'node:timers/promises';
import { createContext } from 'clhost';
import { enqueueNative } from 'clhost/interop';
import { afterAll, expect, test } from 'vitest';
import { collectGarbage } from '../../support/contexts.js';

const context = await createContext();
afterAll(() => context.close());
const allocate = () => context.allocate('int', 4, { zero: false });

/** What an object of the public API keeps its state in. */
function innerOf(object) {
  const keys = Object.getOwnPropertySymbols(object);
  return object[keys.find(({ description }) => description === 'clhost.internal')];
}

test('a scope leaves programs alone', async () => {
  let program;
  await context.scope(async () => void (program = await context.build('kernel void f(int a) {}')));
  expect(program.disposed).toBe(false);
});

test('keep takes objects out of every scope around it', () => {
  let kept, other;
  context.scope(() => {
    context.scope(() => {
      kept = context.keep({ list: [allocate(), context.createQueue()] });
      other = allocate();
    });
  });
  expect([...kept.list, other].map(({ disposed }) => disposed)).toEqual([false, false, true]);
});

test('keep refuses what it cannot keep', async () => {
  const upload = context.upload(new Int32Array(1));
  expect(() => context.keep(upload)).toThrow(/Await it first/);
  expect(() => context.keep(7)).toThrow(/needs a buffer/);
  const buffer = await upload;
  buffer.dispose();
  expect(() => context.keep(buffer)).toThrow('keep: the buffer is disposed.');
});

test('an error says when a scope did the disposing', () => {
  let left, disposed;
  context.scope(() => {
    [left, disposed] = [allocate(), allocate()];
    disposed.dispose();
  });
  expect(() => left.fill(1)).toThrow(/is disposed, as the scope .* `context.keep`/);
  expect(() => disposed.fill(1)).toThrow('the buffer is disposed.');
});

test('a scope lets go of what is disposed inside it', async () => {
  await context.scope(async () => {
    const inner = (() => {
      using buffer = allocate();
      return new WeakRef(innerOf(buffer));
    })();
    await expect.poll(() => collectGarbage().then(() => !inner.deref())).toBe(true);
  });
});

test('each of a long chain of scopes may be started from inside the last', async () => {
  const outputs = [];
  await new Promise((resolve, reject) => {
    const frame = (left) =>
      context
        .scope(async () => {
          await null;
          if (left > 0) void Promise.resolve().then(() => frame(left - 1));
          return allocate();
        })
        .then(
          (output) => (outputs.push(output.disposed), output.dispose(), left || resolve()),
          reject,
        );
    frame(20_000);
  });
  expect(outputs).toEqual(Array(20_001).fill(false));
});

test.each(['map', 'enqueueNative'])("what %s's function makes is the caller's", async (name) => {
  const pinned = await context.allocatePinned('int', 4);
  const after = context.createUserEvent();
  let made;
  const make = () => void (made = allocate());
  const mine = context.scope(async () => {
    await (name === 'map' ? pinned.map(make, { after }) : enqueueNative(context, { after }, make));
    await other;
    return made.disposed;
  });
  const other = context.scope(async () => {
    after.complete();
    while (!made) await setImmediate();
  });
  expect([await mine, made.disposed]).toEqual([false, true]);
});
