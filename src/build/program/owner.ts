import type { MemoryOwner } from '../../runtime/memory/owner.js';

/** A context, as its programs see it. */
export interface ProgramOwner extends MemoryOwner {
  /** The eager programming so far. It never rejects. */
  loading: Promise<void> | undefined;
}
