/** The host's end of a pipe: reads or writes, each of which waits for those that were called before. */
import { clock } from '../../../ffi/internal.js';
import { Command, Completion, Failure, none, type Run } from '../queue/index.js';
import type { Port } from './ports.js';
import type { PipeState } from './state.js';
import { Wait } from './waiting.js';

export interface Transfer<Result = unknown> {
  readonly name: string;
  /** Its own memory: a copy of what is to be written, or room for what is read. */
  readonly bytes: Uint8Array;
  readonly signal: AbortSignal | undefined;
  /** A read that takes what is there. It gets nothing only once the pipe's launches have all ended. */
  readonly isPartial?: boolean;
  result(moved: number): Result;
}

/** The milliseconds for which transfers may keep the event loop from turning. */
const slice = 1;

export class Transfers {
  /** The bytes that finished writes have sent, or that finished reads have given. */
  moved = 0;
  readonly #pending = new Map<Command, Transfer>();
  /** What a read had got when it was aborted. The next one starts with that. */
  #unread: Uint8Array = new Uint8Array();
  #lastTurn = 0;

  constructor(
    private readonly pipe: PipeState,
    private readonly port: Port,
  ) {}

  add<Result>(transfer: Transfer<Result>): Completion<Result> {
    const { pipe } = this;
    const { name, signal } = transfer;
    pipe.assertUsable(name);
    const cleanUp = (): void => signal?.removeEventListener('abort', withdraw);
    const open = (): Run => ({ route: () => undefined, cleanUp });
    const plan = { name, accesses: none, uses: pipe, open };
    const command = new Command<Result>(pipe.owner.defaultQueue, plan, none, true);
    // The first is in progress, and looks at its signal itself.
    const withdraw = (): void => {
      if (this.#pending.keys().next().value !== command)
        this.#end(command, { error: signal?.reason });
    };
    signal?.addEventListener('abort', withdraw);
    this.#pending.set(command, transfer);
    if (this.#pending.size === 1) void pipe.owner.run(name, () => this.#serveAll());
    else if (signal?.aborted) withdraw();
    return new Completion(command);
  }

  async #serveAll(): Promise<void> {
    for (const [command, transfer] of this.#pending) {
      const outcome = await this.#serve(command, transfer).then(
        (moved) => ({ result: transfer.result(moved) }),
        (error: unknown) => ({ error }),
      );
      this.#end(command, outcome);
    }
  }

  #end(command: Command, outcome: { result: unknown } | { error: unknown }): void {
    const { signal } = this.#pending.get(command) as Transfer;
    this.#pending.delete(command);
    if ('result' in outcome) {
      command.run.result = () => outcome.result;
    } else {
      command.failure = new Failure(outcome.error as Error);
      if (!signal?.aborted) command.failure.mustReport(command.serial, this.pipe);
    }
    command.settle();
  }

  async #serve(command: Command, { name, bytes, signal, isPartial }: Transfer): Promise<number> {
    const { pipe } = this;
    const { launches, layout } = pipe;
    const wait = new Wait(pipe.owner, {
      name,
      command,
      pipes: [pipe],
      get waitsOn(): string {
        return pipe.title;
      },
    });
    let done = Math.min(this.#unread.length, bytes.length);
    bytes.set(this.#unread.subarray(0, done));
    this.#unread = this.#unread.subarray(done);
    try {
      for (signal?.throwIfAborted(); done < bytes.length; signal?.throwIfAborted()) {
        const [launched, wasIdle] = [launches.ever, launches.pending === 0];
        if (pipe.failure) throw pipe.failure.report();
        const moved = await this.port(bytes.subarray(done));
        done += moved;
        if (moved > 0) wait.renew();
        // A launch that was called just after this read counts too.
        const hasEnded = wasIdle && launched > 0 && launched === launches.ever;
        if (done === bytes.length || (moved === 0 && isPartial && (done > 0 || hasEnded))) break;
        if (moved === 0) await wait.pause();
        else await this.#letOthersRun();
      }
      await this.#letOthersRun();
      return done;
    } catch (error) {
      if (layout.host === 'read') {
        this.#unread = Buffer.concat([bytes.subarray(0, done), this.#unread]);
        done = 0;
      }
      throw error;
    } finally {
      this.moved += done;
      wait.end();
    }
  }

  async #letOthersRun(): Promise<void> {
    if (clock.now() - this.#lastTurn < slice) return;
    await clock.nextTurn();
    this.#lastTurn = clock.now();
  }
}
