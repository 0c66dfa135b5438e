/** Oclgrind has no locks, so clhost must keep all but one thread out of it. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { evaluate, root } from '../../../support/child.js';
import { folderWith } from '../../../support/folders.js';
import { needs } from '../../../support/prerequisites.js';

needs('Oclgrind');

const clhost = JSON.stringify(join(root, 'dist/src/index.js'));

/** `job` gives the number of right results and of faults that were found. */
const jobs = `
  import { createContext } from ${clhost};
  const source = \`
    kernel void next(global int *x) { x[get_global_id(0)]++; }
    kernel void scatter(global int *x) { x[x[0]] = 1; }\`;
  export async function job(rounds, onRound = () => {}) {
    const context = await createContext({ check: true });
    const { kernels } = await context.build(source);
    let [right, found] = [0, 0];
    for (let round = 0; round < rounds; round++) {
      await context.scope(async () => {
        for (let size = 1; size <= 8; size++) context.allocate('int', size).subBuffer(0, 1);
        const x = await context.upload(new Int32Array(64).fill(63));
        kernels.next({ global: 64, local: 1 }, x);
        if ((await x.read()).every((value) => value === 64)) right++;
        await kernels.scatter({ global: 1 }, x).catch(({ kind }) => kind === 'out-of-bounds' && found++);
      });
      onRound();
    }
    await context.close();
    return [right, found];
  }`;

const files = {
  'jobs.mjs': jobs,
  'parent.mjs': `
    import { once } from 'node:events';
    import { parentPort, Worker } from 'node:worker_threads';
    import { createContext } from ${clhost};
    const context = await createContext({ check: true });
    const { kernels } = await context.build(
      'kernel void spin(global uint *x) { for (int i = 0; i < 100000; i++) *x = *x * *x + i; }');
    await once(new Worker(new URL('worker.mjs', import.meta.url), { workerData: Infinity }), 'message');
    parentPort.postMessage('ready');
    for (const x = context.allocate('uint', 1); ; ) await kernels.spin({ global: 1 }, x);`,
  'worker.mjs': `
    import { parentPort, workerData } from 'node:worker_threads';
    import { job } from './jobs.mjs';
    const tell = (message) => parentPort.postMessage(message);
    tell(await job(workerData, () => workerData === Infinity && tell('round')));`,
};

const run = (script, folder = folderWith(files)) =>
  evaluate(`
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const { job } = await import(${JSON.stringify(join(folder, 'jobs.mjs'))});
    const start = (rounds, file = 'worker.mjs') =>
      new Worker(${JSON.stringify(folder)} + '/' + file, { workerData: rounds, execArgv: [] });
    ${script}`);

test('workers that run at once each get right results, and hear of their own faults', async () => {
  const counts = await run(`
    const inWorker = async () => (await once(start(60), 'message'))[0];
    console.log(JSON.stringify(await Promise.all([inWorker(), inWorker(), inWorker()])));`);
  expect(counts).toEqual(Array(3).fill([60, 60]));
});

test('a worker that is terminated at work leaves the others at theirs', async () => {
  const counts = await run(`
    const workers = [start(Infinity), start(Infinity), start(Infinity)];
    await Promise.all(workers.map((worker) => once(worker, 'message')));
    console.log(JSON.stringify(await job(30, () => workers.pop()?.terminate())));`);
  expect(counts).toEqual([30, 30]);
});

test('a worker can be terminated in a kernel while its own worker waits for a turn', async () => {
  const counts = await run(`
    const parent = start(0, 'parent.mjs');
    await once(parent, 'message');
    await new Promise((resolve) => setTimeout(resolve, 30));
    await parent.terminate();
    console.log(JSON.stringify(await job(1)));`);
  expect(counts).toEqual([1, 1]);
});

test('builds, large transfers and releases send no call to another thread', async () => {
  const [sum, trips] = await evaluate(`
    import { Worker } from 'node:worker_threads';
    import { createContext } from 'clhost';
    const context = await createContext({ check: true, libraryRoot: false });
    const trips = [];
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (calls) {
      // OpenCL's functions give a status. The others here free and copy host memory.
      trips.push(...[calls].flat().filter((call) => call.signature && call.signature[2] !== 'none'));
      postMessage.call(this, calls);
    };
    const { kernels } = await context.build('kernel void next(global int *x) { x[get_global_id(0)]++; }');
    const frames = [1, 2, 3].map((value) => new Int32Array(2 ** 18).fill(value));
    let sum = 0;
    for await (const frame of context.stream(frames, (x) => (kernels.next({ global: 1 }, x), x)))
      sum += frame[0] + frame.at(-1);
    await context.close();
    console.log(JSON.stringify([sum, trips.length]));`);
  expect([sum, trips]).toEqual([15, 0]);
});
