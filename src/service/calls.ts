/** In a service's process: the calls of one caller, which is the parent or a page. */
import { clock } from '../../ffi/internal.js';
import type { Codec, Packed } from './crossing.js';
import type { Answer, CallRequests, Step } from './protocol.js';
import { Work } from './work.js';

export type Functions = ReadonlyMap<string, (...args: unknown[]) => unknown>;

interface Call {
  readonly name: string;
  readonly work: Work;
  stream?: AsyncIterator<unknown, unknown, unknown>;
  /** Its latest answer, which never rejects. */
  answer?: Promise<Answer>;
  /** How many of its answers are still to come. */
  owed: number;
}

const isStream = (value: unknown): value is AsyncIterable<unknown> =>
  typeof value === 'object' && value !== null && Symbol.asyncIterator in value;

const newCall = (name: string): Call => ({ name, work: new Work(), owed: 0 });

export class Calls {
  readonly #open = new Map<number, Call>();
  /** A page's calls and its stops come by different ways, so a stop can arrive first. */
  readonly #stoppedEarly = new Set<number>();
  #lastId = 0;
  #isGone = false;

  constructor(
    private readonly functions: Functions,
    private readonly codec: Codec,
    private readonly onSuccess: () => void,
  ) {}

  readonly requests: CallRequests = {
    call: (id, name, args) => {
      const call = newCall(name);
      this.#lastId = id;
      this.#open.set(id, call);
      return (call.answer = this.#answer(id, call, () => this.#start(id, call, args)));
    },
    step: (id, step, value) => {
      const call = this.#open.get(id) ?? newCall('');
      return (call.answer = this.#answer(id, call, () => this.#step(call, step, value)));
    },
  };

  async #answer(id: number, call: Call, act: () => Promise<Answer>): Promise<Answer> {
    call.owed++;
    const answer = await act().catch((error: unknown) => this.#failure(call, error));
    call.owed--;
    if (answer.kind === 'return' || answer.kind === 'throw') {
      this.#open.delete(id);
      if (!call.work.controller.signal.aborted) call.work.forget();
    }
    if (answer.kind === 'return' || answer.kind === 'yield') this.onSuccess();
    return answer;
  }

  #failure({ name }: Call, error: unknown): Answer {
    const thrown = (value: unknown): Answer => ({
      kind: 'throw',
      packed: this.codec.pack(value, `${name}: what it threw`),
    });
    try {
      return thrown(error);
    } catch (refusal) {
      return thrown(refusal);
    }
  }

  async #start(id: number, call: Call, packed: Packed): Promise<Answer> {
    const { name, work } = call;
    const { controller } = work;
    const args = this.codec.unpack(packed) as unknown[];
    if (this.#stoppedEarly.delete(id) || this.#isGone) controller.abort();
    controller.signal.throwIfAborted();
    const serve = this.functions.get(name);
    if (!serve) {
      const names = [...this.functions.keys()].join(', ') || 'none';
      throw new TypeError(`The service's module exports no function '${name}'. It has: ${names}.`);
    }
    const result = await work.run(() => serve(...args));
    if (!isStream(result))
      return { kind: 'return', packed: this.codec.pack(result, `${name}: the result`) };
    call.stream = result[Symbol.asyncIterator]();
    return { kind: 'stream' };
  }

  async #step(call: Call, step: Step, packed: Packed): Promise<Answer> {
    const { name, work, stream } = call;
    const argument = this.codec.unpack(packed);
    if (call.owed > 1) {
      // The generator may fill the same array again, so the item before must be sent first.
      await call.answer;
      await clock.nextTurn();
      work.controller.signal.throwIfAborted();
    }
    const stepped = await work.run(() => stream?.[step]?.(argument));
    const { done, value } = stepped ?? { done: true, value: undefined };
    try {
      const subject = `${name}: ${done ? 'the result' : 'a value that it yields'}`;
      return { kind: done ? 'return' : 'yield', packed: this.codec.pack(value, subject) };
    } catch (refusal) {
      await work.run(() => stream?.return?.());
      throw refusal;
    }
  }

  /** Resolves once the function has ended, and so have its kernels. It may never. */
  async stop(id: number): Promise<void> {
    if (id > this.#lastId) this.#stoppedEarly.add(id);
    const call = this.#open.get(id);
    if (!call) return;
    const { work } = call;
    work.run(() => work.controller.abort());
    await call.answer;
    await Promise.allSettled([work.run(() => call.stream?.return?.())]);
    this.#open.delete(id);
    await work.settled();
    work.forget();
  }

  /** For a page that has gone. */
  async stopAll(): Promise<void> {
    this.#isGone = true;
    await Promise.all([...this.#open.keys()].map((id) => this.stop(id)));
  }

  async finish(): Promise<void> {
    await Promise.all([...this.#open.values()].map(async ({ answer }) => answer));
  }
}
