import { expect, test } from 'vitest';
import { useTestIcd } from '../support/test-icd/index.js';

const { run, runToExit } = useTestIcd();

test('messages from the calling thread reach their own context, in order', async () => {
  const heard = await run(async ({ collectUntil, createContext, driver }) => {
    const contexts = [await createContext(), await createContext()];
    const heard = contexts.map((context) => {
      const messages = [];
      context.on('notify', (message) => messages.push(message));
      return messages;
    });
    driver.notify('first');
    driver.notify('zweite Größe');
    await collectUntil(() => heard[1].length === 2);
    await Promise.all(contexts.map((context) => context.close()));
    return heard;
  });
  expect(heard).toEqual([[], ['first', 'zweite Größe']]);
});

test("messages from a driver's thread arrive while this thread calls the driver", async () => {
  const result = await run(async ({ driver, workbench }) => {
    const { context, increment, a } = await workbench();
    const heard = [];
    context.on('notify', (message) => heard.push(message));
    driver.chatter('from a thread');
    let launches = 0;
    for (; heard.length < 50; launches++) await increment(a, a);
    const [count] = await a.read();
    await context.close();
    return { messages: [...new Set(heard)], lost: launches - count };
  });
  expect(result).toEqual({ messages: ['from a thread'], lost: 0 });
});

test.each([
  ['process.exit()', 7],
  ['an uncaught error', 1],
  ['the end of the script', 0],
])("%s ends the process while a driver's thread sends messages", async (ending, code) => {
  const result = await runToExit(
    async ({ collectUntil, createContext, driver }, ending) => {
      const context = (globalThis.kept = await createContext());
      let heard = 0;
      context.on('notify', () => heard++);
      driver.chatter('from a thread');
      await collectUntil(() => heard > 0);
      console.log(heard > 0 ? 'heard' : 'silence');
      if (ending === 'process.exit()') process.exit(7);
      if (ending === 'an uncaught error') throw new Error('on purpose');
    },
    { argument: ending },
  );
  expect(result).toMatchObject({ code, signal: null, stdout: expect.stringMatching(/^heard/) });
});
