/** A caller's link to one process of a service. This also runs in pages. */
import type { Codec } from './crossing.js';
import type { Answer, CallRequests, Rpc, Step } from './protocol.js';

export interface Outcome {
  readonly kind: 'return' | 'yield' | 'stream';
  readonly value?: unknown;
}

export class Connection {
  /** Once the process is gone or about to go, what its calls reject with. */
  ending: Error | undefined;
  #lastId = 0;

  constructor(
    private readonly rpc: Rpc<CallRequests>,
    private readonly codec: Codec,
    /** Resolves when the call has left nothing running, which may take the end of the process. */
    readonly stop: (id: number) => Promise<void>,
  ) {}

  newId(): number {
    return ++this.#lastId;
  }

  call(id: number, name: string, args: readonly unknown[]): Promise<Outcome> {
    return this.#ask(() => this.rpc.call(id, name, this.codec.packArguments(args, name)));
  }

  step(id: number, name: string, step: Step, value: unknown): Promise<Outcome> {
    // This throws at once, since a value that cannot cross does not end the stream.
    const packed = this.codec.packStep(value, name, step);
    return this.#ask(() => this.rpc.step(id, step, packed));
  }

  async #ask(send: () => Promise<Answer>): Promise<Outcome> {
    if (this.ending) throw this.ending;
    const answer = await send();
    if (answer.kind === 'stream') return answer;
    const value = this.codec.unpack(answer.packed);
    if (answer.kind === 'throw') throw value;
    return { kind: answer.kind, value };
  }

  /** Only the first reason counts. */
  end(reason: Error): void {
    const ending = (this.ending ??= reason);
    void this.rpc.$rejectPendingCalls(({ reject }) => reject(ending));
  }
}
