import type { Command } from './command.js';
import type { Scheduler } from './scheduler.js';

/** Something that keeps a gate closed, for the stall report. */
export interface HoldUp {
  /** The same object for as long as it lasts. */
  readonly cause: object;
  readonly description: string;
  /** The running queues of other contexts that it waits for. */
  readonly others: readonly Scheduler[];
}

/** What a context asks if its devices hold one image at a time. Any other context has no gate. */
export interface Gate {
  /** The programming in progress. A call to the driver may block until it has ended. */
  readonly heldBy?: Promise<unknown> | undefined;
  /**
   * Whether a command that is otherwise free to start may go to the driver now. The gate may have
   * failed the command. It advances the queues itself when it opens.
   */
  admits(command: Command): boolean;
  holdUps?(): readonly HoldUp[];
  /** Throws if a board has no room for so many more bytes. */
  reserve(bytes: number): void;
  /** The context is closing, and its queues are empty. Resolves once no board needs its memory. */
  leave(): Promise<void>;
}
