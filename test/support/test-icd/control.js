/** What a scenario is given, in its own process: the package, and the controls of driver.c. */
import { setImmediate, setTimeout } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { CL } from 'clhost/ffi';
import koffi from 'koffi';

export * from 'clhost';
export { discover } from 'clhost/icd';
export { nativeHandle } from 'clhost/interop';
export { setImmediate as nextTurn, setTimeout as sleep, Worker };

let library;
const call = (prototype, ...args) =>
  (library ??= koffi.load(process.env.TEST_ICD_LIBRARY)).func(prototype)(...args);
const inject = (name, effect, value) =>
  call('void test_icd_inject(str, int, int)', name, effect, value);
const status = (code) => CL[code.replace(/^CL_/, '')];
const kinds = ['contexts', 'queues', 'buffers', 'programs', 'kernels', 'events'];

export const driver = {
  /** The next call of the function returns this status. */
  refuse: (name, code) => inject(name, 0, status(code)),
  /** The next such command is accepted, does nothing, and ends with this status. */
  failOnDevice: (name, code) => inject(name, 1, status(code)),
  delay: (name, milliseconds) => inject(name, 2, milliseconds),
  holdUntilRefusal: (name) => inject(name, 2, -1),
  limitBuffers: (count) => call('void test_icd_limit_buffers(int)', count),
  stall: () => call('void test_icd_stall()'),
  resume: () => call('void test_icd_resume()'),
  notify: (message) => call('void test_icd_notify(str)', message),
  chatter: (message) => call('void test_icd_chatter(str)', message),

  /** `created` and `live` count objects by kind, and leave out the kinds that have none. */
  ledger() {
    const counts = new Int32Array(2 * kinds.length + 3);
    call('void test_icd_ledger(void *)', counts);
    const byKind = (count) =>
      Object.fromEntries(kinds.map((kind, index) => [kind, count(index)]).filter(([, n]) => n));
    const [strayReleases, refusals, mostOutstanding] = counts.subarray(-3);
    return {
      created: byKind((index) => counts[index]),
      live: byKind((index) => counts[index] - counts[kinds.length + index]),
      strayReleases,
      refusals,
      mostOutstanding,
    };
  },
};

/** `'ok'`, or the code of the error that a promise rejects with or a function throws. */
export async function outcome(action) {
  return (await errorOf(action))?.code ?? 'ok';
}

export async function errorOf(action) {
  try {
    await (typeof action === 'function' ? action() : action);
  } catch (error) {
    return { code: error.code ?? error.name, message: error.message, call: error.call };
  }
}

/** Collects garbage until `condition` holds, or for so long that it never will. */
export async function collectUntil(condition) {
  for (let tries = 0; tries < 500 && !condition(); tries++) {
    globalThis.gc();
    await setTimeout(10);
  }
}

/** Runs a scenario in a worker, which lives on until it is terminated. */
export function inWorker(scenario, argument) {
  const worker = new Worker(
    `const { parentPort, workerData } = require('node:worker_threads');
    parentPort.ref();
    import(${JSON.stringify(import.meta.url)})
      .then((given) => (${scenario})(given, workerData))
      .then((result) => parentPort.postMessage(result));`,
    { eval: true, execArgv: [], workerData: argument },
  );
  const result = new Promise((resolve, reject) =>
    worker.on('message', resolve).on('error', reject),
  );
  return { result, terminate: () => worker.terminate() };
}

/** A context with one kernel, `increment(from, to)`, and three buffers of four zeros. */
export async function workbench(options) {
  const { createContext } = await import('clhost');
  const context = await createContext(options);
  const program = await context.build(`
    kernel void increment(global const int *from, global int *to) {
      to[get_global_id(0)] = from[get_global_id(0)] + 1;
    }`);
  const [a, b, c] = [0, 1, 2].map(() => context.allocate(Int32Array, 4));
  await context.finish();
  const increment = (from, to, range) =>
    program.kernels.increment({ global: 4, ...range }, from, to);
  return { context, program, increment, a, b, c };
}
