/** One call of an algorithm: the buffers that it makes, and its commands. Only this file uses the queue. */
import { mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import type { CommandOptions, Completion, Context, Device, DeviceBuffer } from '../../index.js';
import type { Program, Queue } from '../../index.js';
import { inOrder, usesIn, type Arguments, type Use } from './arguments.js';
import type { Source } from './programs.js';
import { typeOf, type Scalar } from './scalars.js';
import { getShapes, type Grid, type Tilings } from './tilings.js';
import { volume, type Axes } from './view.js';

type Make = (placement: CommandOptions) => unknown;

/** The commands from the first launch on whose program is not built yet. */
interface Held {
  readonly builds: Promise<Program>[];
  readonly uses: Use[];
  readonly steps: Make[];
}

export class Call {
  /** None for the context's own, or for that of a `defer` that the call is made in. */
  readonly queue: Queue | undefined;
  readonly device: Device;
  readonly tilings: Tilings;
  readonly #after: CommandOptions['after'];
  readonly #temporaries: DeviceBuffer[] = [];
  readonly #results: DeviceBuffer[] = [];
  #held: Held | undefined;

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
      const result = body(call);
      call.#release();
      return result;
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
    { queue, after }: Partial<Record<keyof CommandOptions, unknown>>,
  ) {
    this.queue = queue as Queue | undefined;
    if (queue !== undefined && (!this.queue?.device || this.queue.context !== context)) {
      throw mismatch(`${name}: 'queue'`, "a queue of the buffers' context", queue);
    }
    this.device = (this.queue ?? context[internal].reservation?.queue ?? context.queue).device;
    this.tilings = getShapes(this.device);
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

  /** Launches a kernel. If its program is not built yet, the rest of the call holds one place in the queue. */
  launch(source: Source, name: string, grid: Grid, named: Arguments): void {
    const build = source.buildFor(this.context, this.device, this.name);
    if (build.program && !this.#held) {
      start(build.program, name, grid, named, this.queue, this.#after);
      return;
    }
    (this.#held ??= { builds: [], uses: [], steps: [] }).builds.push(build.ready);
    this.enqueue(usesIn(named), () =>
      start(build.program as Program, name, grid, named, this.queue),
    );
  }

  /** Makes a command other than a launch, such as a fill or a write, which has these `uses`. */
  enqueue(uses: readonly Use[], make: Make): void {
    if (!this.#held) return void make({ queue: this.queue, after: this.#after });
    this.#held.uses.push(...uses);
    this.#held.steps.push(make);
  }

  /** Reads a small buffer that the call has filled. */
  read<Result>(buffer: DeviceBuffer, decode: (bytes: Buffer) => Result): Promise<Result> {
    this.#release();
    // Node cuts small buffers from one shared `ArrayBuffer`. A new one would cost a tenth of a short sum.
    const bytes = Buffer.allocUnsafe(buffer.byteLength);
    const { array, size, kind } = typeOf(buffer, this.name);
    const room = new array(
      bytes.buffer,
      bytes.byteOffset,
      (bytes.length / size) * (kind === 'complex' ? 2 : 1),
    );
    return buffer.read(room, { queue: this.queue }).then(() => decode(bytes));
  }

  /** Goes on with the call once `ready` resolves, at this place in the queue, with `uses` as they are now. */
  resume<Value, Result>(
    ready: Promise<Value>,
    uses: readonly Use[],
    body: (call: Call, value: Value) => Result,
  ): Promise<Result> {
    this.#release();
    const { name, context, queue } = this;
    return new Promise((resolve, reject) => {
      const rest = (value: Value): void =>
        resolve(Call.run(name, context, { queue }, (call) => body(call, value)));
      this.#defer(ready, uses, rest).catch(reject);
    });
  }

  #release(): void {
    const held = this.#held;
    if (!held) return;
    this.#held = undefined;
    void this.#defer(Promise.all(held.builds), held.uses, () => {
      for (const step of held.steps) step({ queue: this.queue });
    });
  }

  #defer<Value>(
    ready: Promise<Value>,
    uses: readonly Use[],
    make: (value: Value) => void,
  ): Completion {
    const [reads, writes] = [[] as DeviceBuffer[], [] as DeviceBuffer[]];
    for (const { kind, view } of uses) (kind === 'reads' ? reads : writes).push(view.buffer);
    const { name, queue } = this;
    return this.context.defer(ready, { name, reads, writes, queue, after: this.#after }, make);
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

function start(
  program: Program,
  name: string,
  { global, local }: Grid,
  named: Arguments,
  queue?: Queue,
  after?: CommandOptions['after'],
): void {
  const kernel = program.kernel(name);
  void kernel({ global, local, queue, after }, ...inOrder(kernel, named));
}
