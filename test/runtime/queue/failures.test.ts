import { createContext, DeviceAssertionError, simulatedBoard } from 'clhost';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { runScript } from '../../support/child.js';
import { collectGarbage } from '../../support/contexts.js';

const context = await createContext();
const { kernels } = await context.build(`
  #include <clhost/assert.h>
  kernel void copy(global const int *x, global int *y) { y[get_global_id(0)] = x[get_global_id(0)]; }
  kernel void positive(global const int *x, global int *y) { assert(x[0] > 0); y[0] = 1; }`);
afterEach(() => context.finish().catch(() => undefined));
afterAll(() => context.close());

const one = { global: 1 };
const ints = (length = 1) => context.allocate(Int32Array, length);
const look = (read) =>
  read.then(
    (values) => [...values],
    () => 'rejected',
  );

/** For `after`. */
function failed(error = new Error('no input')) {
  const event = context.createUserEvent();
  event.fail(error);
  return event;
}

function spoiled(length = 1, range = {}) {
  const buffer = ints(length);
  buffer.fill(9, { ...range, after: failed() });
  return buffer;
}

describe('spoiled bytes', () => {
  test('reject every read, with the class and fields of the cause and the way out', async () => {
    const y = ints();
    const cause = await kernels.positive(one, ints(), y).catch((error) => error);
    for (let count = 0; count < 3; count++) {
      const error = await y.read().catch((error) => error);
      expect(error).toBeInstanceOf(DeviceAssertionError);
      expect(error).toMatchObject({ cause, code: 'CLHOST_ASSERTION', kernel: 'positive' });
      expect(error.message).toMatch(/assert\(x\[0] > 0\)[^]*buffer\.clearFailure\(\)/);
    }
  });

  test.each([
    ['the reason of an abort', AbortSignal.abort().reason, /AbortError: .*aborted/],
    ['a frozen error', Object.freeze(new RangeError('far')), /RangeError: far/],
    ['an object with no prototype', Object.create(null), /clearFailure/],
  ])('tell of %s', async (_name, cause, text) => {
    const y = ints();
    y.fill(1, { after: failed(cause) });
    const error = await y.read().catch((error) => error);
    expect(String(error)).toMatch(text);
    expect(error.cause).toBe(cause);
  });

  test.each([
    ['a write', (y) => y.write(Int32Array.of(0), { offset: 1 })],
    ['a fill', (y) => y.fill(0, { offset: 1, length: 1 })],
    ['a copy', (y) => ints().copyTo(y, { targetOffset: 1 })],
    [
      'a rectangle',
      (y) => y.writeRect(Int32Array.of(0), { shape: [3, 1], origin: [1, 0], size: [1, 1] }),
    ],
    ['clearFailure', (y) => y.clearFailure({ offset: 1, length: 1 })],
  ])('are cleared by %s, in call order and in its range only', async (_name, clear) => {
    const [y, after] = [ints(3), context.createUserEvent()];
    y.fill(9, { after });
    const before = y.read({ offset: 1, length: 1 });
    clear(y);
    const reads = [before, ...[0, 1, 2].map((offset) => y.read({ offset, length: 1 }))];
    after.fail();
    expect(await Promise.all(reads.map(look))).toEqual(['rejected', 'rejected', [0], 'rejected']);
  });

  test('are not cleared by a launch, which spoils only what it may write', async () => {
    const [x, y] = [ints(), spoiled()];
    await y.read().catch(() => undefined);
    await expect(kernels.copy(one, x, y)).rejects.toThrow('no input');
    expect([await look(x.read()), await look(y.read())]).toEqual([[0], 'rejected']);
  });

  test('are not given to a kernel once the failure is known', async () => {
    const [x, y] = [spoiled(), await context.upload(Int32Array.of(7))];
    kernels.copy(one, x, y);
    y.clearFailure();
    expect(await look(y.read())).toEqual([7]);
  });

  test('of a rectangle leave out what lies between its rows', async () => {
    const y = ints(4);
    const column = (x) => ({ shape: [2, 2], origin: [x, 0], size: [1, 2] });
    y.writeRect(Int32Array.of(1, 2), { ...column(0), after: failed() });
    const both = () => Promise.all([0, 1].map((x) => look(y.readRect(column(x)))));
    expect(await both()).toEqual(['rejected', [0, 0]]);
    y.writeRect(Int32Array.of(3, 4), column(0));
    expect(await look(y.read())).toEqual([3, 0, 4, 0]);
  });

  test('do not come back with memory from the pool', async () => {
    const old = spoiled(77);
    await old.read().catch(() => undefined);
    old.dispose();
    expect(await context.allocate(Int32Array, 77, { zero: false }).read()).toHaveLength(77);
  });

  test('fail finish for a launch that is made after the failure was heard of', async () => {
    const x = spoiled();
    await x.read().catch(() => undefined);
    await context.finish();
    kernels.copy(one, x, ints());
    await expect(context.finish()).rejects.toThrow(/no input[^]*clearFailure/);
  });
});

describe('clearFailure', () => {
  test('waits for no queue', async () => {
    const [y, after] = [spoiled(), context.createUserEvent()];
    ints().fill(1, { after });
    y.clearFailure();
    expect(await look(y.read({ queue: context.createQueue() }))).toEqual([0]);
    after.complete();
  });

  test('can be pending any number of times', async () => {
    const [y, after] = [ints(), context.createUserEvent()];
    y.fill(1, { after });
    for (let count = 0; count < 20_000; count++) y.clearFailure();
    after.fail();
    expect(await look(y.read())).toEqual([0]);
  });
});

describe('a command after a failure never runs', () => {
  test('also if that is a launch of its own queue, which fails on the device', async () => {
    const precious = await context.upload(Int32Array.of(42));
    const wipe = precious.fill(0, { after: kernels.positive(one, ints(), ints()) });
    await expect(wipe).rejects.toThrow(DeviceAssertionError);
    precious.clearFailure();
    expect(await look(precious.read())).toEqual([42]);
  });

  test.each([false, true])('also by way of a barrier, with a listener: %s', async (listens) => {
    const [precious, after] = [await context.upload(Int32Array.of(42)), context.createUserEvent()];
    const lost = ints().fill(1, { after });
    const slow = context.createUserEvent();
    ints().fill(1, { after: slow });
    const wipe = precious.fill(0, { after: context.queue.barrier() });
    after.fail(new Error('no input'));
    if (listens) await lost.catch(() => undefined);
    slow.complete();
    await expect(wipe).rejects.toThrow('no input');
    precious.clearFailure();
    expect(await look(precious.read())).toEqual([42]);
  });
});

describe('an uncorrectable memory error', () => {
  test.each([false, true])('spoils the buffers, with a listener: %s', async (listens) => {
    const board = await simulatedBoard();
    const own = await createContext({ devices: [board] });
    own.on('notify', () => undefined);
    if (listens) own.on('deviceException', () => undefined);
    const [x, y] = [await own.upload(Int32Array.of(1)), own.allocate(Int32Array, 1)];
    y.fill(2);
    board.inject('ecc-uncorrectable');
    await expect(x.read()).rejects.toMatchObject({ code: 'CLHOST_MEMORY_ERROR' });
    // That fill may have run before the error.
    expect(await look(y.read())).toBe('rejected');
    y.fill(3);
    expect([await look(y.read()), await look(own.allocate('int', 1).read())]).toEqual([[3], [0]]);
    await own.close();
  });

  test('that nothing hears of rejects close, and a correctable one does not', async () => {
    const board = await simulatedBoard();
    const own = await createContext({ devices: [board] });
    own.on('notify', () => undefined);
    const x = await own.upload(Int32Array.of(1));
    board.inject('ecc-correctable');
    expect(await look(x.read())).toEqual([1]);
    board.inject('ecc-uncorrectable');
    await expect(own.close()).rejects.toThrow(/uncorrectable memory error/);
  });
});

describe('the exit status', () => {
  const start = `
    import { createContext } from 'clhost';
    let context = await createContext();
    const after = context.createUserEvent();
    const lost = context.allocate(Int32Array, 1).fill(1, { after });
    after.fail(new Error('no input'));`;
  const settled = `while (lost.status === 'pending') await new Promise(setImmediate);`;

  test.each([
    ['is 1 if nothing heard of a failure', '', 1],
    ['stays what the script has set', 'process.exitCode = 5;', 5],
    ['stays what process.exit is given', `${settled} process.exit(0);`, 0],
    [
      'is 0 if the script hears of it at the last moment',
      `process.once('beforeExit', () => setTimeout(() => lost.catch(() => {}), 1));`,
      0,
    ],
  ])('%s', async (_name, rest, code) => {
    expect(await runScript(start + rest)).toMatchObject({ code });
  });

  test('is 1 if the context was collected, and the script runs on', async () => {
    const script = `
      import { createContext } from 'clhost';
      await createContext().then((context) => {
        const after = context.createUserEvent();
        context.allocate(Int32Array, 1).fill(1, { after });
        after.fail(new Error('no input'));
      });
      let warned;
      process.on('warning', ({ code }) => (warned = code));
      for (; !warned; gc()) await new Promise((resolve) => setTimeout(resolve, 5));
      console.log(warned);`;
    expect(await runScript(script)).toMatchObject({ code: 1, stdout: 'CLHOST_UNHEARD_FAILURE\n' });
  });
});

describe('a context that nothing else refers to stays open', () => {
  test('while a command of it is pending, and no longer', async () => {
    const after = context.createUserEvent();
    const [read, weak] = await createContext().then((own) => [
      own.allocate(Int32Array, 1).read({ after }).event,
      new WeakRef(own),
    ]);
    await collectGarbage();
    after.complete();
    expect(await look(read.completion)).toEqual([0]);
    await collectGarbage();
    expect(weak.deref()).toBeUndefined();
  });

  test('while a user event of it is in reach', async () => {
    const event = await createContext().then((own) => own.createUserEvent());
    await collectGarbage();
    expect(event.status).toBe('pending');
    event.complete();
  });
});
