/**
 * For a driver that is not thread-safe. Workers share no JavaScript object, so the lock is one of the
 * system's. It is not the one of process-lock.ts, whose holder awaits.
 */
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { tryLock } from './file-lock.js';
import { systemLibrary } from './system-library.js';
import { lazily, type FunctionName, type FunctionTable } from './table.js';
import { atWorkerEnd, withTwoArguments } from './teardown.js';
import type { cl_command_queue } from './generated/handles.js';
import type { NativeFunction } from './types.js';

interface Lock {
  readonly tryTake: () => boolean;
  readonly give: () => void;
  /** A worker that is terminated runs no `finally`. Returns the way to cancel. */
  readonly giveAtWorkerEnd: () => (() => void) | undefined;
}

const WAIT_TIMEOUT = 0x102;
const LOCK_UN = 8;
const O_CLOEXEC = process.platform === 'darwin' ? 0x100_0000 : 0x8_0000;

function openMutex(): Lock {
  const kernel = systemLibrary('kernel32.dll');
  const create = kernel.func('uintptr_t CreateMutexW(void *, int, str16)');
  const mutex = BigInt(create(null, 0, `Local\\clhost-calls-${process.pid}`) as number);
  const wait = kernel.func('uint32 WaitForSingleObject(uintptr_t, uint32)');
  const release = kernel.func('int ReleaseMutex(uintptr_t)');
  const address = kernel.symbol('ReleaseMutex') as bigint;
  atWorkerEnd(kernel.symbol('CloseHandle') as bigint, mutex);
  return {
    tryTake: () => wait(mutex, 0) !== WAIT_TIMEOUT,
    give: () => void release(mutex),
    giveAtWorkerEnd: () => atWorkerEnd(address, mutex),
  };
}

/** Without /proc it locks the executable's folder, so other processes of that executable take turns too. */
function openFolderLock(): Lock {
  const libc = systemLibrary(null);
  const folder = existsSync('/proc/self/task') ? '/proc/self/task' : dirname(process.execPath);
  const fd = libc.func('int open(str, int)')(folder, O_CLOEXEC) as number;
  const flock = libc.func('int flock(int, int)');
  const address = libc.symbol('flock') as bigint;
  atWorkerEnd(libc.symbol('close') as bigint, BigInt(fd));
  return {
    tryTake: () => tryLock({ fd }, folder),
    give: () => void flock(fd, LOCK_UN),
    giveAtWorkerEnd: () => withTwoArguments(address, BigInt(fd), BigInt(LOCK_UN)),
  };
}

let lock: Lock | undefined;
let isHeld = false;
const neverChanges = new Int32Array(new SharedArrayBuffer(4));

/** Runs `action` while no other thread is in such a driver. */
export function alone<Result>(action: () => Result): Result {
  if (isHeld) return action();
  lock ??= process.platform === 'win32' ? openMutex() : openFolderLock();
  const cancelHook = lock.giveAtWorkerEnd();
  try {
    // It polls, as Node could not stop a thread that waited in the system.
    while (!lock.tryTake()) Atomics.wait(neverChanges, 0, 0, 0.1);
    isHeld = true;
    return action();
  } finally {
    isHeld = false;
    lock.give();
    cancelHook?.();
  }
}

/**
 * A worker's end finishes and releases its queues without the lock. That is harmless only if they are
 * empty, so each command is finished at once, also if the worker ends in between.
 */
function runCommand(cl: FunctionTable, queue: cl_command_queue, enqueue: () => unknown): unknown {
  const cancelHook = atWorkerEnd(cl.addressOf('clFlush'), queue);
  try {
    const result = enqueue();
    cl.clFlush(queue);
    return result;
  } finally {
    cancelHook?.();
  }
}

/** A table whose calls wait for those of other threads. Those of its `offThread` stay on this thread. */
export function oneAtATime(cl: FunctionTable): FunctionTable {
  alone(() => undefined); // Like `bindAhead`, this binds the lock's functions as the driver starts.
  const call = (name: FunctionName, args: unknown[]): unknown => {
    const plain = (): unknown => (cl[name] as NativeFunction)(...args);
    const isCommand = name.startsWith('clEnqueue');
    return alone(isCommand ? () => runCommand(cl, args[0] as cl_command_queue, plain) : plain);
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
