import { clock } from '../../../ffi/internal.js';
import type { Context } from '../../context/context.js';
import { internal } from '../../base/internal.js';
import type { Parent } from './owner.js';
import type { Resource } from './resource.js';
import { addToScope } from './scope.js';

/** The safety net for objects that nobody disposed. */
const forgotten = new FinalizationRegistry<Resource>((resource) => resource.forget());

/**
 * The latest objects, which are registered only in the next turn. Most temporaries are disposed of by then,
 * and what is registered outlives every minor collection.
 */
const fresh: Owned<Resource>[] = [];
const mostFresh = 64;
let isTurnDue = false;

function registerFresh(): void {
  for (const object of fresh) {
    if (!object[internal].disposed) forgotten.register(object, object[internal]);
  }
  fresh.length = 0;
}

function watch(object: Owned<Resource>): void {
  if (fresh.length === mostFresh) registerFresh();
  fresh.push(object);
  if (isTurnDue) return;
  isTurnDue = true;
  void clock.nextTurn().then(() => {
    isTurnDue = false;
    registerFresh();
  });
}

/** The public side of a resource. It keeps its context open for as long as it is reachable. */
export abstract class Owned<Inner extends Resource> implements Disposable {
  readonly [internal]: Inner;
  readonly #parent: Parent | Owned<Inner>;

  /** A second view of a resource has the first as its parent, and so keeps it reachable. */
  constructor(parent: Parent | Owned<Inner>, resource: Inner) {
    this[internal] = resource;
    this.#parent =
      parent instanceof Owned && parent.#parent instanceof Owned ? parent.#parent : parent;
    if (parent instanceof Owned) return;
    watch(this);
    if (resource.isScoped) addToScope(resource);
  }

  get context(): Context {
    const parent = this.#parent;
    // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- Every `Parent` is a context.
    return parent instanceof Owned ? parent.context : (parent as Context);
  }

  get disposed(): boolean {
    return this[internal].disposed || this[internal].owner.closed;
  }

  /** Frees it, once the commands that use it have settled. Disposing twice is harmless. */
  dispose(): void {
    this[internal].dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
