/**
 * For a driver that no two threads may be in at once. Workers share no JavaScript object, so the lock is
 * one of the system's. It is not the one of process-lock.ts, whose holder awaits.
 */
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import koffi from 'koffi';
import { systemLibrary } from './system-library.js';
import { lazily, type FunctionName, type FunctionTable } from './table.js';
import { atWorkerEnd, withTwoArguments } from './teardown.js';
import type { NativeFunction } from './types.js';

interface Lock {
  readonly take: () => void;
  readonly give: () => void;
  /** `take` as a native function and its arguments. */
  readonly nativeTake: readonly [bigint, bigint, bigint];
}

const INFINITE = 0xffff_ffff;
const [LOCK_EX, LOCK_UN] = [2, 8];
const O_CLOEXEC = process.platform === 'darwin' ? 0x100_0000 : 0x8_0000;

/** Windows frees a mutex whose thread has ended. */
function openMutex(): Lock {
  const kernel = systemLibrary('kernel32.dll');
  const create = kernel.func('uintptr_t CreateMutexW(void *, int, str16)');
  const mutex = create(null, 0, `Local\\clhost-calls-${process.pid}`) as number;
  const wait = kernel.func('uint32 WaitForSingleObject(uintptr_t, uint32)');
  const release = kernel.func('int ReleaseMutex(uintptr_t)');
  return {
    take: () => void wait(mutex, INFINITE),
    give: () => void release(mutex),
    nativeTake: [kernel.symbol('WaitForSingleObject') as bigint, BigInt(mutex), BigInt(INFINITE)],
  };
}

/** Without /proc it locks the executable's folder, so other processes of that executable take turns too. */
function openFolderLock(): Lock {
  const libc = systemLibrary(null);
  const folder = existsSync('/proc/self/task') ? '/proc/self/task' : dirname(process.execPath);
  const file = libc.func('int open(str, int)')(folder, O_CLOEXEC) as number;
  const flock = libc.func('int flock(int, int)');
  // This frees the lock of a worker that is terminated in the middle of a call.
  atWorkerEnd(libc.symbol('close') as bigint, BigInt(file));
  return {
    take() {
      while (flock(file, LOCK_EX) !== 0) {
        if (koffi.errno() === koffi.os.errno.EINTR) continue;
        throw new Error(`This driver bears one thread at a time, but ${folder} cannot be locked.`);
      }
    },
    give: () => void flock(file, LOCK_UN),
    nativeTake: [libc.symbol('flock') as bigint, BigInt(file), BigInt(LOCK_EX)],
  };
}

let opened: Lock | undefined;
let depth = 0;
let cancelLastTake: (() => void) | undefined;

const theLock = (): Lock =>
  (opened ??= process.platform === 'win32' ? openMutex() : openFolderLock());

/** Runs `action` while no other thread is in such a driver. */
export function alone<Result>(action: () => Result): Result {
  if (depth === 0) theLock().take();
  depth++;
  try {
    return action();
  } finally {
    if (--depth === 0) theLock().give();
  }
}

/** A worker's end finishes its queues. Later hooks run first, so this one is added anew for each command. */
function takeAtWorkerEnd(): void {
  const cancelEarlier = cancelLastTake;
  cancelLastTake = withTwoArguments(...theLock().nativeTake);
  cancelEarlier?.();
}

/** A table whose calls wait for those of other threads. Those of its `offThread` stay on this thread. */
export function oneAtATime(cl: FunctionTable): FunctionTable {
  theLock(); // Like `bindAhead`, this binds its functions as the driver starts.
  const call = (name: FunctionName, args: unknown[]): unknown => {
    if (name.startsWith('clEnqueue')) takeAtWorkerEnd();
    return alone(() => (cl[name] as NativeFunction)(...args));
  };
  const direct = lazily(
    (name) =>
      (...args) =>
        call(name, args),
  );
  const offThread = lazily(
    (name) =>
      (...args) =>
        Promise.resolve().then(() => call(name, args)),
  );
  const { addressOf, inProcess } = cl;
  return Object.assign(direct, {
    offThread,
    addressOf,
    inProcess,
    isLocked: true,
  }) as FunctionTable;
}
