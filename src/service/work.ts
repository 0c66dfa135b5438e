/** In a service's process: what one call has set going, so that an abort waits for nobody else's. */
import type { Command } from '../runtime/queue/index.js';
import { serviceState } from './call-signal.js';

export class Work {
  readonly controller = new AbortController();
  /** Those that may be pending. Undefined once nobody can ask. */
  #commands: Command[] | undefined = [];
  #sweepAt = 0;

  /** The commands that `body` makes are this call's, also after an `await`. */
  run<Result>(body: () => Result): Result {
    return serviceState()?.work.run(this, body) as Result;
  }

  add(command: Command): void {
    if (!this.#commands || this.#commands.at(-1) === command) return;
    // A command that has settled still holds its result, which may be a whole frame.
    if (this.#commands.push(command) < this.#sweepAt) return;
    this.#commands = this.#commands.filter(({ settled }) => !settled);
    this.#sweepAt = 2 * this.#commands.length;
  }

  /** Resolves when its commands so far have settled. */
  async settled(): Promise<void> {
    await Promise.all(this.#commands?.map((command) => command.done()) ?? []);
  }

  forget(): void {
    this.#commands = undefined;
  }
}
