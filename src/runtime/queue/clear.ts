import { Command, none } from './command.js';
import type { Access } from './history.js';
import type { QueueOwner } from './owner.js';

/**
 * Makes the bytes of an `overwrite` access good, without writing them. It takes its turn among the
 * commands that use those bytes, and holds up no others.
 */
export function clearFailure(owner: QueueOwner, access: Access): void {
  const name = 'clearFailure';
  access.memory.assertUsable(name, owner);
  const command = new Command(owner.defaultQueue, { name, accesses: [access] }, none, true);
  if (command.blockers === 0) command.settle();
}
