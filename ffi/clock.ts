/** The clock and the timers that all of clhost uses. */
import { performance } from 'node:perf_hooks';

export { clearTimeout, setImmediate, setInterval, setTimeout } from 'node:timers';
export { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

/** Milliseconds since this thread started. */
export function now(): number {
  return performance.now();
}
