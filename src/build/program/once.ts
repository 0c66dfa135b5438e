import { outsideScopes } from '../../runtime/lifetime/index.js';
import { isLasting } from '../../language/build-error.js';
import { share, unlessAborted } from './sharing.js';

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
    const shared = share(this.#id, { signal }, (control) => {
      const result = outsideScopes(() => start(control.signal));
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
