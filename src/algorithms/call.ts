/** One call of an algorithm: its queue, the buffers that it makes, and its launches. */
import { mismatch } from '../base/input.js';
import type { CommandOptions, Completion, Context, DeviceBuffer, Queue } from '../index.js';
import { buildOnce, type Template } from './programs.js';
import { checkType, scalars, typeOf, type Scalar } from './scalars.js';
import { getShapes, type Tilings } from './core/tilings.js';

/** A buffer, or `null` for none, fills a `READS` or `WRITES` of the kernel: see prelude.ts. */
export type Input = DeviceBuffer | null | number | bigint;

export type GivenOptions = Partial<Record<'queue' | 'after' | 'type' | 'into', unknown>>;

export const commandOptions = ['queue', 'after'] as const;
export const outputOptions = ['type', 'into', ...commandOptions] as const;

export function isBuffer(value: unknown): value is DeviceBuffer {
  return typeof (value as Partial<DeviceBuffer> | undefined)?.subBuffer === 'function';
}

/** Checks that `value` is a usable buffer, and one that goes with `other` element by element. */
export function checkBuffer(value: unknown, subject: string, other?: DeviceBuffer): DeviceBuffer {
  if (!isBuffer(value)) {
    const advice = ArrayBuffer.isView(value) ? ' Pass `await context.upload(array)`.' : '';
    throw mismatch(subject, 'a buffer', value, advice);
  }
  if (value.disposed) throw new TypeError(`${subject} is disposed, or its context is closed.`);
  if (other) checkLength(value, other.length, subject);
  return value;
}

/** The element type of a buffer that the user gave. */
export function checkElements(value: unknown, subject: string, other?: DeviceBuffer): Scalar {
  return typeOf(checkBuffer(value, subject, other), subject);
}

function checkLength(buffer: DeviceBuffer, length: number, subject: string): void {
  if (buffer.length === length) return;
  throw new RangeError(`${subject} has ${buffer.length} elements, but needs ${length}.`);
}

export function checkContext(value: unknown, caller: string): Context {
  if ((value as Partial<Context> | undefined)?.queue) return value as Context;
  throw mismatch(`${caller}: the first argument`, 'a context', value);
}

/** The result's type, if the options state it by `type` or by `into`. */
export function statedType({ type, into }: GivenOptions, caller: string): Scalar | undefined {
  const stated = type === undefined ? undefined : checkType(type, `${caller}: 'type'`);
  if (into === undefined) return stated;
  const subject = `${caller}: 'into'`;
  const actual = checkElements(into, subject);
  if (stated && stated !== actual) throw mismatch(subject, `a buffer of ${stated.name}`, into);
  return actual;
}

/** The type of a result that holds indices or counts up to `greatest`: `uint`, unless the options say otherwise. */
export function indexType(options: GivenOptions, greatest: number, caller: string): Scalar {
  const type = statedType(options, caller) ?? scalars.uint;
  if (type.kind === 'float' || type.size < 4) {
    throw new TypeError(
      `${caller}: its result needs integers of 32 or 64 bits, but got ${type.name}.`,
    );
  }
  if (greatest <= type.greatest) return type;
  throw new RangeError(
    `${caller}: ${greatest} does not fit ${type.name}. Pass { type: BigUint64Array }.`,
  );
}

export class Call {
  readonly queue: Queue;
  readonly shapes: Tilings;
  /** For commands other than launches. */
  readonly placement: CommandOptions;
  readonly #temporaries: DeviceBuffer[] = [];
  readonly #results: DeviceBuffer[] = [];

  /**
   * `body` enqueues everything before it returns. Commands keep their buffers, so the temporaries are
   * disposed of at once.
   */
  static run<Result>(
    name: string,
    context: Context,
    options: GivenOptions,
    body: (call: Call) => Result,
  ): Result {
    const call = new Call(name, context, options);
    try {
      return body(call);
    } catch (error) {
      for (const buffer of call.#results) buffer.dispose();
      throw error;
    } finally {
      for (const buffer of call.#temporaries) buffer.dispose();
    }
  }

  private constructor(
    readonly name: string,
    readonly context: Context,
    { queue = context.queue, after }: GivenOptions,
  ) {
    this.queue = queue as Queue;
    if (!(queue as Partial<Queue> | null)?.device || this.queue.context !== context) {
      throw mismatch(`${name}: 'queue'`, "a queue of the buffers' context", queue);
    }
    this.placement = { queue: this.queue, after: after as CommandOptions['after'] };
    this.shapes = getShapes(this.queue.device);
  }

  temporary(type: string, length: number): DeviceBuffer {
    return this.#allocate(type, length, this.#temporaries);
  }

  /** The user's `into`, or else a new buffer for them. */
  result(type: string, length: number, into?: unknown): DeviceBuffer {
    if (into === undefined) return this.#allocate(type, length, this.#results);
    const buffer = checkBuffer(into, `${this.name}: 'into'`);
    checkLength(buffer, length, `${this.name}: 'into'`);
    return buffer;
  }

  /** `input`, or a copy of it if writing `output` would change it while it is being read. */
  apartFrom(output: DeviceBuffer, input: DeviceBuffer): DeviceBuffer {
    if (!input.overlaps(output)) return input;
    const copy = this.temporary(input.type, input.length);
    void input.copyTo(copy, this.placement);
    return copy;
  }

  /**
   * Launches a kernel whose parameters are `outputs` and then `inputs`. Until its program is built, the
   * launch holds its place in the queue.
   */
  launch(
    template: Template,
    kernel: string,
    groups: number,
    outputs: readonly (DeviceBuffer | null)[],
    inputs: readonly Input[],
  ): Completion {
    const { context, name, queue, placement } = this;
    const args: Input[] = [];
    for (const output of outputs) this.#append(args, output);
    const written = args.length;
    for (const input of inputs) this.#append(args, input);
    const local = template.shape.group;
    const global = groups * local;

    const { program, ready } = buildOnce(context, queue.device, name, template);
    if (program) {
      return program.kernel(kernel)({ global, local, queue, after: placement.after }, ...args);
    }
    const writes = args.slice(0, written).filter(isBuffer);
    const reads = args.slice(written).filter(isBuffer);
    return context.defer(ready, { name, reads, writes, ...placement }, (built) =>
      built.kernel(kernel)({ global, local, queue }, ...args),
    );
  }

  #append(args: Input[], input: Input): void {
    if (input === null) args.push(null, 0);
    else if (typeof input !== 'object') args.push(input);
    else if (input.context === this.context) {
      const { buffer, offset } = input.aligned;
      args.push(buffer, offset);
    } else throw new TypeError(`${this.name}: its buffers are of different contexts.`);
  }

  #allocate(type: string, length: number, list: DeviceBuffer[]): DeviceBuffer {
    const buffer = this.context.allocate(type as 'uint', length, { zero: false });
    list.push(buffer);
    return buffer;
  }
}
