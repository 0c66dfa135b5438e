import { describe, expect, test } from 'vitest';
import { useTestIcd } from '../../support/test-icd/index.js';

const { run, runToExit } = useTestIcd();
// Not a lack of resources, which is tried again if a release happens to be in progress.
const code = 'CL_INVALID_OPERATION';

describe.each([
  ['a launch that the driver refuses', 'refuse'],
  ['a launch that fails on the device', 'failOnDevice'],
])('%s', (_name, fault) => {
  /** Runs the scenarios one after another, each on a new workbench whose next launch fails. */
  const runEach = (scenarios) =>
    run(
      `async (given, fault) => {
        const results = [];
        for (const scenario of [${scenarios}]) {
          const bench = await given.workbench();
          given.driver[fault]('clEnqueueNDRangeKernel', '${code}');
          results.push(await scenario({ ...given, ...bench }));
        }
        return results;
      }`,
      { argument: fault },
    );

  test('rejects its completion, and then nothing else', async () => {
    const [result] = await runEach([
      async ({ context, errorOf, increment, outcome, a, b, c }) => {
        const launch = increment(a, b);
        const error = await errorOf(launch);
        increment(a, c);
        const later = [...(await c.read())];
        return { error, status: launch.status, later, close: await outcome(context.close()) };
      },
    ]);
    expect(result).toMatchObject({
      error: { code, message: expect.stringContaining('increment') },
      status: 'failed',
      later: [1, 1, 1, 1],
      close: 'ok',
    });
  });

  test('rejects what is after it, on any queue and in any context', async () => {
    const results = await runEach([
      async ({ increment, outcome, a, b, c }) => outcome(c.fill(5, { after: increment(a, b) })),
      async ({ context, increment, outcome, a, b, c }) => {
        const queue = context.createQueue({ outOfOrder: true });
        const first = c.fill(5, { queue, after: increment(a, b) });
        return outcome(a.read({ after: first }));
      },
      async ({ createContext, increment, outcome, a, b }) => {
        const other = await createContext();
        return outcome(other.upload(Int32Array.of(1), { after: increment(a, b) }));
      },
    ]);
    expect(results).toEqual([code, code, code]);
  });

  test('rejects the reads of what it was to write, also through later commands', async () => {
    const results = await runEach([
      async ({ increment, outcome, a, b }) => {
        increment(a, b);
        return outcome(b.read());
      },
      async ({ increment, outcome, sleep, a, b, c }) => {
        const launch = increment(a, b);
        while (launch.status === 'pending') await sleep(1);
        increment(b, c);
        return outcome(c.read());
      },
      async ({ context, increment, outcome, a, b, c }) => {
        const queue = context.createQueue();
        increment(a, b);
        increment(b, c, { queue });
        c.copyTo(a, { queue });
        return outcome(a.read({ queue }));
      },
    ]);
    expect(results).toEqual([code, code, code]);
  });

  test('spoils neither what it only read, nor what was overwritten since', async () => {
    const [result] = await runEach([
      async ({ context, increment, outcome, sleep, a, b }) => {
        const launch = increment(a, b);
        while (launch.status === 'pending') await sleep(1);
        b.fill(9);
        const data = [...(await a.read()), ...(await b.read())];
        return { data, finish: await outcome(context.finish()) };
      },
    ]);
    expect(result).toEqual({ data: [0, 0, 0, 0, 9, 9, 9, 9], finish: code });
  });

  test('else rejects finish or close, once, and close still frees everything', async () => {
    const results = await runEach([
      async ({ context, increment, outcome, a, b }) => {
        increment(a, b);
        return [await outcome(context.finish()), await outcome(context.close())];
      },
      async ({ context, increment, outcome, a, b }) => {
        increment(a, b);
        return [await outcome(context.queue.finish()), await outcome(context.close())];
      },
      async ({ context, driver, increment, outcome, a, b }) => {
        increment(a, b);
        const codes = [await outcome(context.close()), await outcome(context.close())];
        const { live, strayReleases } = driver.ledger();
        return [...codes, live, strayReleases];
      },
    ]);
    expect(results).toEqual([
      [code, 'ok'],
      [code, 'ok'],
      [code, 'ok', {}, 0],
    ]);
  });

  test('gives one warning and status 1 at exit if nobody awaits it', async () => {
    const result = await runToExit(
      async ({ driver, workbench }, fault) => {
        const { increment, a, b } = (globalThis.kept = await workbench());
        driver[fault]('clEnqueueNDRangeKernel', 'CL_INVALID_OPERATION');
        increment(a, b);
      },
      { argument: fault },
    );
    expect(result.code).toBe(1);
    expect(result.stderr.match(/CLHOST_UNHEARD_FAILURE.*/g)).toEqual([
      expect.stringMatching(/increment.*CL_INVALID_OPERATION/),
    ]);
  });
});

test('a failure that nobody has heard of gives a warning at process.exit() too', async () => {
  const result = await runToExit(async ({ driver, sleep, workbench }) => {
    const { increment, a, b } = await workbench();
    driver.refuse('clEnqueueNDRangeKernel', 'CL_INVALID_OPERATION');
    const launch = increment(a, b);
    while (launch.status === 'pending') await sleep(1);
    process.exit(0);
  });
  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining(code) });
});

test('small and large transfers reject when refused, and when they fail on the device', async () => {
  const { codes, live } = await run(async ({ createContext, driver, outcome }) => {
    const context = await createContext();
    const codes = [];
    for (const fault of ['refuse', 'failOnDevice']) {
      for (const length of [4, 1 << 20]) {
        driver[fault]('clEnqueueWriteBuffer', 'CL_INVALID_OPERATION');
        codes.push(await outcome(context.upload(new Int32Array(length))));
        driver[fault]('clEnqueueReadBuffer', 'CL_INVALID_OPERATION');
        codes.push(await outcome(context.allocate(Int32Array, length).read()));
      }
    }
    await context.close();
    return { codes, live: driver.ledger().live };
  });
  expect(codes).toEqual(Array(8).fill(code));
  expect(live).toEqual({});
});

test.each(['clEnqueueMarkerWithWaitList', 'clFlush', 'clGetEventInfo'])(
  'a command rejects when %s fails, and close still frees everything',
  async (call) => {
    const result = await run(
      async ({ createContext, driver, outcome }, call) => {
        const context = await createContext();
        const buffer = await context.upload(Int32Array.of(1));
        const other = await context.upload(Int32Array.of(2));
        driver.refuse(call, 'CL_INVALID_OPERATION');
        // The first command has an event of its own, and the second gets a marker.
        const copies = await outcome(Promise.all([buffer.copyTo(other), other.copyTo(buffer)]));
        await context.close();
        return { copies, live: driver.ledger().live };
      },
      { argument: call },
    );
    expect(result).toEqual({ copies: code, live: {} });
  },
);

describe('when memory runs out', () => {
  test.each([
    ['a fill', 'fill'],
    ['a transfer on another thread', 'upload'],
  ])('at first use, %s is tried again once the releases have ended', async (_name, use) => {
    const result = await run(
      async ({ createContext, driver }, use) => {
        const context = await createContext();
        // Too large to be released on this thread.
        const old = context.allocate(Uint8Array, 32 << 20, { zero: false });
        driver.limitBuffers(1);
        driver.holdUntilRefusal('clReleaseMemObject');
        old.dispose();
        const buffer =
          use === 'fill'
            ? context.allocate(Int32Array, 4)
            : await context.upload(new Int32Array(1 << 20));
        buffer.fill(3, { length: 2 });
        const data = [...(await buffer.read({ length: 4 }))];
        await context.close();
        return { data, refusals: driver.ledger().refusals };
      },
      { argument: use },
    );
    expect(result).toEqual({ data: [3, 3, 0, 0], refusals: 1 });
  });

  test('at first use, with nothing to release, the command rejects', async () => {
    const result = await run(async ({ createContext, driver, outcome }) => {
      const context = await createContext();
      const kept = await context.upload(Int32Array.of(1));
      driver.limitBuffers(1);
      const upload = await outcome(context.upload(Int32Array.of(2)));
      return { upload, data: [...(await kept.read())] };
    });
    expect(result).toEqual({ upload: 'CL_MEM_OBJECT_ALLOCATION_FAILURE', data: [1] });
  });
});

// NVIDIA's driver blocks the caller when about 1,020 commands of a queue are outstanding.
test.each([
  ['in one burst', false],
  ['one in each turn of the event loop', true],
])('launches made %s never fill the queue of a busy device', async (_name, yields) => {
  const { count, mostOutstanding } = await run(
    async ({ driver, nextTurn, workbench }, yields) => {
      const { increment, a } = await workbench();
      driver.stall();
      for (let launches = 0; launches < 3000; launches++) {
        increment(a, a);
        if (yields) await nextTurn();
      }
      driver.resume();
      const [count] = await a.read();
      return { count, mostOutstanding: driver.ledger().mostOutstanding };
    },
    { argument: yields },
  );
  expect(count).toBe(3000);
  expect(mostOutstanding).toBeGreaterThan(100);
  expect(mostOutstanding).toBeLessThan(1000);
});
