import { describe, expect, test } from 'vitest';
import { useTestIcd } from '../../support/test-icd/index.js';

const { run } = useTestIcd();
const everyKind = ['contexts', 'queues', 'buffers', 'programs', 'kernels', 'events'];

function expectAllReleasedOnce({ created, live, strayReleases }, kinds = everyKind) {
  expect(Object.keys(created)).toEqual(kinds);
  expect({ live, strayReleases }).toEqual({ live: {}, strayReleases: 0 });
}

describe('creation that fails half way', () => {
  test('gives the context back when its queue cannot be made', async () => {
    const { error, ledger, again } = await run(
      async ({ createContext, driver, errorOf, outcome }) => {
        driver.refuse('clCreateCommandQueue', 'CL_OUT_OF_RESOURCES');
        const error = await errorOf(createContext());
        return { error, ledger: driver.ledger(), again: await outcome(createContext()) };
      },
    );
    expect(error).toMatchObject({ code: 'CL_OUT_OF_RESOURCES', call: 'clCreateCommandQueue' });
    expectAllReleasedOnce(ledger, ['contexts']);
    expect(again).toBe('ok');
  });

  test('gives the program back when its kernels cannot be made', async () => {
    const { code, ledger } = await run(async ({ collectUntil, createContext, driver, outcome }) => {
      const context = (globalThis.kept = await createContext());
      driver.refuse('clCreateKernelsInProgram', 'CL_OUT_OF_HOST_MEMORY');
      const code = await outcome(context.build('kernel void nothing() {}'));
      await collectUntil(() => !driver.ledger().live.programs);
      return { code, ledger: driver.ledger() };
    });
    expect(code).toBe('CL_OUT_OF_HOST_MEMORY');
    expect(ledger.created.programs).toBeGreaterThan(0);
    expect(ledger.live).toEqual({ contexts: 1, queues: 1 });
  });
});

describe('every object is released exactly once', () => {
  test.each(['system', 'direct'])('by close, on the %s route', async (loader) => {
    const ledger = await run(
      async ({ driver, workbench }, loader) => {
        const { context, program, increment, a, b, c } = await workbench({ loader });
        const queue = context.createQueue({ outOfOrder: true, profiling: true });
        const large = await context.upload(new Int32Array(1 << 20));
        const part = large.subBuffer(0, 4);
        await context.loadBinary(await program.binaries());
        increment(a, part, { queue, after: increment(b, c) });
        large.read();
        a.copyTo(b);
        for (const object of [large, large, a, queue, program]) object.dispose();
        await Promise.all([context.close(), context.close()]);
        for (const object of [b, part]) object.dispose();
        return driver.ledger();
      },
      { argument: loader },
    );
    expectAllReleasedOnce(ledger);
  });

  test('by terminating an idle worker', async () => {
    const ledger = await run(async ({ driver, inWorker }) => {
      const worker = inWorker(async ({ workbench }) => {
        const { increment, a, b, c } = (globalThis.kept = await workbench());
        await increment(a, b);
        c.dispose();
      });
      await worker.result;
      await worker.terminate();
      return driver.ledger();
    });
    expectAllReleasedOnce(ledger);
  });

  test('by terminating a worker that has commands in flight', async () => {
    const ledger = await run(async ({ driver, inWorker, sleep }) => {
      const worker = inWorker(async ({ driver, nextTurn, workbench }) => {
        const { increment, a, b } = (globalThis.kept = await workbench());
        driver.stall();
        b.read();
        increment(a, b);
        await nextTurn();
      });
      await worker.result;
      await Promise.all([worker.terminate(), sleep(100).then(driver.resume)]);
      return driver.ledger();
    });
    expectAllReleasedOnce(ledger);
  });

  test('by terminating a worker whose releases are still waiting', async () => {
    const ledger = await run(async ({ driver, inWorker }) => {
      const worker = inWorker(async ({ driver, workbench }) => {
        const { context } = await workbench();
        driver.delay('clReleaseMemObject', 500);
        context.close();
        await new Promise((resolve) => setTimeout(resolve, 50));
      });
      await worker.result;
      await worker.terminate();
      return driver.ledger();
    });
    expectAllReleasedOnce(ledger);
  });

  test('by collecting forgotten buffers, while their context stays open', async () => {
    const { ledger, data } = await run(async (given) => {
      const { collectUntil, createContext, driver, nativeHandle } = given;
      const context = await createContext();
      const kept = await context.upload(Int32Array.of(1, 2));
      (() => {
        for (let count = 0; count < 20; count++)
          nativeHandle(context.allocate(Int32Array, 64).subBuffer(0, 4));
      })();
      await collectUntil(() => driver.ledger().live.buffers === 1);
      return { data: [...(await kept.read())], ledger: driver.ledger() };
    });
    expect(ledger.created.buffers).toBe(41);
    expect(ledger.live).toEqual({ contexts: 1, queues: 1, buffers: 1 });
    expect(ledger.strayReleases).toBe(0);
    expect(data).toEqual([1, 2]);
  });

  test('by collecting a forgotten context', async () => {
    const ledger = await run(async ({ collectUntil, driver, workbench }) => {
      await workbench().then(({ context, increment, a, b }) => {
        context.on('notify', () => context.close());
        increment(a, b);
      });
      await collectUntil(() => Object.keys(driver.ledger().live).length === 0);
      return driver.ledger();
    });
    expectAllReleasedOnce(ledger);
  });
});

test('on a busy device, a thousand releases take few trips to another thread', async () => {
  const trips = await run(async ({ driver, nativeHandle, nextTurn, Worker, workbench }) => {
    const { context, increment, b } = await workbench();
    const buffers = Array.from({ length: 1000 }, () => context.allocate('int', 4, { zero: false }));
    buffers.forEach(nativeHandle); // This keeps them out of the pool.
    driver.stall();
    increment(b, b);
    let trips = 0;
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (message) {
      trips++;
      postMessage.call(this, message);
    };
    for (const buffer of buffers) buffer.dispose();
    while (driver.ledger().live.buffers > 3) await nextTurn();
    Worker.prototype.postMessage = postMessage;
    driver.resume();
    await context.close();
    return trips;
  });
  expect(trips).toBeGreaterThan(0);
  expect(trips).toBeLessThan(10);
});
