/**
 * One lock for all threads of the process. Workers share no JavaScript object, so it is a lock of the
 * system's, which also ends with a worker that is terminated.
 */
import { open } from 'node:fs/promises';
import * as clock from './clock.js';
import { tryLock } from './file-lock.js';
import { systemLibrary } from './system-library.js';

interface Lock {
  /** Whether it was free. */
  readonly tryTake: () => boolean;
  /** Also gives it up, if it was taken. */
  readonly close: () => unknown;
}

/** In milliseconds. The holder's event loop may be blocked, even waiting for this thread. */
const usualPatience = 30_000;
const WAIT_TIMEOUT = 0x102;

function openMutex(): Lock {
  const kernel = systemLibrary('kernel32.dll');
  const create = kernel.func('void *CreateMutexW(void *, int, str16)');
  const mutex: unknown = create(null, 0, `Local\\clhost-${process.pid}`);
  const wait = kernel.func('uint32 WaitForSingleObject(void *, uint32)');
  return {
    tryTake: () => wait(mutex, 0) !== WAIT_TIMEOUT,
    close() {
      kernel.func('int ReleaseMutex(void *)')(mutex);
      kernel.func('int CloseHandle(void *)')(mutex);
    },
  };
}

/** Without /proc it locks the executable, so other processes of that executable take turns too. */
async function openFileLock(): Promise<Lock> {
  const file = await open('/proc/self').catch(() => open(process.execPath));
  return { tryTake: () => tryLock(file, "the process's lock"), close: () => file.close() };
}

/** Runs `task` while no other thread runs one. If the lock cannot be had, it first tells `onUnlocked` why. */
export async function withProcessLock<Result>(
  task: () => Promise<Result>,
  onUnlocked: (reason: string) => void,
  patience = usualPatience,
): Promise<Result> {
  let lock: Lock | undefined;
  try {
    lock = process.platform === 'win32' ? openMutex() : await openFileLock();
    // It polls, as Node could not stop a thread that waited in the system.
    const deadline = clock.now() + patience;
    while (!lock.tryTake()) {
      if (clock.now() > deadline) throw new Error(`another has held it for ${patience / 1000} s`);
      await clock.sleep(5);
    }
  } catch (error) {
    onUnlocked((error as Error).message);
  }
  try {
    return await task();
  } finally {
    await lock?.close();
  }
}
