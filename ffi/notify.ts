/**
 * The callback that `clCreateContext` takes. A driver thread that calls JavaScript waits for that
 * thread's event loop, perhaps holding a lock. So the callback lives on a thread that does nothing
 * else, and the application's thread may call the driver at any time.
 */
import { isMainThread, type Worker } from 'node:worker_threads';
import { fromFirstLoad, realProcess } from './realm.js';
import { systemLibrary } from './system-library.js';
import { startThread, type ThreadMain } from './thread.js';

export interface NotifyCallback {
  /** For `pfn_notify`. */
  readonly address: bigint | null;
  /** For `user_data`. */
  readonly token: bigint | null;
  /** Stops delivery. The address stays safe to call. */
  readonly close: () => void;
}

/** The first parameter: text for a context's callback, or a number for that of Intel's exceptions. */
type Subject = 'str' | 'uint64';
type Addresses = Readonly<Record<Subject, bigint>>;
type Message = Addresses | readonly [token: bigint, text: string];

interface ExitNotice {
  readonly code: number;
  /** The address of `_exit`. */
  readonly quit: bigint;
  readonly heard: Int32Array;
}

interface State {
  readonly listeners: Map<bigint, (message: string) => void>;
  lastToken: bigint;
  callback?: Promise<Addresses>;
}

const state = fromFirstLoad<State>('the callback', { listeners: new Map(), lastToken: 0n });
const { listeners } = state;

const relay: ThreadMain = (koffi, port) => {
  const node = koffi.load(null); // koffi sets itself up at the first load.
  let lastMessage = -Infinity;
  const [str, uint64] = ['str', 'uint64'].map((subject) =>
    koffi.register(
      (text: string | number | null, _data: unknown, _size: unknown, token: bigint) => {
        lastMessage = performance.now();
        port.postMessage([token, String(text ?? '')]);
      },
      koffi.pointer(koffi.proto('void', [subject, 'void *', 'size_t', 'void *'])),
    ),
  );
  port.postMessage({ str, uint64 });
  // Node ends this thread before it exits, and a message after that crashes or hangs the process.
  // Nothing takes a callback back from a driver, so if one is still talking, exit with this thread.
  port.on('message', ({ code, quit, heard }: ExitNotice) => {
    if (performance.now() - lastMessage < 1000) {
      const addHook = node.func('int napi_add_env_cleanup_hook(void *, void *, intptr_t)');
      addHook(koffi.node.env, quit, code);
    }
    Atomics.store(heard, 0, 1);
    Atomics.notify(heard, 0);
  });
};

function announceExit(thread: Worker, code: number): void {
  const quit = systemLibrary('ucrtbase.dll').symbol('_exit') as bigint;
  const heard = new Int32Array(new SharedArrayBuffer(4));
  thread.postMessage({ code, quit, heard } satisfies ExitNotice);
  Atomics.wait(heard, 0, 0, 1000);
}

/** Starts the callback's thread ahead of need, so that it is ready when a context is. */
export function prepareNotifyCallback(): Promise<Addresses | null> {
  // A worker can be terminated without notice, and koffi crashes on a callback whose thread is gone.
  if (!isMainThread) return Promise.resolve(null);
  return (state.callback ??= new Promise((resolve, reject) => {
    const thread = startThread(relay).on('error', reject);
    thread.on('message', (message: Message) => {
      if ('str' in message) {
        thread.unref();
        realProcess.on('exit', (code) =>
          announceExit(thread, Number(realProcess.exitCode ?? code)),
        );
        resolve(message);
      } else {
        listeners.get(message[0])?.(message[1]);
      }
    });
  }));
}

/** In a worker thread the callback is null, and `listener` hears nothing. */
export async function createNotifyCallback(
  listener: (message: string) => void,
  subject: Subject = 'str',
): Promise<NotifyCallback> {
  const address = (await prepareNotifyCallback())?.[subject] ?? null;
  const token = ++state.lastToken;
  listeners.set(token, listener);
  return { address, token: address && token, close: () => listeners.delete(token) };
}
