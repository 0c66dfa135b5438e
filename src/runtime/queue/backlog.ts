/** The commands of a queue that have yet to go to the driver. */
import Denque from 'denque';
import { clock } from '../../../ffi/internal.js';
import type { Command } from './command.js';
import { passersIn } from './passing.js';
import { pollSoon } from './poller.js';

/** The milliseconds for which a reservation that is not ready holds up commands that have no part in it. */
const patience = 500;

const isUnready = (command: Command): boolean => !!command.inner && command.blockers > 0;

export class Backlog {
  readonly #line = new Denque<Command>();
  /** How many of them are reservations whose turn has not come. */
  #reservations = 0;
  /** The reservation that has used up the patience. */
  #overdue: Command | undefined;
  #timer: clock.Timer | undefined;
  #isPassingDue = false;
  #hasWaiters = false;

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
      else this.noteUnblocked();
    }
  }

  shift(): void {
    this.#line.shift();
  }

  /** A command that could not pass may be free to now. */
  noteUnblocked(): void {
    if (this.#hasWaiters) this.unjam(false);
  }

  /**
   * Something has begun to wait for a command behind a reservation. That may be the very promise that the
   * reservation waits for, so the command is let past: an upload at once, and others after a while.
   */
  unjam(isUpload: boolean): void {
    this.#hasWaiters = true;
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
    for (const command of [...passers, ...held.filter((other) => !passers.has(other))]) {
      command.previous = this.#line.peekBack();
      this.#line.push(command);
    }
    pollSoon();
  }

  #stopWatching(): void {
    this.#timer?.clear();
    this.#timer = this.#overdue = undefined;
    this.#hasWaiters = false;
  }
}
