import { createRequire } from 'node:module';
import { Worker, type MessagePort } from 'node:worker_threads';
import type Koffi from 'koffi';

/** Runs as text on another thread, so it can use nothing but its parameters and globals. */
export type ThreadMain<Data> = (koffi: typeof Koffi, port: MessagePort, data: Data) => void;

/** Starts a thread with a koffi of its own. It has no file, which a bundler could leave behind. */
export function startThread<Data>(main: ThreadMain<Data>, data: Data): Worker {
  const koffi = createRequire(import.meta.url).resolve('koffi');
  const script = `const { parentPort, workerData } = require('node:worker_threads');
    (${main.toString()})(require(workerData.koffi), parentPort, workerData.data);`;
  // The application's flags and preloaded modules are not meant for this thread.
  return new Worker(script, { eval: true, workerData: { koffi, data }, execArgv: [], env: {} });
}
