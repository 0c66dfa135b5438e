import { randomFillSync } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { createContext } from 'clhost';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { basics, collectGarbage, detach } from '../../support/contexts.js';
import { withCopyEngines } from '../../support/copy-engines.js';
import { holdInDriver } from '../../support/held-queue.js';
import { needs } from '../../support/prerequisites.js';

const [KiB, MiB] = [1024, 1024 ** 2];
const random = (size) => randomFillSync(new Uint8Array(size));
const same = (a, b) => expect(Buffer.compare(a, b)).toBe(0);

const context = withCopyEngines(await createContext());
const { kernels } = await context.build(basics);
afterAll(() => context.close());
needs('a driver that compiles kernels');

describe('transfers to a separate memory', () => {
  const edges = [32 * KiB, MiB, 4 * MiB].flatMap((size) => [size - 1, size, size + 1]);
  test.each([...edges, 9 * MiB, 21 * MiB + 5, 70 * MiB + 3])(
    'move %i bytes and no others',
    async (length) => {
      const data = random(length + 1).subarray(1);
      const buffer = context.allocate(Uint8Array, length + 8);
      await context.finish();
      await buffer.write(data, { offset: 3 });
      const into = new Uint8Array(length + 10).fill(9);
      await buffer.read(into.subarray(1, -1));
      same(into, Buffer.concat([Buffer.of(9, 0, 0, 0), data, Buffer.of(0, 0, 0, 0, 0, 9)]));
      buffer.dispose();
    },
  );

  test.each([true, false])('copy a write of 1 MiB at once (device idle: %s)', async (idle) => {
    const buffer = context.allocate(Int32Array, MiB / 4);
    await context.finish();
    if (!idle) buffer.write(new Int32Array(MiB / 4), { queue: context.createQueue() });
    const data = new Int32Array(MiB / 4).fill(5);
    buffer.write(data);
    detach(data.fill(6));
    expect((await buffer.read()).every((value) => value === 5)).toBe(true);
  });

  test('keep their place among launches that nobody awaits', async () => {
    const length = 3 * MiB;
    const buffer = context.allocate(Int32Array, length, { zero: false });
    const reads = [1, 2, 3].map((value) => {
      buffer.write(new Int32Array(length).fill(value));
      kernels.shift({ global: length }, 1, buffer);
      return buffer.read();
    });
    const distinct = (await Promise.all(reads)).map((data) => [...new Set(data)]);
    expect(distinct).toEqual([[3], [5], [7]]);
  });

  test('share their chunks between queues', async () => {
    const arrays = [1, 2, 3].map((n) => random(11 * MiB + n));
    const copies = arrays.map(async (array) => {
      const queue = context.createQueue();
      return (await context.upload(array, { queue })).read({ queue });
    });
    (await Promise.all(copies)).forEach((copy, index) => same(copy, arrays[index]));
  });

  test('reject when a borrowed array was detached before their turn', async () => {
    const buffer = context.allocate(Int32Array, 3 * MiB);
    kernels.spin({ global: 1 }, buffer);
    const data = new Int32Array(3 * MiB);
    const written = buffer.write(data, { borrow: true });
    detach(data);
    await expect(written).rejects.toThrow(/detached/);
  });

  test('have device times on a profiling queue', async () => {
    await needs("a device's clock");
    const queue = context.createQueue({ profiling: true });
    const written = context.allocate(Uint8Array, 11 * MiB).write(random(11 * MiB), { queue });
    await written;
    expect(written.profile.started).toBeGreaterThan(0n);
    expect(written.profile.ended).toBeGreaterThan(written.profile.started);
  });
});

describe("transfers to the host's own memory", () => {
  test('of up to 1 MiB go straight to the array, unless a worker has commands', async () => {
    await using shared = await createContext();
    // Only a CPU copies on the threads that run kernels.
    await needs('a CPU');
    const data = random(MiB);
    const buffer = await shared.upload(data);
    const arrivesInCall = async () => {
      const into = new Uint8Array(MiB);
      const reading = buffer.read(into);
      const arrived = Buffer.compare(into, data) === 0;
      same(await reading, data);
      return arrived;
    };
    expect(await arrivesInCall()).toBe(true);
    const script = `import('clhost').then(async ({ createContext }) => {
      const { parentPort } = require('node:worker_threads');
      const context = await createContext();
      const go = context.createUserEvent();
      context.allocate('int', 1).fill(1, { after: [go] });
      parentPort.once('message', () => (go.complete(), context.close())).postMessage('busy');
    })`;
    const worker = new Worker(script, { eval: true, execArgv: [] });
    await once(worker, 'message');
    expect(await arrivesInCall()).toBe(false);
    worker.postMessage('go');
    await once(worker, 'exit');
    expect(await arrivesInCall()).toBe(true);
  });

  test.for([MiB + 1, 8 * MiB, 8 * MiB + 1])(
    'of %i bytes wait for the driver with the event loop turning',
    async (length) => {
      await using shared = await createContext();
      await needs('a device of PoCL');
      const [data, into] = [random(length), new Uint8Array(length)];
      const buffer = shared.allocate(Uint8Array, length + 3);
      const transfers = [
        () => buffer.write(data, { offset: 3, borrow: true }),
        () => buffer.read(into, { offset: 3 }),
      ];
      for (const transfer of transfers) {
        await shared.finish();
        const [release, ended] = [holdInDriver(shared.queue), vi.fn()];
        const done = transfer().then(ended);
        await setTimeout(20);
        expect(ended).not.toHaveBeenCalled();
        release();
        await done;
      }
      same(into, data);
    },
  );
});

describe('a pinned buffer', () => {
  test('starts as zeros, and is mapped in call order', async () => {
    const buffer = await context.allocatePinned(Int32Array, 1000);
    const zeros = buffer.map((array) => array.every((value) => value === 0), { access: 'read' });
    buffer.map((array) => array.fill(3), { access: 'overwrite' });
    kernels.shift({ global: 1000 }, 1, buffer);
    buffer.map((array) => (array[999] += 10));
    kernels.shift({ global: 1000 }, 0, buffer);
    const ends = buffer.map((array) => [array.constructor, array.length, array[0], array[999]]);
    expect([await zeros, await ends]).toEqual([true, [Int32Array, 1000, 14, 34]]);
    expect((await buffer.read())[999]).toBe(34);
  });

  test('lends an array that cannot be detached, and is harmless afterwards', async () => {
    await using own = await createContext();
    const buffer = await own.allocatePinned('float4', 8);
    const array = await buffer.map((array) => array);
    expect(() => detach(array)).toThrow();
    await own.close();
    expect(array.fill(1)).toHaveLength(32);
    expect(() => buffer.map(() => 0)).toThrow(/closed/);
  });

  test('passes on what the function throws, and refuses an async one', async () => {
    const buffer = await context.allocatePinned(Int32Array, 4);
    const access = 'read';
    await expect(buffer.map(() => JSON.parse('{'), { access })).rejects.toThrow(SyntaxError);
    await expect(buffer.map(async () => 0, { access })).rejects.toThrow(/must not be async/);
    expect(() => buffer.map(7)).toThrow(/needs a function/);
    expect(() => buffer.map(() => 0, { access: 'write' })).toThrow(/'overwrite'/);
    expect([...(await buffer.read())]).toEqual([0, 0, 0, 0]);
  });

  test('does not show the function what a failed command was to write', async () => {
    const buffer = await context.allocatePinned(Int32Array, 4);
    const [after, visit] = [context.createUserEvent(), vi.fn()];
    buffer.fill(1, { after });
    after.fail(new Error('lost'));
    await expect(buffer.map(visit)).rejects.toThrow('lost');
    expect(visit).not.toHaveBeenCalled();
  });

  test.each([0, 4])(
    'calls the function only after map has returned (length %i)',
    async (length) => {
      const buffer = await context.allocatePinned(Int32Array, length);
      const mapped = buffer.map(() => mapped.status);
      expect(await mapped).toBe('pending');
    },
  );

  test('gives its memory back when disposed, though a kernel last used it', async () => {
    const buffer = await context.allocatePinned(Int32Array, 4);
    kernels.shift({ global: 4 }, 1, buffer);
    const memory = await buffer.map((array) => new WeakRef(array.buffer));
    buffer.dispose();
    await expect.poll(() => collectGarbage().then(() => !memory.deref())).toBe(true);
    expect(() => buffer.map(() => 0)).toThrow(/disposed/);
  });

  test('gives a large array back without waiting for other garbage', async () => {
    const buffer = await context.allocatePinned(Uint8Array, 64 * MiB);
    let freed = false;
    const registry = new FinalizationRegistry(() => (freed = true));
    await buffer.map((array) => registry.register(array.buffer));
    buffer.dispose();
    await expect.poll(() => registry && freed, { timeout: 30_000 }).toBe(true);
  });

  test('may be empty, but not over the limit', async () => {
    expect(await (await context.allocatePinned('int', 0)).map(({ length }) => length)).toBe(0);
    await expect(context.allocatePinned('char', context.maxAllocation + 1)).rejects.toThrow(
      /limit/,
    );
  });
});

test('a write has reached the device when another queue reads it', async () => {
  await using own = withCopyEngines(await createContext());
  const queue = own.createQueue();
  // Intel's CPU runtime returns from a small blocking write before it has made it.
  for (const length of [4, 20_000]) {
    const [buffer, data] = [own.allocate(Int32Array, length), new Int32Array(length)];
    let stale = 0;
    for (let turn = 1; turn <= 300; turn++) {
      await buffer.write(data.fill(turn));
      if ((await buffer.read({ offset: length - 1, queue }))[0] !== turn) stale++;
    }
    expect(stale).toBe(0);
  }
});
