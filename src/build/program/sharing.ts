/** Callers who want the same compilation at the same time get one. */
import { isLasting } from '../../language/build-error.js';
import { outsideScopes } from '../../runtime/lifetime/index.js';
import type { Compilation } from '../toolchain/index.js';

interface Shared {
  readonly result: Promise<unknown>;
  /** The `onLog` of each caller that still waits. */
  readonly listeners: Set<(text: string) => void>;
  readonly controller: AbortController;
}

const inProgress = new Map<string, Shared>();

/** The work is cancelled once every caller has cancelled. `first` tells who started it. */
export async function share<Result>(
  id: string,
  { signal, onLog }: Compilation,
  start: (compilation: Required<Pick<Compilation, 'signal' | 'onLog'>>) => Promise<Result>,
): Promise<{ readonly result: Result; readonly first: boolean }> {
  signal?.throwIfAborted();
  let shared = inProgress.get(id);
  const first = !shared || shared.controller.signal.aborted;
  if (!shared || first) {
    const [listeners, controller] = [new Set<(text: string) => void>(), new AbortController()];
    const broadcast = (text: string): void => listeners.forEach((listener) => listener(text));
    const result = start({ signal: controller.signal, onLog: broadcast }).finally(() => {
      if (inProgress.get(id)?.result === result) inProgress.delete(id);
    });
    inProgress.set(id, (shared = { result, listeners, controller }));
  }
  const { result, listeners, controller } = shared;
  let listenerError: { readonly error: unknown } | undefined;
  const listener = (text: string): void => {
    try {
      onLog?.(text);
    } catch (error) {
      listenerError = { error };
      leave();
    }
  };
  const leave = (): void => {
    listeners.delete(listener);
    if (listeners.size === 0) controller.abort();
  };
  listeners.add(listener);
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

let instances = 0;

/** A build that happens once, however many ask. It keeps its result, or an error that would come again. */
export class Once<Result> {
  readonly #id = String(++instances);
  #settled: Promise<Result> | undefined;

  /** The signal that `start` gets aborts once all who wait have cancelled. */
  get(
    signal: AbortSignal | undefined,
    start: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    if (this.#settled) return this.#settled;
    const shared = share(this.#id, { signal }, (compilation) => {
      const result = outsideScopes(() => start(compilation.signal));
      const keep = (): void => void (this.#settled = result);
      result.then(keep, (error: unknown) => isLasting(error) && keep());
      return result;
    });
    return unlessAborted(shared, signal).then(({ result }) => result);
  }

  forget(): void {
    this.#settled = undefined;
  }
}
