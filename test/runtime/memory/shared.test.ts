import { createContext, struct } from 'clhost';
import { map, sum } from 'clhost/algorithms';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { goBetween } from '../../../ffi/teardown.js';
import { evaluate } from '../../support/child.js';
import { collectGarbage } from '../../support/contexts.js';
import { needs } from '../../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());
const supported = !!context.devices[0].info.svmCapabilities?.length;

const Link = struct('Link', { value: 'int*', next: 'Link*' });

test('says so where the device has no shared memory', async () => {
  await needs('a device without shared virtual memory');
  expect(() => context.allocate('int', 1, { shared: true })).toThrow(/no shared virtual memory/);
});

describe('shared buffers', async () => {
  needs('shared virtual memory');
  const source = `${Link.declaration}
    kernel void number(global const Link *link, int from) {
      for (; link; link = link->next) *link->value = from++;
    }
    kernel void point(global Link *links, global int *values) {
      size_t i = get_global_id(0);
      links[i].value = values + i;
      links[i].next = links + i + 1;
    }
    kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }`;
  const { kernels } = supported ? await context.build(source) : {};
  function shared(type, length) {
    const buffer = context.allocate(type, length, { shared: true });
    onTestFinished(() => buffer.dispose());
    return buffer;
  }

  /** A list whose values are the elements of a buffer, from the last to the first. */
  function list() {
    const [links, values] = [shared(Link, 3), shared('int', 4)];
    const link = (i) => ({ value: values.addressOf(i), next: i ? links.addressOf(i - 1) : 0n });
    links.write(Link.encode([0, 1, 2].map(link)));
    const first = shared(Link, 1);
    first.fill(link(3));
    return { links, values, first };
  }

  test('hold pointers that a kernel follows, in call order across queues', async () => {
    const { values, first } = list();
    const queue = context.createQueue();
    const reads = [10, 20].map((from) => {
      kernels.number({ global: 1, queue }, first, from);
      return values.read();
    });
    expect(await Promise.all(reads)).toEqual([
      Int32Array.of(13, 12, 11, 10),
      Int32Array.of(23, 22, 21, 20),
    ]);
  });

  test('have the same addresses for a kernel as for the host, in parts too', async () => {
    const skipped = context.subBufferAlignment / 4;
    const [links, whole] = [shared(Link, 2), shared('int', skipped + 2)];
    using values = whole.subBuffer(skipped);
    kernels.point({ global: 2 }, links, values);
    expect(Link.decode(await links.read())).toEqual([
      { value: values.addressOf(), next: links.addressOf(1) },
      { value: whole.addressOf(skipped + 1), next: links.addressOf(2) },
    ]);
  });

  test('last until the launches that name them have ended, and no longer', async () => {
    const { links, values, first } = list();
    const left = context.liveBytes - links.byteLength - values.byteLength;
    kernels.number({ global: 1, indirect: [links, values] }, first, 1);
    links.dispose();
    const read = values.read();
    values.dispose();
    expect(await read).toEqual(Int32Array.of(4, 3, 2, 1));
    expect(context.liveBytes).toBeLessThanOrEqual(left);
  });

  test('whose address was taken outlast a dispose while a launch is pending', async () => {
    const { links, values, first } = list();
    const after = context.createUserEvent();
    kernels.number({ global: 1, after, queue: context.createQueue() }, first, 1);
    const before = context.liveBytes;
    links.dispose();
    expect(context.liveBytes).toBe(before);
    after.complete();
    expect(await values.read()).toEqual(Int32Array.of(4, 3, 2, 1));
  });

  test('whose address was taken are not collected', async () => {
    await using own = await createContext();
    own.allocate('uchar', 100, { shared: true }).addressOf();
    own.allocate('uchar', 11, { shared: true });
    await own.finish();
    await expect.poll(() => collectGarbage().then(() => own.liveBytes)).toBe(100);
  });

  test.each([false, true])(
    'whose address only a kernel took are ordered (`indirect`: %s)',
    async (isListed) => {
      const [links, values] = [shared(Link, 2), shared('int', 2)];
      kernels.point({ global: 2 }, links, values);
      links.as('ulong').fill(0n, { offset: 3 });
      const after = context.createUserEvent();
      kernels.number(
        { global: 1, indirect: isListed ? values : undefined, after, queue: context.createQueue() },
        links,
        5,
      );
      const read = values.read();
      after.complete();
      expect(await read).toEqual(Int32Array.of(5, 6));
    },
  );

  function failing() {
    const after = context.createUserEvent();
    after.fail(new Error('No data'));
    return after;
  }

  test('that are spoiled fail only the launches that can reach them', async () => {
    const { values, first } = list();
    const x = await context.upload(Int32Array.of(1, 2));
    values.fill(1, { after: failing() });
    kernels.twice({ global: 2 }, x);
    context.defer(Promise.resolve(), { writes: [x] }, () => kernels.twice({ global: 2 }, x));
    expect(await sum(map('x + 1', { x }))).toBe(14n);
    await expect(kernels.twice({ global: 2 }, values)).rejects.toThrow('No data');
    await expect(kernels.twice({ global: 2, indirect: values }, x)).rejects.toThrow('No data');
    await expect(kernels.number({ global: 1 }, first, 1)).rejects.toThrow('No data');
  });

  test('are spoiled only by the failed launches that can reach them', async () => {
    const { values, first } = list();
    const unrelated = kernels.twice({ global: 1, after: failing() }, context.allocate('int', 1));
    await expect(unrelated).rejects.toThrow('No data');
    expect(await values.read()).toEqual(new Int32Array(4));
    kernels.number({ global: 1, after: failing() }, first, 1);
    await expect(values.read()).rejects.toThrow('No data');
  });

  test.each(['', 'process.exit()'])('are freed when a worker ends (%s)', async (ending) => {
    const worker = `import('clhost').then(async ({ createContext }) => {
      const context = await createContext();
      await (globalThis.kept = context.allocate('int', 4, { shared: true })).fill(1);
      globalThis.part = kept.subBuffer(0, 1);
      kept.fill(2);
      process.on('exit', () => (require('node:worker_threads').workerData[0] = context.liveBytes));
      ${ending}
    })`;
    const liveBytes = await evaluate(`
      const { Worker } = await import('node:worker_threads');
      const workerData = new Int32Array(new SharedArrayBuffer(4)).fill(-1);
      new Worker(${JSON.stringify(worker)}, { eval: true, workerData, execArgv: [] })
        .on('exit', () => console.log(workerData[0]));`);
    expect(liveBytes).toBe(0);
  });

  test('are freed when their worker is terminated, once its commands have ended', async () => {
    await needs({ 'a runtime that exports zlib': !!goBetween() });
    // A GPU's memory does not show in the process's.
    await needs('a CPU');
    const worker = `import('clhost').then(async ({ createContext }) => {
      const context = await createContext();
      const early = context.createQueue();
      context.allocate('int', 4, { shared: true }).dispose();
      await (globalThis.kept = context.allocate('uchar', 2 ** 27, { shared: true })).fill(1);
      for (let value = 0; value < 40; value++) kept.fill(value, { queue: early });
      setInterval(() => require('node:worker_threads').parentPort.postMessage(process.memoryUsage.rss()), 1);
    })`;
    const freed = await evaluate(`
      const [{ Worker }, { once }] = [await import('node:worker_threads'), await import('node:events')];
      const worker = new Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [] });
      const [held] = await once(worker, 'message');
      await worker.terminate();
      console.log(held - process.memoryUsage.rss());`);
    expect(freed).toBeGreaterThan(2 ** 27);
  });

  test('can be freed after a launch, and the kernel launched without them', async () => {
    const [links, values, gone] = [shared(Link, 1), shared('int', 1), shared('int', 2 ** 20)];
    await kernels.point({ global: 1, indirect: gone }, links, values);
    gone.dispose();
    links.as('uchar').fill(0);
    kernels.point({ global: 1 }, links, values);
    expect(Link.decode(await links.read())[0].value).toBe(values.addressOf());
  });

  test('are uploaded, filled and copied as other buffers are', async () => {
    const data = new Int32Array(2 ** 19).map((_, index) => index);
    const buffer = await context.upload(data, { shared: true });
    const plain = context.allocate('int', 3);
    buffer.fill(7, { offset: data.length - 1 });
    buffer.copyTo(plain, { offset: data.length - 3 });
    expect(await plain.read()).toEqual(Int32Array.of(data.length - 3, data.length - 2, 7));
    expect(buffer.addressOf(2) - buffer.addressOf()).toBe(8n);
    expect(await shared('int', 0).read()).toHaveLength(0);
  });

  test('are freed with their context, and refused by another', async () => {
    const other = await createContext();
    const foreign = other.allocate('int', 4, { shared: true });
    const { first } = list();
    expect(() => kernels.number({ global: 1, indirect: foreign }, first, 0)).toThrow(
      /another context/,
    );
    await other.close();
    expect(other.liveBytes).toBe(0);
    expect(() => foreign.addressOf()).toThrow(/disposed/);
  });

  test('are the only buffers that have addresses, or can be indirect', () => {
    const plain = context.allocate('int', 1);
    const { first, values } = list();
    const launch = (indirect) => () => kernels.number({ global: 1, indirect }, first, 0);
    expect(() => plain.addressOf()).toThrow(/shared: true/);
    expect(() => values.addressOf(5)).toThrow(/past the end of a buffer of 4/);
    expect(launch([plain])).toThrow(/'indirect': the buffer is not shared/);
    expect(launch([values.addressOf()])).toThrow(/needs shared buffers/);
    expect(() => shared('uchar', context.maxAllocation + 1)).toThrow(RangeError);
  });
});
