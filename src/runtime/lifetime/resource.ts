import type { Owner } from './owner.js';

/**
 * Something of the driver's that a context owns. It is freed once it is disposed and nothing holds
 * it; commands hold what they use until they settle. A resource never refers to its public object,
 * so that the collector can tell when the user has forgotten it.
 */
export abstract class Resource<Home extends Owner = Owner> {
  // V8 defines fields slowly in a class with this many subclasses, so the constructor assigns them.
  declare readonly owner: Home;
  declare disposed: boolean;
  declare private holds: number;
  /** The list of the scope that will dispose of it. */
  declare private scope: Set<Resource> | undefined;
  declare private endedWithScope: boolean;

  /** What a message calls it. */
  abstract readonly noun: string;

  constructor(owner: Home) {
    this.owner = owner;
    this.disposed = this.endedWithScope = false;
    this.holds = 1;
    this.scope = undefined;
    owner.resources.add(this);
  }

  /** Whether the scope in which it is made disposes of it. */
  get isScoped(): boolean {
    return true;
  }

  hold(): void {
    this.holds++;
  }

  drop(): void {
    if (--this.holds > 0) return;
    this.owner.resources.delete(this);
    this.free();
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.moveTo(undefined);
    this.drop();
  }

  /** Undoes `dispose` for a caller that holds it, and that will dispose of it again. */
  revive(): void {
    this.disposed = false;
    this.hold();
  }

  disposeWithScope(): void {
    this.endedWithScope = true;
    this.dispose();
  }

  /** The garbage collector has taken its public object. */
  forget(): void {
    this.dispose();
  }

  /** Takes it off its scope's list, and puts it on another's. */
  moveTo(scope: Set<Resource> | undefined): void {
    this.scope?.delete(this);
    this.scope = scope?.add(this);
  }

  /** Why a new command of `context` cannot use this, if it cannot. */
  objection(context: Owner): string | undefined {
    if (this.owner !== context) return `the ${this.noun} belongs to another context`;
    if (this.owner.closed) return `the ${this.noun} was disposed when its context was closed`;
    if (!this.disposed) return undefined;
    const cause = this.endedWithScope
      ? ', as the scope that made it has ended. Return it from the scope, or pass it to `context.keep`'
      : '';
    return `the ${this.noun} is disposed${cause}`;
  }

  assertUsable(caller: string, context: Owner = this.owner): void {
    const objection = this.objection(context);
    if (objection) throw new TypeError(`${caller}: ${objection}.`);
  }

  protected abstract free(): void;
}
