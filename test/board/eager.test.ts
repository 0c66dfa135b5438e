import { getDevice } from 'clhost';
import { describe, expect, test } from 'vitest';
import { runScript } from '../support/child.js';
import { collectGarbage } from '../support/contexts.js';
import { folderWith } from '../support/folders.js';
import { useTestIcd } from '../support/test-icd/index.js';
import { binaries, next, open, quickBoard, scriptedBoard, sourceOf, valuesOf } from './support.js';

describe('on a board', () => {
  test('starts before the build returns, which does not wait for it', async () => {
    const board = Object.assign(await scriptedBoard(), { hold: true });
    const { context, events } = await open(board.device);
    const program = await context.build(sourceOf('add'));
    expect([board.calls, events]).toEqual([['before add', 'program add'], []]);
    await board.began;
    board.release();
    const [{ device, profile, ...rest }] = await program.ready;
    expect(device).toBe(board.device);
    expect(rest.program).toBe(program);
    const times = [profile.queued, profile.submitted, profile.started, profile.ended];
    expect(times.slice(1).every((time, index) => time >= times[index])).toBe(true);
    expect(events).toEqual(['add, lost']);
  });

  test('loads the first program on each board, and later ones at their first launch', async () => {
    const [a, b] = [await quickBoard(), await quickBoard()];
    const { load, upload, events } = await open([a, b]);
    const first = await load('add', undefined, { devices: [a] });
    const second = await load('triple');
    const third = await load('flip');
    const loaded = await Promise.all([first, second, third].map(({ program }) => program.ready));
    expect(loaded.map((list) => list.map(({ device }) => device.id))).toEqual([[a.id], [b.id], []]);
    await first(await upload(1), 1);
    expect(events).toHaveLength(2);
    await third(await upload(1), 1);
    expect(events.slice(2)).toEqual(['flip']);
  });

  test('programs the boards of a context side by side, while it has no buffers', async () => {
    const boards = [await scriptedBoard(), await scriptedBoard()].map((board) =>
      Object.assign(board, { hold: true }),
    );
    const { program } = await (await open(boards.map(({ device }) => device))).load('add');
    await Promise.all(boards.map(({ began }) => began));
    for (const board of boards) board.release();
    expect(await program.ready).toHaveLength(2);
  });

  test('takes the next program once the resident one is freed', async () => {
    const { load, events } = await open(await quickBoard());
    const { program } = await load('add');
    await program.ready;
    program.dispose();
    await (
      await load('flip')
    ).program.ready;
    expect(events).toEqual(['add', 'flip']);
  });

  test('keeps a program alive that is disposed of and forgotten meanwhile', async () => {
    const board = Object.assign(await scriptedBoard(), { hold: true });
    const { context } = await open(board.device);
    await context.loadBinary(binaries.add).then((program) => program.dispose());
    await Promise.all([board.began, collectGarbage()]);
    const programmed = next(context, 'programmed');
    board.release();
    expect(Object.keys((await programmed).program.kernels)).toEqual(['add']);
  });

  test("reports a failure to 'notify' and to `ready`, and the first launch tries again", async () => {
    const board = await quickBoard();
    const { context, load, upload } = await open(board);
    board.inject('programming');
    const [add, message] = await Promise.all([load('add'), next(context, 'notify')]);
    expect(message).toMatch(/could not be programmed/);
    await expect(add.program.ready).rejects.toThrow(/injected fault/);
    const x = await upload(1);
    add(x, 1);
    expect(await valuesOf(x)).toEqual([2]);
  });

  test.each([
    [{ eagerProgramming: false }],
    [{ compilerMode: 'offline-create-library' }],
    [{ compilerMode: 'preloaded' }],
  ])('does not happen with %j', async (options) => {
    const { load, events } = await open(await quickBoard(), {
      libraryRoot: folderWith(),
      ...options,
    });
    expect([await (await load('add')).program.ready, events]).toEqual([[], []]);
  });

  test('`program: true` programs whatever was there, before the call returns', async () => {
    const { load, events } = await open(await quickBoard(), { eagerProgramming: false });
    await load('add', undefined, { program: true });
    await load('flip', undefined, { program: true });
    expect(events).toEqual(['add', 'flip']);
    const preloaded = await open(await quickBoard(), { compilerMode: 'preloaded' });
    await expect(preloaded.load('add', undefined, { program: true })).rejects.toThrow(
      /'preloaded' does not program/,
    );
  });
});

describe('on an ordinary device', () => {
  test('is reported for the first program only, and takes no memory of the user', async () => {
    const { context, load, events } = await open(await getDevice());
    const [add, flip] = [await load('add'), await load('flip')];
    expect(await add.program.ready).toMatchObject([{ preservedMemory: true }]);
    expect([await flip.program.ready, events, context.liveBytes]).toEqual([[], ['add'], 0]);
  });
});

test.each([
  ['a board', () => quickBoard({ programmingTime: 50 })],
  ['an ordinary device', () => getDevice()],
])('`finish` waits for it on %s', async (_, device) => {
  const { context, load, events } = await open(await device());
  await load('add');
  await context.finish();
  expect(events).toEqual(['add']);
});

describe('with a driver that keeps a ledger', () => {
  const { run } = useTestIcd();

  test('uses the queue once, launches nothing, and gives way to real work', async () => {
    const result = await run(
      async ({ createContext, driver, outcome }, source) => {
        const buffers = [];
        driver.refuse('clEnqueueNDRangeKernel', 'CL_OUT_OF_RESOURCES');
        for (const [eagerProgramming, busy] of [
          [false, false],
          [true, false],
          [true, true],
        ]) {
          const context = await createContext({ eagerProgramming });
          const before = driver.ledger().created.buffers ?? 0;
          const program = await context.build(source);
          const gate = busy && context.createUserEvent();
          if (gate) context.allocate(Int32Array, 1, { zero: false }).fill(0, { after: gate });
          await program.ready;
          if (gate) gate.complete();
          buffers.push((driver.ledger().created.buffers ?? 0) - before - Number(busy));
          await outcome(context.close());
        }
        const { refusals, live } = driver.ledger();
        return { buffers, refusals, live };
      },
      { argument: sourceOf('add') },
    );
    expect(result).toEqual({ buffers: [0, 1, 0], refusals: 0, live: {} });
  });
});

describe('a script', () => {
  const start = (devices) => `import { createContext, simulatedBoard } from 'clhost';
    const context = await createContext({ devices: ${devices} });
    context.on('programmed', () => console.log('programmed'));
    await context.upload(new Uint8Array(4 << 20));
    await context.build(${JSON.stringify(sourceOf('add'))});`;
  const board = (time) =>
    `[await simulatedBoard({ preservesMemory: false, programmingTime: ${time} })]`;
  const inWorker = (script) => `import { Worker } from 'node:worker_threads';
    const text = ${JSON.stringify(`${script} (await import('node:worker_threads')).parentPort.postMessage(0);`)};
    const worker = new Worker(text, { eval: true, execArgv: ['--input-type=module'] });
    worker.on('message', () => worker.terminate());`;

  test.concurrent.each([
    ['ends by itself, once its board is programmed', start(board(50)), 'programmed\n'],
    ['exits while its board is being programmed', `${start(board(1e6))} process.exit();`, ''],
    [
      'exits while an ordinary device is made ready',
      `${start(undefined)} setImmediate(() => process.exit()); context.removeAllListeners();`,
      '',
    ],
    ['ends a worker whose board is being programmed', inWorker(start(board(1e6))), ''],
  ])('%s', async (_, script, stdout) => {
    expect(await runScript(script)).toEqual({ code: 0, signal: null, stdout, stderr: '' });
  });
});
