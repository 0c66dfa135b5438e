import { expect, test } from 'vitest';
import { evaluate, runScript } from '../support/child.js';
import { basics } from '../support/contexts.js';
import { needs } from '../support/prerequisites.js';

/** With its cache off, PoCL is still compiling on a thread of its own just after a first launch. */
const env = { POCL_KERNEL_CACHE: '0' };
const start = `
  const { createContext } = await import('clhost');
  const context = await createContext();
  const { kernels } = await context.build(${JSON.stringify(basics)});
  const y = context.allocate(Int32Array, 4_000_000);`;
const inWorker = (body, then) => `
  import { once } from 'node:events';
  import { Worker } from 'node:worker_threads';
  const body = ${JSON.stringify(`(async () => { ${start} ${body}; require('node:worker_threads').parentPort.postMessage(0); })()`)};
  const worker = new Worker(body, { eval: true, execArgv: [] });
  await once(worker, 'message');
  ${then}`;
const busy = `y.read(); kernels.shift({ global: 3999, local: 3 }, 1, y); y.read({ length: 9 });
  await new Promise((resolve) => setTimeout(resolve, 5))`;
const building = `context.build('kernel void f(global float *x) { x[0] = sin(x[1]); }');
  await new Promise((resolve) => setTimeout(resolve, 30))`;

test('pending work keeps a script alive, and nothing else does', async () => {
  const script = `${start} kernels.spin({ global: 1 }, y); y.read({ length: 1 }).then(([n]) => console.log(n));`;
  expect(await runScript(script)).toMatchObject({ code: 0, stdout: '1\n', stderr: '' });
});

test('warns of a failure that nothing awaited', async () => {
  const script = `${start} const into = new Int32Array(1); y.read(into); structuredClone(into.buffer, { transfer: [into.buffer] });`;
  expect((await runScript(script)).stderr).toMatch(/CLHOST_UNHEARD_FAILURE.*detached/);
});

test.for([
  ['during transfers and a first launch', `${start} ${busy}; process.exit(3);`],
  ['during a build', `${start} ${building}; process.exit(3);`],
  [
    'ahead of minutes of work',
    `${start} for (let i = 0; i < 5000; i++) kernels.spin({ global: 1 }, y); process.exit(3);`,
  ],
  [
    'by an uncaught error',
    `${start} ${busy}; process.on('exit', () => (process.exitCode = 3)); throw new Error();`,
  ],
  ['while a worker is busy', inWorker(busy, 'process.exit(3);')],
  [
    'after terminating a busy worker',
    inWorker(busy, 'await worker.terminate(); process.exitCode = 3;'),
  ],
  [
    'after terminating a worker that builds',
    inWorker(building, 'await worker.terminate(); process.exitCode = 3;'),
  ],
])('exits cleanly %s', async ([name, script]) => {
  if (name.includes('minutes')) await needs('a driver that compiles kernels');
  const result = await runScript(script, { env, timeout: 60_000 });
  expect(result, result.stderr).toMatchObject({
    code: 3,
    signal: null,
  });
});

test('exits cleanly at any moment of starting up', async () => {
  for (let delay = 0; delay < 120; delay += 6) {
    const script = `import { createContext } from 'clhost'; createContext(); setTimeout(process.exit, ${delay}, 3);`;
    const result = await runScript(script);
    expect(result, result.stderr).toMatchObject({ code: 3, signal: null });
  }
});

test('a worker binds no function once it has a context, as koffi aborts if stopped at that', async () => {
  const script = `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const worker = new Worker(\`(async () => {
      const context = await (await import('clhost')).createContext();
      const { default: koffi } = await import('koffi');
      const [{ proto }, bound] = [koffi, []];
      koffi.proto = (...args) => (bound.push(args), proto(...args));
      const { kernels } = await context.build('kernel void f(global int *x) { x[0] = 1; }');
      const buffer = await context.upload(new Int32Array(1 << 20));
      kernels.f({ global: 1 }, buffer.subBuffer(0, 4));
      await buffer.read({ length: 1 });
      await context.close();
      require('node:worker_threads').parentPort.postMessage(bound);
    })()\`, { eval: true, execArgv: [] });
    console.log(JSON.stringify((await once(worker, 'message'))[0]));`;
  expect(await evaluate(script)).toEqual([]);
});

test('a terminated worker gives back the copies of its waiting writes', async () => {
  const body = `
    const [after, data] = [context.createUserEvent(), new Int32Array(2 ** 17).fill(1)];
    for (let count = 0; count < 400; count++) y.write(data, { after });
    setInterval(() => y, 1000)`;
  const then = `
    const held = process.memoryUsage.rss();
    await worker.terminate();
    console.log(held - process.memoryUsage.rss());`;
  // With this, glibc gives each copy back to the system as it is freed.
  const options = { env: { MALLOC_MMAP_THRESHOLD_: '65536' } };
  expect(await evaluate(inWorker(body, then), options)).toBeGreaterThan(180 * 1024 ** 2);
});

test.for([
  ['process.exit', 'process.exit(3)', { code: 3, stderr: '' }],
  ['an uncaught error', "throw new Error('Oh')", { code: 1, stderr: expect.stringMatching('Oh') }],
])("%s ends the process though a worker's kernel never ends", async ([, end, outcome]) => {
  await needs('a driver that compiles kernels');
  const endless = `
    const source = 'kernel void wait(volatile global int *x) { while (!x[0]); }';
    (await context.build(source)).kernels.wait({ global: 1 }, y);
    await new Promise((resolve) => setTimeout(resolve, 100))`;
  const then = `process.on('exit', () => console.log('heard')); setTimeout(() => { ${end}; });`;
  const script = `import 'clhost'; ${inWorker(endless, then)}`;
  expect(await runScript(script)).toMatchObject({ ...outcome, signal: null, stdout: 'heard\n' });
});

test('a worker may adopt its own objects, and end with them open', async () => {
  const adopting = `
    const { adoptBuffer, adoptContext, adoptQueue, nativeHandle } = await import('clhost/interop');
    const twin = await adoptContext(nativeHandle(context));
    const queue = adoptQueue(twin, nativeHandle(context.queue));
    await context.finish();
    await adoptBuffer(twin, nativeHandle(y), 'int').fill(1, { queue });
    adoptBuffer(context, nativeHandle(y), 'int').dispose()`;
  const script = inWorker(adopting, "await worker.terminate(); console.log('ended');");
  expect(await runScript(script)).toMatchObject({ code: 0, stdout: 'ended\n', stderr: '' });
});
