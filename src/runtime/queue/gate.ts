import type { Command } from './command.js';

/** What a context asks if its devices hold one image at a time. Any other context has no gate. */
export interface Gate {
  /**
   * Whether a command that is otherwise free to start may go to the driver now. The gate may have
   * failed the command. It advances the queues itself when it opens.
   */
  admits(command: Command): boolean;
  /** Throws if a board has no room for so many more bytes. */
  reserve(bytes: number): void;
  /** The context is closing, and its queues are empty. Resolves once no board needs its memory. */
  leave(): Promise<void>;
}
