import type { cl_kernel } from '../../../ffi/index.js';
import type { Binder } from './argument.js';

/** The arguments that the driver holds for one kernel. A launch sets only those that have changed. */
export class Bindings {
  /** Memory is compared as an object, since handles are recycled. */
  readonly #current: unknown[];

  constructor(private readonly binders: readonly Pick<Binder, 'set'>[]) {
    this.#current = binders.map(() => undefined);
  }

  update(kernel: cl_kernel, args: readonly unknown[]): void {
    const current = this.#current;
    for (let index = 0; index < current.length; index++) {
      const value = args[index];
      if (Object.is(value, current[index])) continue;
      current[index] = undefined;
      (this.binders[index] as Binder).set(kernel, value);
      current[index] = value;
    }
  }

  forget(): void {
    this.#current.fill(undefined);
  }
}
