import { expect, test } from 'vitest';
import { evaluate, runScript } from '../../support/child.js';
import { needs } from '../../support/prerequisites.js';

const url = JSON.stringify(new URL('../../support/random-calls.js', import.meta.url).href);
const prelude = `
  import { once } from 'node:events';
  import { Worker } from 'node:worker_threads';
  import { checkRandomCalls } from ${url};
  /** Runs the calls in a worker, where the statement 'then' runs after 'steps' steps. */
  const inWorker = (seed, numRuns, steps = -1, then = '') => new Worker(\`
    const { parentPort } = require('node:worker_threads');
    let left = \${steps};
    import(${url})
      .then((m) => m.checkRandomCalls({ seed: \${seed}, numRuns: \${numRuns}, interrupt() { if (--left === 0) \${then}; } }))
      .then((reads) => parentPort.postMessage(reads));\`, { eval: true, execArgv: [] });`;
const seed = Number(process.env.SEED ?? 1);
/** Enough for work to be in flight. */
const warmUp = 20;
const seeds = [0, 1, 2].map((n) => seed + n);

needs('a driver that compiles kernels');

test('random calls give the results of a plain model', async () => {
  const script = `${prelude} console.log(await checkRandomCalls({ seed: ${seed}, numRuns: 120 }));`;
  expect(await evaluate(script)).toBeGreaterThan(500);
});

test('they do so among algorithms', async () => {
  const options = `{ seed: ${seed}, numRuns: 12, algorithms: true }`;
  const script = `${prelude} console.log(await checkRandomCalls(${options}));`;
  expect(await evaluate(script)).toBeGreaterThan(50);
});

test('they do so in three threads at once', async () => {
  const script = `${prelude}
    const workers = [1, 2].map((n) => once(inWorker(${seed} + n, 20), 'message'));
    console.log(JSON.stringify(await Promise.all([checkRandomCalls({ seed: ${seed}, numRuns: 20 }), ...workers])));`;
  expect(Math.min(...(await evaluate(script)).flat())).toBeGreaterThan(50);
});

test.each(seeds)('process.exit among them ends with its code (seed %i)', async (seed) => {
  const script = `${prelude}
    let left = ${30 + ((seed * 37) % 100)};
    await once(inWorker(${seed}, 1000, ${warmUp}, 'parentPort.postMessage(0)'), 'message');
    await checkRandomCalls({ seed: ${seed}, numRuns: 1000, interrupt: () => --left || process.exit(7) });`;
  // A failure that nothing has heard of yet is told at exit.
  const stderr = expect.stringMatching(
    /^(\[CLHOST_UNHEARD_FAILURE].*( was detached |planned failure).*\n(That failure.*\n)?)?$/,
  );
  expect(await runScript(script)).toMatchObject({ code: 7, signal: null, stderr });
});

test.each(seeds)('ending a worker among them leaves the process well (seed %i)', async (seed) => {
  const script = `${prelude}
    const steps = ${warmUp + ((seed * 53) % 100)};
    const terminated = inWorker(${seed}, 1000, steps, 'parentPort.postMessage(0)');
    await once(terminated, 'message');
    await terminated.terminate();
    await once(inWorker(${seed} + 1, 1000, steps, 'process.exit()'), 'exit');
    console.log(await checkRandomCalls({ seed: ${seed}, numRuns: 5 }));`;
  expect(await evaluate(script)).toBeGreaterThan(0);
});
