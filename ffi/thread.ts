import { isMainThread, Worker, type MessagePort } from 'node:worker_threads';
import type Koffi from 'koffi';
import { electronMain } from './electron.js';
import { koffiFile } from './koffi.js';
import { realProcess } from './realm.js';
import { skipDestructorsAtExit } from './teardown.js';

/** Runs as text on another thread, so it can use nothing but its parameters and globals. */
export type ThreadMain<Extras extends unknown[] = []> = (
  koffi: typeof Koffi,
  port: MessagePort,
  busy: Int32Array,
  ...extras: Extras
) => void;

/** How many threads are starting or in a native call, counted where a blocked thread can see it. */
export const busy = new Int32Array(new SharedArrayBuffer(4));

/** koffi aborts the process if a thread is stopped while it loads, and `exit` stops them all. */
function waitForThreads(): void {
  for (let count; (count = Atomics.load(busy, 0)) > 0;) Atomics.wait(busy, 0, count, 1);
}

/**
 * Until Electron's own loop runs, `app.exit` calls C's `exit` at once, and emits no event. Destructors
 * would then run under the threads, and this is the only place to prevent that.
 */
function guardAppExit(): void {
  const app = electronMain()?.app;
  if (!app) return;
  const exit = app.exit.bind(app);
  app.exit = (code = 0) => {
    skipDestructorsAtExit(code);
    exit(code);
  };
}

let guarded = !isMainThread;
/** About how many listeners to `exit` a copy of clhost has in all. */
const exitListeners = 8;

function guardExit(): void {
  guarded = true;
  // Node warns of a leak at the eleventh listener. Those ten stay the application's.
  const limit = realProcess.getMaxListeners();
  if (limit > 0) realProcess.setMaxListeners(limit + exitListeners);
  realProcess.prependListener('exit', waitForThreads);
  guardAppExit();
}

/**
 * Starts a thread with a koffi of its own. It has no file, which a bundler could leave behind.
 * Functions among `extras` are passed as text, as `main` is.
 */
export function startThread<Extras extends unknown[]>(
  main: ThreadMain<Extras>,
  ...extras: NoInfer<Extras>
): Worker {
  if (!guarded) guardExit();
  const data = extras.map((extra) => (typeof extra === 'function' ? null : extra));
  const passed = extras.map((extra, at) => (data[at] === null ? String(extra) : `data[${at}]`));
  const script = `const { parentPort, workerData: { koffi, busy, data } } = require('node:worker_threads');
    try {
      (${main.toString()})(require(koffi), parentPort, busy, ${passed.join()});
    } finally {
      Atomics.sub(busy, 0, 1);
    }`;
  // The application's flags and preloaded modules are not meant for this thread.
  const thread = new Worker(script, {
    eval: true,
    workerData: { koffi: koffiFile, busy, data },
    execArgv: [],
    env: {},
  });
  Atomics.add(busy, 0, 1);
  return thread.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'ERR_WORKER_INIT_FAILED') Atomics.sub(busy, 0, 1);
  });
}
