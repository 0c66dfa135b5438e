import type { MemoryOwner } from '../../runtime/memory/index.js';
import type { Programmer } from './programmer.js';

/** A context, as its programs see it. */
export interface ProgramOwner extends MemoryOwner {
  readonly programmer: Programmer;
  /** The eager programming so far. It never rejects. */
  loading: Promise<void> | undefined;
  /** Aborts once `close` has waited long enough for a build. */
  readonly closing: AbortSignal;
  /** Emits an event on the public context, in a microtask. */
  emit(name: string, event: unknown): void;
  listeners(name: string): readonly object[];
  /** Emits `'notify'`. */
  notify(message: string): void;
}
