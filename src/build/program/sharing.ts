/** Callers who want the same compilation at the same time get one. */
import type { Compilation } from '../toolchain/index.js';

export type Caller = Pick<Compilation, 'signal' | 'onLog'>;

interface Shared {
  readonly result: Promise<unknown>;
  readonly callers: Set<Caller>;
  readonly controller: AbortController;
}

const inProgress = new Map<string, Shared>();

/** The work is cancelled once every caller has cancelled. `first` tells who started it. */
export async function share<Result>(
  id: string,
  { signal, onLog }: Caller,
  start: (control: Required<Caller>) => Promise<Result>,
): Promise<{ readonly result: Result; readonly first: boolean }> {
  signal?.throwIfAborted();
  let shared = inProgress.get(id);
  const first = !shared || shared.controller.signal.aborted;
  if (!shared || first) {
    const [callers, controller] = [new Set<Caller>(), new AbortController()];
    const broadcast = (text: string): void => callers.forEach((caller) => caller.onLog?.(text));
    const result = start({ signal: controller.signal, onLog: broadcast }).finally(() => {
      if (inProgress.get(id)?.result === result) inProgress.delete(id);
    });
    inProgress.set(id, (shared = { result, callers, controller }));
  }
  const { result, callers, controller } = shared;
  let listenerError: { readonly error: unknown } | undefined;
  const caller = {
    onLog(text: string): void {
      try {
        onLog?.(text);
      } catch (error) {
        listenerError = { error };
        leave();
      }
    },
  };
  const leave = (): void => {
    callers.delete(caller);
    if (callers.size === 0) controller.abort();
  };
  callers.add(caller);
  signal?.addEventListener('abort', leave);
  try {
    await result.catch(() => undefined);
    if (listenerError) throw listenerError.error;
    return { result: (await result) as Result, first };
  } finally {
    signal?.removeEventListener('abort', leave);
  }
}

/** Rejects as soon as the signal aborts. A result that comes after that goes to `discard`. */
export function unlessAborted<Result>(
  task: Promise<Result>,
  signal: AbortSignal | undefined,
  discard?: (result: Result) => void,
): Promise<Result> {
  if (!signal) return task;
  return new Promise((fulfil, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort, { once: true });
    task
      .then((result) => (signal.aborted ? discard?.(result) : fulfil(result)), reject)
      .finally(() => signal.removeEventListener('abort', abort))
      .catch(reject);
  });
}
