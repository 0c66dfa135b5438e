import type { QueueOwner } from '../queue/index.js';
import type { Allocator } from './allocator.js';
import type { Ledger } from './ledger.js';
import type { Pool } from './pool.js';
import type { Staging } from './staging.js';

/** A context, as its buffers, images and kernels see it. */
export interface MemoryOwner extends QueueOwner {
  readonly allocator: Allocator;
  readonly pool: Pool;
  readonly ledger: Ledger;
  readonly staging: Staging;
  /** Whether the devices are in this process's reach, and move data to a memory of their own. */
  readonly hasCopyEngines: boolean;
  readonly maxAllocation: number;
  readonly subBufferAlignment: number;
}
