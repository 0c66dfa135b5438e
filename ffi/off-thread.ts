/**
 * Native calls on a pool of threads. koffi's own `.async` will not do: its stack is too small for a
 * compiler, and it takes libuv's threads from `fs` and `dns`. Node joins these threads before it
 * frees a heap or exits, so a call never outlives the memory that it was given.
 */
import { isMainThread, type Worker } from 'node:worker_threads';
import { addressOf } from './memory.js';
import { fromFirstLoad } from './realm.js';
import { busy, startThread, type ThreadMain } from './thread.js';
import type { NativeFunction, Signature } from './types.js';

export interface Call {
  readonly address: bigint;
  readonly signature: Signature;
  /** With none, the function is only bound. */
  readonly args?: readonly unknown[];
}

type Reply = 'ready' | { readonly value: unknown } | { readonly error: Error };

/** While it waits, a task keeps the arrays among its arguments alive. */
interface Task {
  readonly calls: readonly Call[];
  readonly resolve: (value: unknown) => void;
  readonly reject: (error: Error) => void;
}

/**
 * A worker can be terminated at any moment, and koffi aborts the process if that catches a thread
 * loading it. So a worker's threads all start before its first call, never with work in flight.
 */
const startAtOnce = !isMainThread;
export const maxThreads = startAtOnce ? 3 : 8;

const waiting: Task[] = [];
const idle: Worker[] = [];
const starting = new Set<Worker>();
let threads = 0;
/** The most calls that were ever wanted at once. */
let wanted = 0;

const serve: ThreadMain = (koffi, port, busy) => {
  koffi.config({ sync_stack_size: 16 * 1024 * 1024 });
  koffi.load(null); // koffi makes its stack at the first load.
  const bound = new Map<string, NativeFunction>();
  port.on('message', (calls: readonly Call[]) => {
    try {
      let value;
      for (const { address, signature, args } of calls) {
        const [result, parameters, status] = signature;
        const key = [address, result, ...parameters].join();
        const call =
          bound.get(key) ??
          (koffi.decode(address, koffi.proto(result, [...parameters])) as NativeFunction);
        bound.set(key, call);
        value = args && call(...args);
        if (status === 'result' && value) break;
      }
      port.postMessage({ value });
    } catch (error) {
      port.postMessage({ error });
    }
    Atomics.sub(busy, 0, 1);
  });
  port.postMessage('ready');
};

const current = new Map<Worker, Task>();

function addThread(): void {
  const thread = startThread(serve);
  threads++;
  starting.add(thread);
  thread.on('message', (reply: Reply) => {
    const task = current.get(thread);
    current.delete(thread);
    if (reply === 'ready') starting.delete(thread);
    else if ('error' in reply) task?.reject(reply.error);
    else task?.resolve(reply.value);
    thread.unref();
    idle.push(thread);
    dispatch();
  });
  // A call's own errors come as replies, so this is a thread that could not start.
  thread.on('error', (error: Error) => {
    wanted = --threads;
    starting.delete(thread);
    if (threads === 0) for (const task of waiting.splice(0)) task.reject(error);
    dispatch();
  });
}

function byAddress({ address, signature, args }: Call): Call {
  const addresses = args?.map((arg) => (ArrayBuffer.isView(arg) ? addressOf(arg) : arg));
  return { address, signature, args: addresses };
}

function dispatch(): void {
  if (startAtOnce && threads === 0 && waiting.length > 0) while (threads < maxThreads) addThread();
  if (startAtOnce && starting.size > 0) return;
  for (const task of waiting.splice(0, idle.length)) {
    const thread = idle.pop() as Worker;
    current.set(thread, task);
    Atomics.add(busy, 0, 1);
    thread.ref();
    thread.postMessage(task.calls.map(byAddress));
  }
  // Starting a thread holds this one up for a moment, so they start one after another.
  if (starting.size === 0 && threads < wanted) addThread();
  for (const thread of starting) thread[waiting.length > 0 ? 'ref' : 'unref']();
}

const submit = fromFirstLoad('the pool', (task: Task): void => {
  waiting.push(task);
  if (!startAtOnce) wanted = Math.min(maxThreads, Math.max(wanted, waiting.length + current.size));
  dispatch();
});

/**
 * Calls functions on another thread until one returns a bad status, and gives the last one's result.
 * Arrays are passed by address, so the callee can fill them.
 */
export function callInOrder(calls: readonly Call[]): Promise<unknown> {
  return new Promise((resolve, reject) => submit({ calls, resolve, reject }));
}

export function callOffThread(
  address: bigint,
  signature: Signature,
  args: readonly unknown[],
): Promise<unknown> {
  return callInOrder([{ address, signature, args }]);
}
