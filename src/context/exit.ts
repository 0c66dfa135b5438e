/** What has to happen before the process ends with work in flight, or with failures unheard. */
import { isMainThread } from 'node:worker_threads';
import { clock, enrolWorker, skipDestructorsAtExit } from '../../ffi/internal.js';
import { exitWithoutWorkers, isAnyWorkerBusy } from '../../ffi/internal.js';
import { hasUnheardFailure, printUnreportedFailures } from '../runtime/queue/failure.js';
import { isDriverBusy } from '../runtime/queue/poller.js';

const patience = 2000;
let installed = false;
/** Whether the script has nothing left to do, as opposed to a call of `process.exit`. */
let hasRunOut = false;

/**
 * `exit` runs the destructors of a driver's libraries, which crashes a driver that is still at work.
 * So give short work the time to end, and leave long work behind without running them.
 */
function leaveDrivers(code: number): void {
  if (staysBusy(isDriverBusy)) skipDestructorsAtExit(code);
}

let deadline: number | undefined;

function staysBusy(isBusy: () => boolean): boolean {
  const sleeper = new Int32Array(new SharedArrayBuffer(4));
  deadline ??= clock.now() + patience;
  while (isBusy() && clock.now() < deadline) Atomics.wait(sleeper, 0, 0, 1);
  return isBusy();
}

/** Node prints an uncaught error only after the listeners to `exit`. */
let uncaught: { error: unknown } | undefined;

/** After its listeners, `exit` waits for each worker, and that for its kernels, which may never end. */
function leaveWorkers(code: number): void {
  if (!staysBusy(isAnyWorkerBusy)) return;
  const listeners = process.listeners('exit');
  try {
    for (const listener of listeners.slice(listeners.indexOf(leaveWorkers) + 1)) {
      listener.call(process, code);
    }
    if (uncaught) console.error(uncaught.error);
  } finally {
    exitWithoutWorkers(Number(process.exitCode ?? code));
  }
}

// At the import, since the main thread may leave all devices to its workers.
if (isMainThread) {
  process.on('exit', leaveWorkers).on('uncaughtExceptionMonitor', (error) => {
    if (process.listenerCount('uncaughtException') === 0) uncaught = { error };
  });
}

function noteRunningOut(): void {
  hasRunOut = true;
  // This fires only if a listener of `beforeExit` gives the event loop more to do.
  clock.setTimeout(() => (hasRunOut = false), 0).unref();
}

function failIfUnheard(code: number): void {
  if (hasRunOut && Number(process.exitCode ?? code) === 0 && hasUnheardFailure()) {
    process.exitCode = 1;
  }
}

export function guardExit(): void {
  if (installed) return;
  installed = true;
  enrolWorker();
  process.on('beforeExit', noteRunningOut);
  // First, since other listeners read the status.
  process.prependListener('exit', failIfUnheard);
  // A worker may end without any event. Its queues and handles have native hooks instead.
  if (isMainThread) process.on('exit', leaveDrivers);
  process.on('exit', printUnreportedFailures);
}
