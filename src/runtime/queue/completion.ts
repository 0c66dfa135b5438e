import { describe, description } from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import type { Command, Profile } from './command.js';
import { none } from './plan.js';

/** What a command may be told to wait for. */
export type Dependency = Completion<unknown> | CommandEvent<unknown>;

abstract class Outcome<Result> {
  readonly [internal]: Command<Result>;

  constructor(command: Command<Result>) {
    this[internal] = command;
  }

  /** As last seen; it changes while the event loop turns. */
  get status(): 'pending' | 'complete' | 'failed' {
    const { settled, failure } = this[internal];
    return !settled ? 'pending' : failure ? 'failed' : 'complete';
  }

  /** Device times, once a command of a profiling queue is complete. A no-op has none. */
  get profile(): Profile | undefined {
    return this[internal].profile;
  }

  get [description](): string {
    return 'a completion (is an `await` missing?)';
  }
}

/** A completion without `then`, which an async function can return without waiting for it. */
export class CommandEvent<Result = void> extends Outcome<Result> {
  get completion(): Completion<Result> {
    return new Completion(this[internal]);
  }
}

showAs(CommandEvent.prototype, 'CommandEvent', ['status']);

/**
 * What every command returns. Await it for the result, pass it in `after`, or drop it: a failure
 * that nobody awaits rejects the reads of what the command was to write, or else `finish` or `close`.
 */
export class Completion<Result = void> extends Outcome<Result> implements Promise<Result> {
  declare readonly [Symbol.toStringTag]: string;

  get event(): CommandEvent<Result> {
    return new CommandEvent(this[internal]);
  }

  then<Value = Result, Fallback = never>(
    onResult?: ((result: Result) => Value | PromiseLike<Value>) | null,
    onError?: ((error: unknown) => Fallback | PromiseLike<Fallback>) | null,
  ): Promise<Value | Fallback> {
    return this.#promise().then(onResult, onError);
  }

  catch<Fallback = never>(
    onError?: ((error: unknown) => Fallback | PromiseLike<Fallback>) | null,
  ): Promise<Result | Fallback> {
    return this.#promise().catch(onError);
  }

  finally(onSettled?: (() => void) | null): Promise<Result> {
    return this.#promise().finally(onSettled);
  }

  #promise(): Promise<Result> {
    const command = this[internal];
    if (!command.settled) command.queue.expedite(command);
    return command.settled && !command.failure
      ? Promise.resolve(command.result as Result)
      : this.#outcome();
  }

  async #outcome(): Promise<Result> {
    const command = this[internal];
    if (!command.settled) await command.done();
    if (command.failure) throw command.failure.report();
    return command.result as Result;
  }
}

showAs(Completion.prototype, 'Completion', ['status']);

export function commandsOf(after: unknown, caller: string): readonly Command[] {
  if (after === undefined) return none;
  return Array.from(Array.isArray(after) ? after : [after], (item: unknown) => {
    if (item instanceof Outcome) return item[internal] as Command;
    throw new TypeError(
      `${caller}: 'after' takes completions or their events, but got ${describe(item)}. ` +
        'An async function can return `completion.event`.',
    );
  });
}
