import type { Owner } from '../lifetime/index.js';
import type { Gate } from './gate.js';
import type { Scheduler } from './scheduler.js';

/** A context, as its queues see it. */
export interface QueueOwner extends Owner {
  readonly defaultQueue: Scheduler;
  readonly busyQueues: Set<Scheduler>;
  gate: Gate | undefined;
  closed: boolean;
  /** The public context, which is closed once it is collected. Pending work holds on to it. */
  readonly context: WeakRef<object> | undefined;
}
