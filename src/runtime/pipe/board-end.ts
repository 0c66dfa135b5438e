/**
 * The host's end of a pipe on a board of Intel's runtime. There a pipe leads somewhere only from a
 * launch until the board's next programming, which empties it.
 */
import type { Command } from '../queue/index.js';
import type { Port } from './ports.js';
import type { PipeState } from './state.js';

/** The packets that a board may hold beyond a pipe's depth, in its own buffers. */
const slack = 4096;

export const boardEnds = new WeakMap<PipeState, BoardEnd>();

export class BoardEnd {
  onFree: (() => void) | undefined;
  /** The latest launch that has used the pipe since the board was last programmed. */
  #launch: Command | undefined;
  /** A write is `due` once it has met a launch that has started, however soon that ends. */
  #write: 'none' | 'waiting' | 'due' = 'none';
  /** What a kernel had written, and the host had not read, when the board was programmed. */
  #rescued: Uint8Array = new Uint8Array();
  #visit: Promise<unknown> = Promise.resolve();
  #connected: Port | undefined;

  /** `depth` is in packets. `renew` replaces what the driver has tied to the present kernels. */
  constructor(
    private readonly pipe: PipeState,
    private readonly connect: () => Port,
    private readonly depth: number,
    private readonly renew?: () => void,
  ) {
    boardEnds.set(pipe, this);
    pipe.releases.push(() => this.onFree?.());
  }

  readonly port: Port = (bytes) => {
    if (this.#write === 'none') this.#write = this.#launch?.settled === false ? 'due' : 'waiting';
    return this.#inTurn(() => this.#move(bytes));
  };

  /** A launch that uses the pipe is starting. */
  open(launch: Command): void {
    this.#launch = launch;
    if (this.#write === 'waiting') this.#write = 'due';
  }

  /** The board is about to be programmed. */
  close(): Promise<void> {
    const { pipe } = this;
    return this.#inTurn(async () => {
      this.#launch = undefined;
      if (this.#write === 'due') this.#write = 'waiting';
      if (!pipe.owner.resources.has(pipe)) return;
      pipe.hold();
      try {
        if (pipe.layout.host === 'read') await this.#rescue();
        this.renew?.();
      } finally {
        pipe.drop();
      }
    });
  }

  /** It connects at the first packet, since that would block while the board is programmed. */
  #inner(bytes: Uint8Array): ReturnType<Port> {
    return (this.#connected ??= this.connect())(bytes);
  }

  #inTurn<Result>(task: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#visit.then(task);
    this.#visit = result.catch(() => undefined);
    return result;
  }

  #move(bytes: Uint8Array): number | Promise<number> {
    if (this.pipe.layout.host === 'write') return this.#send(bytes);
    if (this.#rescued.length === 0) return this.#launch ? this.#inner(bytes) : 0;
    const moved = Math.min(bytes.length, this.#rescued.length);
    bytes.set(this.#rescued.subarray(0, moved));
    this.#rescued = this.#rescued.subarray(moved);
    return moved;
  }

  /** Packets wait on the host for a launch, since the next programming would lose them. */
  async #send(bytes: Uint8Array): Promise<number> {
    if (this.#write !== 'due') return 0;
    const moved = await this.#inner(bytes);
    if (moved === bytes.length) this.#write = 'none';
    return moved;
  }

  /** A kernel that runs by itself never stops writing, so this takes no more than the pipe can hold. */
  async #rescue(): Promise<void> {
    const room = new Uint8Array((this.depth + slack) * this.pipe.layout.type.size);
    let filled = 0;
    for (let moved; filled < room.length && (moved = await this.#inner(room.subarray(filled))) > 0;)
      filled += moved;
    this.#rescued = Buffer.concat([this.#rescued, room.subarray(0, filled)]);
  }
}
