/**
 * One lock for all threads of the process. Workers share no JavaScript object, so it is a `flock` on
 * the process's own folder in /proc, which also ends with a worker that is terminated.
 */
import { open, type FileHandle } from 'node:fs/promises';
import * as clock from './clock.js';
import { tryLock } from './file-lock.js';

const path = '/proc/self';
/** In milliseconds. The holder's event loop may be blocked, even waiting for this thread. */
const patience = 30_000;

/** It polls, as Node could not stop a thread that waited in `flock`. */
async function acquire(file: FileHandle): Promise<void> {
  const deadline = clock.now() + patience;
  while (!tryLock(file, path) && clock.now() < deadline) await clock.sleep(5);
}

/** Runs `task` while no other thread runs one. Where there is no /proc, it just runs it. */
export async function withProcessLock<Result>(task: () => Promise<Result>): Promise<Result> {
  const file = process.platform === 'linux' ? await open(path).catch(() => undefined) : undefined;
  try {
    if (file) await acquire(file).catch(() => undefined);
    return await task();
  } finally {
    await file?.close();
  }
}
