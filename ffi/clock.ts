/**
 * The clocks and timers that all of clhost uses. An application's tests may replace `performance.now`,
 * `process.hrtime`, `Date` and the timers, global or of `node:timers`, before or after this is imported.
 * So these stand on what fake timers leave alone: `process.uptime`, and the methods of Node's scheduler.
 */
import { scheduler } from 'node:timers/promises';
import { runInNewContext } from 'node:vm';
import { realProcess } from './realm.js';

interface Scheduler {
  yield(): Promise<void>;
  wait(milliseconds: number, options?: { ref?: boolean; signal?: AbortSignal }): Promise<void>;
}

/** The mock of `node:test` is a property of the scheduler itself, in front of the real method. */
function original<Name extends keyof Scheduler>(name: Name): Scheduler[Name] {
  const methods = Object.getPrototypeOf(scheduler) as Partial<Scheduler>;
  const method: (...args: never[]) => Promise<void> = methods[name] ?? scheduler[name];
  return method.bind(scheduler);
}

const uptime = process.uptime.bind(process);

/** Milliseconds since the process started. */
export const now = (): number => uptime() * 1000;

const sinceStart = (): bigint => BigInt(Math.round(uptime() * 1e9));
/** Each sample is too low by the time between its two readings. */
const origin = [0, 1, 2]
  .map(() => realProcess.hrtime.bigint() - sinceStart())
  .reduce((best, sample) => (sample > best ? sample : best));

/** The clock of `process.hrtime.bigint`, which all threads and processes of a machine share. */
export const nanoseconds = (): bigint => origin + sinceStart();

let realDateNow: (() => number) | undefined;

/** As `Date.now`, for times that are stored or compared with those of files. */
export const wallTime = (): number =>
  (realDateNow ??= runInNewContext('Date.now') as () => number)();

/** Resolves in the next turn of the event loop, when a callback of `setImmediate` would run. */
export const nextTurn = original('yield');

/** Rejects if `signal` is aborted first. */
export const sleep = original('wait');

export function queueMicrotask(callback: () => void): void {
  void Promise.resolve().then(callback);
}

/** Node's child processes, sockets and streams wait forever if `process.nextTick` does not run. */
export async function assertTicks(): Promise<void> {
  const tick = { ran: false };
  realProcess.nextTick(() => (tick.ran = true));
  await nextTurn();
  if (!tick.ran)
    throw new Error(
      "Fake timers have replaced process.nextTick, which Node's child processes and sockets need. Leave it real: in Sinon, pass { toNotFake: ['nextTick'] }.",
    );
}

export class Timer {
  #callback: (() => void) | undefined;
  #keepsAlive = true;
  #cancellation: AbortController | undefined;

  constructor(callback: () => void, milliseconds: number, repeats: boolean) {
    this.#callback = callback;
    queueMicrotask(() => void this.#run(milliseconds, repeats));
  }

  /** Lets the process end before the timer fires. Call it where the timer is made, before any `await`. */
  unref(): this {
    this.#keepsAlive = false;
    return this;
  }

  clear(): void {
    this.#callback = undefined;
    this.#cancellation?.abort();
  }

  async #run(milliseconds: number, repeats: boolean): Promise<void> {
    if (this.#keepsAlive) this.#cancellation = new AbortController();
    const options = { ref: this.#keepsAlive, signal: this.#cancellation?.signal };
    for (let due = true; due && this.#callback; due = repeats) {
      await sleep(milliseconds, options).catch(() => undefined); // It rejects only when cleared.
      (this.#callback as (() => void) | undefined)?.();
    }
  }
}

export function setTimeout(callback: () => void, milliseconds: number): Timer {
  return new Timer(callback, milliseconds, false);
}

export function setInterval(callback: () => void, milliseconds: number): Timer {
  return new Timer(callback, milliseconds, true);
}

export function clearTimeout(timer: Timer | undefined): void {
  timer?.clear();
}
