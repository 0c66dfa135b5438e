import { Command } from './command.js';
import type { Access } from './history.js';
import type { QueueOwner } from './owner.js';
import { none, PlainPlan } from './plan.js';

/**
 * Makes the bytes of an `overwrite` access good, without writing them. It takes its turn among the
 * commands that use those bytes, and holds up no others.
 */
export function clearFailure(owner: QueueOwner, access: Access): void {
  const plan = new PlainPlan('clearFailure', [access], undefined, 'clear');
  access.memory.assertUsable(plan.name, owner);
  if (owner.reservation) return void owner.reservation.queue.submit(plan, none);
  const command = new Command(owner.defaultQueue, plan, none, true);
  if (command.blockers === 0) command.settle();
}
