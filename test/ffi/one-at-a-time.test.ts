/** The lock differs from system to system, so `npm run test:platforms` runs these tests too. */
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { build } from 'rolldown';
import { beforeAll, expect, test } from 'vitest';
import { root } from '../support/child.js';

/** The lock as a script, since the package does not export it and a worker cannot read TypeScript. */
let lock;
beforeAll(async () => {
  const input = join(root, 'ffi/one-at-a-time.ts');
  const options = { platform: 'node', external: ['koffi'], write: false };
  [{ code: lock }] = (await build({ ...options, input, output: { format: 'cjs' } })).output;
});

const start = (script, cells) =>
  new Worker(
    `${lock}
    {
      const { parentPort, workerData: cells } = require('node:worker_threads');
      ${script}
    }`,
    { eval: true, execArgv: [], workerData: cells },
  );

const slowlyAdd = `alone(() => {
  const before = cells[0];
  Atomics.wait(cells, 1, 0, 1);
  cells[0] = before + 1;
});`;

test('workers take turns', async () => {
  const cells = new Int32Array(new SharedArrayBuffer(12));
  const script = `
    for (Atomics.add(cells, 2, 1); Atomics.load(cells, 2) < 3; );
    for (let turn = 0; turn < 20; turn++) ${slowlyAdd}`;
  await Promise.all([1, 2, 3].map(() => once(start(script, cells), 'exit')));
  expect(cells[0]).toBe(60);
});

test('a worker that is terminated in its turn gives way to one that waits', async () => {
  const cells = new Int32Array(new SharedArrayBuffer(12));
  const hold = 'alone(() => { parentPort.postMessage(0); while (!Atomics.load(cells, 2)); });';
  const holder = start(hold, cells);
  await once(holder, 'message');
  const waiter = start(`parentPort.postMessage(0); ${slowlyAdd}`, cells);
  const ended = once(waiter, 'exit');
  await once(waiter, 'message');
  await sleep(100);
  const meanwhile = cells[0];
  await holder.terminate();
  Atomics.store(cells, 2, 1); // Deno stops a worker only once its code returns.
  await ended;
  expect([meanwhile, cells[0]]).toEqual([0, 1]);
});
