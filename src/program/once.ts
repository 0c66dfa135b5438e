/** Builds that happen once, however many ask for them. */
import { isLasting } from './build-error.js';
import { share, unlessAborted } from './sharing.js';

let instances = 0;

/** Keeps each result, and each error that would only come again. */
export class Once<Result> {
  readonly #id = ++instances;
  readonly #settled = new Map<string, Promise<Result>>();

  /** The signal that `start` gets aborts once all who wait have cancelled. */
  get(
    key: string,
    signal: AbortSignal | undefined,
    start: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const settled = this.#settled.get(key);
    if (settled) return settled;
    const shared = share(`${this.#id} ${key}`, { signal }, (control) => {
      const result = start(control.signal);
      const keep = (): void => void this.#settled.set(key, result);
      result.then(keep, (error: unknown) => isLasting(error) && keep());
      return result;
    });
    return unlessAborted(shared, signal).then(({ result }) => result);
  }

  forget(key: string): void {
    this.#settled.delete(key);
  }
}
