/** One call of an algorithm: the buffers that it makes, and its commands. Only this file uses the queue. */
import { mismatch } from '../../base/input.js';
import type { CommandOptions, Context, Device, DeviceBuffer, Program, Queue } from '../../index.js';
import { inOrder, Use, type Arguments } from './arguments.js';
import type { Source } from './programs.js';
import type { Scalar } from './scalars.js';
import { volume, type Axes } from './view.js';

/** The work-items of a launch, and those of each group. */
export interface Grid {
  readonly global: number | readonly number[];
  readonly local: number | readonly number[];
}

export class Call {
  readonly queue: Queue;
  readonly device: Device;
  readonly #after: CommandOptions['after'];
  readonly #temporaries: DeviceBuffer[] = [];
  readonly #results: DeviceBuffer[] = [];

  /**
   * `body` makes all its commands before it returns. Commands keep their buffers, so the temporaries are
   * disposed of at once.
   */
  static run<Result>(
    name: string,
    context: Context,
    options: Partial<Record<keyof CommandOptions, unknown>>,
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
    { queue = context.queue, after }: Partial<Record<keyof CommandOptions, unknown>>,
  ) {
    this.queue = queue as Queue;
    if (!(queue as Partial<Queue> | null)?.device || this.queue.context !== context) {
      throw mismatch(`${name}: 'queue'`, "a queue of the buffers' context", queue);
    }
    this.device = this.queue.device;
    this.#after = after as CommandOptions['after'];
  }

  /** A buffer with undefined contents, which lasts as long as the call's commands. */
  temporary(type: Scalar, shape: number | Axes): DeviceBuffer {
    return this.#allocate(type, shape, this.#temporaries);
  }

  /** A buffer with undefined contents, for the user. */
  result(type: Scalar, shape: number | Axes): DeviceBuffer {
    return this.#allocate(type, shape, this.#results);
  }

  /** Launches a kernel. If its program is not built yet, the launch holds its place in the queue. */
  launch(source: Source, name: string, { global, local }: Grid, named: Arguments): void {
    const { context, queue } = this;
    const start = (program: Program, after?: CommandOptions['after']): unknown => {
      const kernel = program.kernel(name);
      return kernel({ global, local, queue, after }, ...inOrder(kernel, named, []));
    };
    const { program, ready } = source.buildFor(context, this.device, this.name);
    if (program) return void start(program, this.#after);
    const uses = Object.values(named).filter((value) => value instanceof Use);
    const buffers = (list: Use[]): DeviceBuffer[] =>
      list.flatMap(({ view }) => [view.buffer, view.buffer.aligned.buffer]);
    const [reads, writes] = [buffers(uses), buffers(uses.filter(({ kind }) => kind !== 'reads'))];
    void context.defer(ready, { name: this.name, reads, writes, queue, after: this.#after }, start);
  }

  /** Makes a command other than a launch, such as a fill or a write, which has these `uses`. */
  enqueue(_uses: readonly Use[], make: (placement: CommandOptions) => unknown): void {
    make({ queue: this.queue, after: this.#after });
  }

  #allocate(type: Scalar, shape: number | Axes, list: DeviceBuffer[]): DeviceBuffer {
    const isFlat = typeof shape === 'number';
    const buffer = this.context.allocate(type.name, isFlat ? shape : volume(shape), {
      zero: false,
    });
    list.push(buffer);
    return isFlat || shape.length === 1 ? buffer : buffer.reshape(shape);
  }
}
