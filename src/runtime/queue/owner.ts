import type { Owner } from '../lifetime/index.js';
import type { Command } from './command.js';
import type { Plan } from './plan.js';
import type { Gate } from './gate.js';
import type { Scheduler } from './scheduler.js';

/** A context, as its queues see it. */
export interface QueueOwner extends Owner {
  readonly defaultQueue: Scheduler;
  readonly busyQueues: Set<Scheduler>;
  gate: Gate | undefined;
  closed: boolean;
  /** While a deferred function runs: the place that its commands go to. */
  reservation: Command | undefined;
  /** Each sees every plan ahead of its queue, and may submit others first, or throw to refuse it. */
  readonly observers: Set<(plan: Plan) => void>;
  /** The public context, which is closed once it is collected. Pending work holds on to it. */
  readonly context: WeakRef<object> | undefined;
}
