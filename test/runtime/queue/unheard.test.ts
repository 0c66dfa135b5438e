import { createContext } from 'clhost';
import { expect, test } from 'vitest';
import { collectGarbage } from '../../support/contexts.js';

/** A command that fails with an error of its own. */
function failing(context, error = new Error('No data')) {
  return context.defer(Promise.reject(error), {}, () => undefined);
}

async function settled(commands) {
  await expect.poll(() => commands.at(-1).status).toBe('failed');
  return commands;
}

test('failures that nothing hears are not kept without bound, and `finish` still tells', async () => {
  const context = await createContext();
  const errors = [];
  const fail = (index) => {
    const error = new Error(`Request ${index}`);
    errors.push(new WeakRef(error));
    return failing(context, error);
  };
  for (let index = 0; index < 2000; index++) fail(index);
  await settled([fail(2000)]);
  await collectGarbage();
  expect(errors.filter((error) => error.deref()).length).toBeLessThan(200);
  await expect(context.finish()).rejects.toThrow('Request 0');
  await context.close();
});

test.each([0, 150, 499])('one unheard failure among 500 is told (number %i)', async (unheard) => {
  const context = await createContext();
  const commands = await settled(Array.from({ length: 500 }, () => failing(context)));
  await Promise.allSettled(commands.toSpliced(unheard, 1));
  await expect(context.queue.finish()).rejects.toThrow('No data');
  await context.close();
});

test('any number of failures may be heard late', async () => {
  const context = await createContext();
  await Promise.allSettled(await settled(Array.from({ length: 500 }, () => failing(context))));
  await expect(context.close()).resolves.toBeUndefined();
});

test("a read of spoiled bytes has the class of the first error, with its private fields' values", async () => {
  class HttpError extends Error {
    #status = 404;
    get status() {
      return this.#status;
    }
    isMissing() {
      return this.#status === 404;
    }
  }
  const context = await createContext();
  const y = context.allocate('int', 1);
  context.defer(Promise.reject(new HttpError('Missing')), { writes: [y] }, () => undefined);
  const error = await y.read().catch((error) => error);
  expect([error instanceof HttpError, error.status, error.isMissing()]).toEqual([true, 404, true]);
  expect(String(error)).toMatch(/Missing\nThat failure spoiled/);
  await context.close();
});
