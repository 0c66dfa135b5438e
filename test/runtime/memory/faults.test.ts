import { describe, expect, test } from 'vitest';
import { useTestIcd } from '../../support/test-icd/index.js';

const { run } = useTestIcd();

describe('the pool', () => {
  test('serves a loop with one allocation, and gives it back when idle', async () => {
    const { busy, idle } = await run(async ({ collectUntil, createContext, driver }) => {
      const context = (globalThis.kept = await createContext());
      for (let count = 0; count < 50; count++) (await context.upload(new Int32Array(9))).dispose();
      const busy = driver.ledger();
      await collectUntil(() => !driver.ledger().live.buffers);
      return { busy, idle: driver.ledger() };
    });
    expect([busy.created.buffers, busy.live.buffers, idle.live.buffers]).toEqual([1, 1, undefined]);
  });

  test('of any context is emptied when an allocation fails, or its first use', async () => {
    const results = await run(async ({ createContext, driver, outcome }) => {
      const [one, other] = [await createContext(), await createContext()];
      const leaveOne = () => one.allocate(Int32Array, 5, { zero: false }).dispose();
      leaveOne();
      driver.limitBuffers(1);
      const buffer = other.allocate(Int32Array, 6, { zero: false });
      driver.limitBuffers(2);
      leaveOne();
      driver.refuse('clEnqueueFillBuffer', 'CL_MEM_OBJECT_ALLOCATION_FAILURE');
      return [await outcome(buffer.fill(1)), driver.ledger().live.buffers];
    });
    expect(results).toEqual(['ok', 1]);
  });
});

test('forgotten buffers are collected before they fill the device', async () => {
  const share = await run(async ({ createContext, sleep }) => {
    const context = await createContext();
    const { globalMemSize } = context.devices[0].info;
    let most = 0;
    for (let count = 0; count < 400; count++) {
      context.allocate(Uint8Array, Math.floor(globalMemSize / 200), { zero: false });
      most = Math.max(most, context.liveBytes);
      await sleep(2);
    }
    return most / globalMemSize;
  });
  expect(share).toBeLessThan(0.9);
});

test('forgotten contexts are collected, though each holds little', async () => {
  const share = await run(async ({ createContext, driver, sleep }) => {
    let most = 0;
    for (let count = 0; count < 300; count++) {
      const context = await createContext();
      const size = Math.floor(context.devices[0].info.globalMemSize / 200);
      context.allocate(Uint8Array, size, { zero: false });
      most = Math.max(most, driver.ledger().live.buffers);
      await sleep(2);
    }
    return most / 200;
  });
  expect(share).toBeLessThan(0.9);
});

test("a refused allocation reaches the context's listeners", async () => {
  const [code, heard] = await run(async ({ createContext, driver }) => {
    const context = await createContext();
    const heard = new Promise((resolve) => context.once('notify', resolve));
    driver.refuse('clCreateBuffer', 'CL_OUT_OF_RESOURCES');
    try {
      context.allocate(Int32Array, 5);
    } catch (error) {
      return [error.code, await heard];
    }
  });
  expect(heard).toContain(code);
});

test('in a run of like launches, only the one that the driver refuses fails', async () => {
  const results = await run(async ({ driver, outcome, workbench }) => {
    const { increment, a } = await workbench();
    const launches = [increment(a, a), increment(a, a)];
    driver.refuse('clEnqueueNDRangeKernel', 'CL_INVALID_WORK_ITEM_SIZE');
    launches.push(increment(a, a), increment(a, a), increment(a, a));
    return Promise.all([...launches, a.read()].map(outcome));
  });
  expect(results).toEqual(['ok', 'ok', ...Array(4).fill('CL_INVALID_WORK_ITEM_SIZE')]);
});

test('a staged transfer fails if one chunk does, and its chunks are released', async () => {
  const { codes, ledger } = await run(async ({ createContext, driver, outcome }) => {
    const context = await createContext();
    context[
      Object.getOwnPropertySymbols(context).find((key) => key.description === 'clhost.internal')
    ].hasCopyEngines = true;
    const array = new Uint8Array(20 << 20);
    const buffer = await context.upload(array);
    driver.refuse('clEnqueueWriteBuffer', 'CL_INVALID_OPERATION');
    const codes = [await outcome(buffer.write(array)), await outcome(buffer.read())];
    codes.push(await outcome(buffer.write(array)), await outcome(buffer.read()));
    await context.close();
    return { codes, ledger: driver.ledger() };
  });
  expect(codes).toEqual(['CL_INVALID_OPERATION', 'CL_INVALID_OPERATION', 'ok', 'ok']);
  expect(ledger.created.buffers).toBeGreaterThan(1);
  expect(ledger.live).toEqual({});
});
