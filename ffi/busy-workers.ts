/** Lets the main thread see whether a worker has commands running, even once that worker cannot answer. */
import { getEnvironmentData, isMainThread, setEnvironmentData } from 'node:worker_threads';
import { addressOf } from './memory.js';
import { systemLibrary } from './system-library.js';
import { atWorkerEnd } from './teardown.js';

const key = 'clhost: busy workers';
const mostWorkers = 1024;
/** In a row that no worker has had. Rows are taken from the first on. */
const unused = 1n;

/** Two cells for each worker: its count of busy queues, then zero for as long as it lives. */
function newTable(): BigInt64Array {
  const table = new BigInt64Array(new SharedArrayBuffer(16 * mostWorkers)).fill(unused);
  setEnvironmentData(key, table);
  return table;
}

// Workers inherit it, if they start after this.
const table = (getEnvironmentData(key) as BigInt64Array | undefined) ?? newTable();
let own: number | undefined;

/** Call it before making a queue, so that the row is given up only after the worker's end has waited for that. */
export function enrolWorker(): void {
  for (let row = 0; !isMainThread && own === undefined && row < table.length; row += 2) {
    const ended = Atomics.load(table, row + 1);
    if (ended === 0n || Atomics.compareExchange(table, row + 1, ended, 0n) !== ended) continue;
    Atomics.store(table, (own = row), 0n);
    // No JavaScript runs after `terminate`. C's `time` stores a number that is not zero.
    const time = process.platform === 'win32' ? '_time64' : 'time';
    const mark = systemLibrary('ucrtbase.dll').symbol(time) as bigint;
    atWorkerEnd(mark, addressOf(table) + BigInt(8 * (row + 1)));
  }
}

export function noteBusyQueues(count: number): void {
  if (own !== undefined) Atomics.store(table, own, BigInt(count));
}

export function isAnyWorkerBusy(): boolean {
  for (let row = 0; row < table.length && table[row + 1] !== unused; row += 2) {
    if (table[row + 1] === 0n && table[row] !== 0n) return true;
  }
  return false;
}

/** Ends the process at once. Node's own exit would wait for each worker, and that for its kernels. */
export function exitWithoutWorkers(code: number): void {
  const libc = systemLibrary('ucrtbase.dll');
  libc.func('int fflush(void *)')(null);
  libc.func('void _exit(int)')(code);
}
