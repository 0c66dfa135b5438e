/** Turns calls of `api` into messages to whichever process serves at the time. This also runs in pages. */
import type { CallOptions, ServiceApi, ServiceCaller } from './api.js';
import type { Connection, Outcome } from './connection.js';
import { Codec } from './crossing.js';
import type { Step } from './protocol.js';

export interface Host {
  /** Gives a connection to a process that has loaded the module. */
  open(): Promise<Connection>;
  /** Hears whether anything is waiting for the process. */
  setBusy?(busy: boolean): void;
}

/** Node warns of a signal with over ten listeners, so the calls that share a signal share one. */
const watched = new WeakMap<AbortSignal, Set<() => void>>();

function tellWatchers(this: AbortSignal): void {
  for (const watcher of [...(watched.get(this) ?? [])]) watcher();
}

/** Returns the way to stop watching. */
function onAbort(signal: AbortSignal | undefined, watcher: () => void): () => void {
  if (!signal) return () => undefined;
  const watchers = watched.get(signal) ?? new Set();
  watched.set(signal, watchers.add(watcher));
  signal.addEventListener('abort', tellWatchers);
  return () => {
    watchers.delete(watcher);
    if (watchers.size === 0) signal.removeEventListener('abort', tellWatchers);
  };
}

function unlessAborted<Value>(promise: Promise<Value>, signal?: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const unwatch = onAbort(signal, () => reject(signal?.reason as Error));
    void promise.then(resolve, reject).finally(unwatch);
  });
}

type Stepper = (step: Step, value?: unknown) => Promise<IteratorResult<unknown>>;

/** A stream that nobody can read any more is ended, so that its generator can tidy up. */
const forgotten = new FinalizationRegistry<Stepper>((stepper) => {
  stepper('return').catch(() => undefined);
});

/** Gives `target` the methods of an async generator. */
function asGenerator<Target extends object>(target: Target, stepper: Stepper): Target {
  return Object.assign(target, {
    next: (value: unknown) => stepper('next', value),
    return: (value: unknown) => stepper('return', value),
    throw: (value: unknown) => stepper('throw', value),
    [Symbol.asyncIterator]: () => target,
    [Symbol.asyncDispose]: async () => {
      await stepper('return');
    },
  });
}

/** Only the module knows whether a function gives a value or a stream, so the result can be both. */
function promiseOrStream(result: Promise<unknown>, name: string, copier: Codec): Promise<unknown> {
  let stream: Partial<AsyncGenerator> | undefined;
  let waiting = 0;
  return asGenerator(result, async (step, value) => {
    if (!stream || waiting > 0) {
      value = copier.copy(copier.packStep(value, name, step));
      waiting++;
      stream = (await result) as typeof stream;
      waiting--;
    }
    if (typeof stream?.next === 'function') return (stream as AsyncGenerator)[step](value);
    throw new TypeError(`${name} is not an async generator. Await its result.`);
  });
}

function signalOf(options: unknown): AbortSignal | undefined {
  const { signal, ...others } = Object(options) as CallOptions;
  const isSignal = signal === undefined || signal instanceof AbortSignal;
  const isBare = options instanceof AbortSignal;
  if (isSignal && !isBare && Object.keys(others).length === 0) return signal;
  throw new TypeError('with: its one option is an AbortSignal, as in `with({ signal })`.');
}

export class Client<Module> implements ServiceCaller<Module> {
  readonly api: ServiceApi<Module> = this.with({});
  readonly #host: Host;
  /** Makes copies within this process. */
  readonly #copier: Codec;
  readonly #pending = new Set<Promise<unknown>>();
  /** While a call is being stopped the process may yet be killed, so new calls are held back. */
  readonly #stops = new Set<Promise<void>>();
  #held = 0;
  #connection: Connection | undefined;
  #opening: Promise<Connection> | undefined;
  #refusal: Error | undefined;

  constructor(host: Host, copier = new Codec()) {
    this.#host = host;
    this.#copier = copier;
  }

  with(options: CallOptions): ServiceApi<Module> {
    const signal = signalOf(options);
    const call =
      (name: string) =>
      (...args: unknown[]) =>
        promiseOrStream(this.#call(name, args, signal), name, this.#copier);
    // JavaScript asks any object for these, when it is awaited or printed.
    const isAskedOfAll = (name: string): boolean => /^(then|toJSON|toString|valueOf)$/.test(name);
    return new Proxy({} as ServiceApi<Module>, {
      get: (target, name) =>
        typeof name === 'symbol' || isAskedOfAll(name)
          ? (Reflect.get(target, name) as unknown)
          : call(name),
    });
  }

  /** Refuses new calls with `refusal`. Resolves when the earlier ones have settled. */
  async close(refusal: Error): Promise<void> {
    this.#refusal = refusal;
    while (this.#pending.size > 0) await Promise.allSettled(this.#pending);
  }

  /** The host hears first, since this thread may be ended as soon as the process has the message. */
  #track<Value>(start: () => Promise<Value>): Promise<Value> {
    if (this.#pending.size === 0) this.#host.setBusy?.(true);
    const promise = start();
    const untrack = (): void => {
      this.#pending.delete(promise);
      if (this.#pending.size === 0) this.#host.setBusy?.(false);
    };
    this.#pending.add(promise);
    promise.then(untrack, untrack);
    return promise;
  }

  async #open(): Promise<Connection> {
    for (;;) {
      while (this.#stops.size > 0) await Promise.all(this.#stops);
      if (this.#connection && !this.#connection.ending) return this.#connection;
      this.#connection = await this.#host.open();
    }
  }

  async #call(name: string, args: readonly unknown[], signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    if (this.#refusal) throw this.#refusal;
    const connection = this.#connection;
    if (connection && !connection.ending && this.#stops.size + this.#held === 0)
      return this.#track(() => this.#send(connection, name, args, signal));
    const copies = this.#copier.copy(this.#copier.packArguments(args, name)) as unknown[];
    return this.#track(() => this.#hold(name, copies, signal));
  }

  async #hold(name: string, args: readonly unknown[], signal?: AbortSignal): Promise<unknown> {
    this.#opening ??= this.#open().finally(() => (this.#opening = undefined));
    this.#held++;
    const connection = await unlessAborted(this.#opening, signal).finally(() => this.#held--);
    signal?.throwIfAborted();
    return this.#send(connection, name, args, signal);
  }

  async #send(
    connection: Connection,
    name: string,
    args: readonly unknown[],
    signal?: AbortSignal,
  ): Promise<unknown> {
    const id = connection.newId();
    const unwatch = onAbort(signal, () => {
      unwatch();
      const stop = connection.stop(id).finally(() => this.#stops.delete(stop));
      this.#stops.add(this.#track(() => stop));
    });
    let isOver = false;
    /** Waits for an answer, and notes whether the call has more to give. */
    const hear = async (answer: Promise<Outcome>): Promise<Outcome> => {
      let outcome: Outcome | undefined;
      try {
        return (outcome = await unlessAborted(answer, signal));
      } finally {
        isOver ||= !outcome || outcome.kind === 'return';
        if (isOver) unwatch();
      }
    };
    const first = await hear(connection.call(id, name, args));
    if (first.kind !== 'stream') return first.value;

    const stepper: Stepper = async (step, value) => {
      if (step === 'return' && (signal?.aborted || connection.ending)) isOver = true;
      if (isOver && step === 'throw') throw value;
      if (isOver) return { done: true, value: step === 'return' ? value : undefined };
      signal?.throwIfAborted();
      const outcome = await this.#track(async () => hear(connection.step(id, name, step, value)));
      return { done: outcome.kind === 'return', value: outcome.value };
    };
    // Each method holds this one function, which can be collected only when all of them are.
    const handle: Stepper = stepper.bind(undefined);
    forgotten.register(handle, stepper);
    return asGenerator({}, handle);
  }
}
