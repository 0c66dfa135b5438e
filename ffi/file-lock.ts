/** Locks that the system gives up when their holder dies, so that there is never a stale one. */
import { closeSync, openSync } from 'node:fs';
import { constants, open, type FileHandle } from 'node:fs/promises';
import { getSystemErrorName } from 'node:util';
import { koffi } from './koffi.js';
import * as clock from './clock.js';
import { systemLibrary } from './system-library.js';

const LOCK_EX = 2;
const LOCK_NB = 4;
/** Has libuv open a file on Windows without sharing it. */
const UV_FS_O_EXLOCK = 0x1000_0000;
const flags = constants.O_RDWR | constants.O_CREAT;

let flock: ((descriptor: number, operation: number) => number) | undefined;

/** Whether the lock was free. `path` is for the error where a file system has no locks. */
export function tryLock(file: Pick<FileHandle, 'fd'>, path: string): boolean {
  flock ??= systemLibrary(null).func('int flock(int, int)');
  if (flock(file.fd, LOCK_EX | LOCK_NB) === 0) return true;
  const errno = koffi.errno();
  if (errno === koffi.os.errno.EAGAIN) return false;
  const code = getSystemErrorName(-errno);
  throw Object.assign(new Error(`${code}: cannot lock '${path}'`), { code, syscall: 'flock' });
}

/** Creates and locks a file, until the handle is closed. Undefined if someone else holds it. */
export async function tryLockFile(path: string): Promise<FileHandle | undefined> {
  if (process.platform === 'win32') {
    return open(path, flags | UV_FS_O_EXLOCK).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code === 'EBUSY') return undefined;
      throw error;
    });
  }
  const file = await open(path, flags);
  let locked = false;
  try {
    locked = tryLock(file, path);
  } finally {
    if (!locked) await file.close();
  }
  return locked ? file : undefined;
}

/** Creates and locks a file while `use` runs. It blocks, for `patience` milliseconds at most. */
export function withLockedFile(path: string, use: (fd: number) => unknown, patience = 5000): void {
  const windows = process.platform === 'win32';
  for (const deadline = clock.now() + patience; clock.now() < deadline;) {
    let fd: number | undefined;
    try {
      fd = openSync(path, windows ? flags | UV_FS_O_EXLOCK : flags);
      if (windows || tryLock({ fd }, path)) return void use(fd);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EBUSY') throw error;
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
  }
  throw new Error('something else keeps it locked');
}
