/**
 * One lock for all threads of the process. Workers share no JavaScript object, so it is a `flock` on
 * the process's own folder in /proc, which also ends with a worker that is terminated.
 */
import { open } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import koffi from 'koffi';
import { systemLibrary } from './library.js';

const LOCK_EX = 2;
const LOCK_NB = 4;
/** In milliseconds. The holder's event loop may be blocked, even waiting for this thread. */
const patience = 30_000;

let flock: ((file: number, operation: number) => number) | undefined;

/** It polls, as Node could not stop a thread that waited in `flock`. */
async function acquire(file: number): Promise<void> {
  flock ??= systemLibrary(null).func('int flock(int, int)');
  const deadline = performance.now() + patience;
  while (flock(file, LOCK_EX | LOCK_NB) !== 0) {
    if (koffi.errno() !== koffi.os.errno.EAGAIN || performance.now() > deadline) return;
    await setTimeout(5);
  }
}

/** Runs `task` while no other thread runs one. Where there is no /proc, it just runs it. */
export async function withProcessLock<Result>(task: () => Promise<Result>): Promise<Result> {
  const file =
    process.platform === 'linux' ? await open('/proc/self').catch(() => undefined) : undefined;
  try {
    if (file) await acquire(file.fd);
    return await task();
  } finally {
    await file?.close();
  }
}
