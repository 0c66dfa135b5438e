import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { evaluate, root, runScript } from '../../support/child.js';
import { needs } from '../../support/prerequisites.js';

const start = `
  import { createContext } from 'clhost';
  const context = await createContext();
  const { kernels } = await context.build(String.raw\`
    kernel void greet(int k) { printf("%v2hld %s %d %.2f\\n", (int2)(1, 2), "item", k, 0.5f); }
    kernel void count(int k) { printf("line %d\\n", k + (int)get_global_id(0)); }\`);`;

test('is on standard output by the time the launch is complete', async () => {
  const script = `${start}
    console.log('before');
    await kernels.greet({ global: 1 }, 7);
    console.log('after');`;
  expect(await runScript(script)).toMatchObject({
    code: 0,
    stdout: 'before\n1,2 item 7 0.50\nafter\n',
  });
});

test('loses no line of launches that nothing awaits', async () => {
  const { stdout } = await runScript(
    `${start} for (let k = 0; k < 1000; k += 100) kernels.count({ global: 100 }, k);`,
  );
  const expected = Array.from({ length: 1000 }, (_, k) => `line ${k}`);
  expect(stdout.trim().split('\n').sort()).toEqual(expected.sort());
});

const counting = `${start} for (let k = 0; k < 50_000; k += 1000) kernels.count({ global: 1000 }, k);`;
const inWorker = `import { Worker } from 'node:worker_threads';
  new Worker(${JSON.stringify(counting)}, { eval: true });`;
const headers = { 'say.h': 'void say(int k) { printf("line %d\\n", k); }' };
const source = '#include "say.h"\nkernel void count(int k) { say(k + get_global_id(0)); }';
const inHeader = `const context = await (await import('clhost')).createContext();
  process.stdout.write('');
  const { kernels } = await context.build(...${JSON.stringify([source, { headers }])});
  for (let k = 0; k < 50_000; k += 1000) kernels.count({ global: 1000 }, k);`;

test.each([
  ['a header', inHeader],
  ['the main thread', counting],
  ['a worker', inWorker],
])('loses nothing from %s to a reader that falls behind', async (_where, script) => {
  const { stdout } = spawn(process.execPath, ['--input-type=module', '--eval', script], {
    cwd: root,
  });
  await once(stdout, 'readable');
  await setTimeout(1500);
  expect((await text(stdout)).match(/^line \d+$/gm)).toHaveLength(50_000);
});

const manyLines = `${start} await kernels.count({ global: 60_000, local: 100 }, 0);`;

test('keeps the lines of one launch whole when they are more than a pipe holds', async () => {
  await needs('a printf with no limit of calls');
  const script = `${manyLines} await kernels.count({ global: 59_999 }, 60_000);`;
  const { stdout } = spawn(process.execPath, ['--input-type=module', '--eval', script], {
    cwd: root,
  });
  await once(stdout, 'readable');
  await setTimeout(500);
  const lines = new Set((await text(stdout)).split('\n'));
  const all = Array.from({ length: 119_999 }, (_, k) => `line ${k}`);
  expect(all.filter((line) => !lines.has(line))).toEqual([]);
});

test.each([false, true])(
  'keeps a printing kernel in its place, with its times (outOfOrder: %s)',
  async (outOfOrder) => {
    const result = await evaluate(`
      import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels } = await context.build(\`
        kernel void add(global uint *x) { x[get_global_id(0)] += 1; }
        kernel void triple(global uint *x) { if ((x[get_global_id(0)] *= 3) == 0) printf("zero"); }\`);
      const queue = context.createQueue({ profiling: true, outOfOrder: ${outOfOrder} });
      const x = await context.upload(new Uint32Array(50_001));
      let last;
      for (let round = 0; round < 10; round++) {
        kernels.add({ global: x.length, queue }, x);
        last = kernels.triple({ global: x.length, queue }, x);
      }
      const values = [...new Set(await x.read({ queue }))];
      await last;
      const { started, ended } = last.profile;
      console.log(JSON.stringify({ values, tookTime: ended > started }));`);
    expect(result).toEqual({ values: [(3 ** 11 - 3) / 2], tookTime: true });
  },
);

test('a kernel that can print builds with standard output closed', async () => {
  const script = `${start}
    (await import('node:fs')).closeSync(1);
    await context.build('kernel void say() { printf("x"); }');
    console.error('built');`;
  expect(await runScript(script)).toMatchObject({ stderr: expect.stringMatching(/^built/) });
});

test('a worker can be terminated while it launches such a kernel on a shared buffer', async () => {
  await needs('shared virtual memory');
  await needs('a driver that compiles kernels');
  const worker = `import('clhost').then(async ({ createContext }) => {
    const context = await createContext();
    const { kernels } = await context.build(\`kernel void spin(volatile global int *x, int n) {
      for (int i = 0; i < n; i++) x[i & 0xfffff]++;
      if (n < 0) printf("never");
    }\`);
    const x = context.allocate('int', 2 ** 24, { shared: true });
    await kernels.spin({ global: 1 }, x, 1);
    for (let count = 0; ; count++) {
      kernels.spin({ global: 1 }, x, 200_000);
      if (count === 3) Atomics.store(require('node:worker_threads').workerData, 0, 1);
    }
  })`;
  const script = `
    import { Worker } from 'node:worker_threads';
    for (let round = 0; round < 20; round++) {
      const workerData = new Int32Array(new SharedArrayBuffer(4));
      const worker = new Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [], workerData });
      while (!Atomics.load(workerData, 0)) await new Promise(setImmediate);
      await worker.terminate();
    }
    console.log('survived');`;
  expect(await runScript(script)).toMatchObject({ code: 0, stdout: 'survived\n' });
});
