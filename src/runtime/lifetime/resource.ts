import type { Owner } from './owner.js';

/**
 * Something of the driver's that a context owns. It is freed once it is disposed and nothing holds
 * it; commands hold what they use until they settle. A resource never refers to its public object,
 * so that the collector can tell when the user has forgotten it.
 */
export abstract class Resource<Home extends Owner = Owner> {
  disposed = false;
  #holds = 1;

  /** What a message calls it. */
  abstract readonly noun: string;

  constructor(readonly owner: Home) {
    owner.resources.add(this);
  }

  hold(): void {
    this.#holds++;
  }

  drop(): void {
    if (--this.#holds > 0) return;
    this.owner.resources.delete(this);
    this.free();
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.drop();
  }

  /** Why a new command of `context` cannot use this, if it cannot. */
  objection(context: Owner): string | undefined {
    if (this.owner !== context) return `the ${this.noun} belongs to another context`;
    if (this.owner.closed) return `the ${this.noun} was disposed when its context was closed`;
    return this.disposed ? `the ${this.noun} is disposed` : undefined;
  }

  assertUsable(caller: string, context: Owner = this.owner): void {
    const objection = this.objection(context);
    if (objection) throw new TypeError(`${caller}: ${objection}.`);
  }

  protected abstract free(): void;
}
