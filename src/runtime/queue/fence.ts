import type { Command } from './command.js';

/** All the order that an out-of-order queue has of its own: that of its markers and barriers. */
export class Fence {
  /** The commands whose end implies the end of all. */
  readonly ends = new Set<Command>();
  #barrier: Command | undefined;

  add(command: Command): void {
    if (this.#barrier) command.waitFor(this.#barrier);
    if (command.plan.role === 'barrier') this.#barrier = command;
    if (command.waitsForAll) {
      for (const other of this.ends) command.waitFor(other);
      this.ends.clear();
    }
    this.ends.add(command);
  }
}
