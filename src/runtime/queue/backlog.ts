/** The commands of a queue that have yet to go to the driver. */
import Denque from 'denque';
import { clock } from '../../../ffi/internal.js';
import type { Command } from './command.js';
import { pollSoon } from './poller.js';

/** The milliseconds for which a reservation that is not ready holds up commands that have no part in it. */
const patience = 500;
/** Stands for all that commands may share outside their accesses. */
const host = {};

function sharedBy({ accesses, plan }: Command): object[] {
  const histories = accesses.map(({ memory }) => memory.history);
  return plan.role === 'host' || plan.role === 'native' ? [host, ...histories] : histories;
}

const isUnready = (command: Command): boolean => !!command.inner && command.blockers > 0;

/** Those of `line` that something waits for, and that may run ahead of the rest with the same results. */
function passersIn(line: readonly Command[]): Set<Command> {
  const stuck = new Set<object>();
  const free = line.filter((command) => {
    const shared = sharedBy(command);
    const stays =
      command.plan.role === 'reservation' || command.waitsForAll || command.blockers > 0;
    if (!stays && !shared.some((thing) => stuck.has(thing))) return true;
    for (const thing of shared) stuck.add(thing);
    return false;
  });
  const needed = new Set<object>();
  const passers = free.reverse().filter((command) => {
    const shared = sharedBy(command);
    const isWanted = command.hasListener || command.isAwaited;
    if (!isWanted && !shared.some((thing) => needed.has(thing))) return false;
    for (const thing of shared) needed.add(thing);
    return true;
  });
  return new Set(passers.reverse());
}

export class Backlog {
  readonly #line = new Denque<Command>();
  /** How many of them are reservations whose turn has not come. */
  #reservations = 0;
  /** The reservation that has used up the patience. */
  #overdue: Command | undefined;
  #timer: clock.Timer | undefined;
  #isPassingDue = false;

  get isEmpty(): boolean {
    return this.#line.isEmpty();
  }

  get hasReservations(): boolean {
    return this.#reservations > 0;
  }

  get last(): Command | undefined {
    return this.#line.peekBack();
  }

  push(command: Command): void {
    if (command.inner) this.#reservations++;
    this.#line.push(command);
  }

  /** The next command. A reservation whose turn has come first makes way for the commands in it. */
  peek(): Command | undefined {
    for (;;) {
      const next = this.#line.peekFront();
      if (!next?.inner || next.blockers > 0) return next;
      this.#line.shift();
      this.#reservations--;
      for (const command of next.unfold().reverse()) {
        if (command.queue.outOfOrder && command.blockers > 0) continue;
        if (command.inner) this.#reservations++;
        this.#line.unshift(command);
      }
      if (this.#reservations === 0) this.#stopWatching();
    }
  }

  shift(): void {
    this.#line.shift();
  }

  /**
   * Something has begun to wait for a command behind a reservation. That may be the very promise that the
   * reservation waits for, so the command is let past: an upload at once, and others after a while.
   */
  unjam(isUpload: boolean): void {
    if (isUpload || this.#overdue?.inner) {
      if (!this.#isPassingDue) clock.queueMicrotask(() => this.#letPass());
      this.#isPassingDue = true;
      return;
    }
    this.#timer ??= clock.setTimeout(() => {
      this.#timer = undefined;
      this.#overdue = this.#line.toArray().find(isUnready);
      this.#letPass();
    }, patience);
  }

  #letPass(): void {
    this.#isPassingDue = false;
    const line = this.#line.toArray();
    const first = line.findIndex(isUnready);
    if (first < 0) return;
    const held = line.slice(first);
    const passers = passersIn(held);
    if (passers.size === 0) return;
    this.#line.remove(first, held.length);
    for (const command of passers) this.#line.push(command);
    for (const command of held) if (!passers.has(command)) this.#line.push(command);
    pollSoon();
  }

  #stopWatching(): void {
    this.#timer?.clear();
    this.#timer = this.#overdue = undefined;
  }
}
