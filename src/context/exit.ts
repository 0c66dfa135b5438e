/** What has to happen before the process ends with work in flight, or with failures unheard. */
import { isMainThread } from 'node:worker_threads';
import { clock, skipDestructorsAtExit } from '../../ffi/internal.js';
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
  const sleeper = new Int32Array(new SharedArrayBuffer(4));
  const deadline = clock.now() + patience;
  while (isDriverBusy() && clock.now() < deadline) {
    Atomics.wait(sleeper, 0, 0, 1);
  }
  if (isDriverBusy()) skipDestructorsAtExit(code);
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
  process.on('beforeExit', noteRunningOut);
  // First, since other listeners read the status.
  process.prependListener('exit', failIfUnheard);
  // A worker may end without any event. Its queues and handles have native hooks instead.
  if (isMainThread) process.on('exit', leaveDrivers);
  process.on('exit', printUnreportedFailures);
}
