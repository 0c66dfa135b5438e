/** One call of an algorithm: the buffers that it makes, and its commands. Only this file and script.ts use the queue. */
import { bytesOf } from '../../base/host-array.js';
import { mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import type { CommandOptions, Context, Device } from '../../index.js';
import type { Program, Queue, TypedArray } from '../../index.js';
import { DeviceBuffer, element } from '../../runtime/memory/buffer.js';
import { Memory } from '../../runtime/memory/memory.js';
import { place } from '../../runtime/queue/index.js';
import { inOrder, replaces, usesIn, type Arguments, type Use } from './arguments.js';
import type { Source } from './programs.js';
import { Recording, sight } from './replay.js';
import { takesScripts } from './script.js';
import type { Scalar } from './scalars.js';
import { Signature } from './signature.js';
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
  #recording: Recording | undefined;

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
    return new Call(name, context, options).#perform(body);
  }

  /**
   * Like `run`, for a `body` that depends on nothing but the user's `args`, and returns what the call
   * gives it. Once those have come twice, its commands are replayed without it.
   */
  static repeat<Result>(
    name: string,
    context: Context,
    options: Partial<Record<keyof CommandOptions, unknown>>,
    args: readonly unknown[],
    body: (call: Call) => Result,
  ): Result {
    const call = new Call(name, context, options);
    const signature = new Signature(context, options);
    signature.key.push(name, call.tilings, call.device);
    const owner = context[internal];
    const placement = place(owner, options, name);
    if (owner.closed || !takesScripts(owner, placement.queue) || !signature.add(args))
      return call.#perform(body);
    const sighting = sight(context, typeof args[0] === 'string' ? args[0] : name, signature);
    if (sighting.script) return sighting.script.play(context, signature, placement) as Result;
    if (sighting.isRepeated) call.#recording = new Recording(owner, name, signature);
    const result = call.#perform(body);
    sighting.script = call.#recording?.finish(result);
    return result;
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
      this.#start(build.program, name, grid, named, this.#after);
      return;
    }
    (this.#held ??= { builds: [], uses: [], steps: [] }).builds.push(build.ready);
    this.#enqueue(usesIn(named), () => this.#start(build.program as Program, name, grid, named));
  }

  /** Sets a temporary's elements to 0. */
  zero(buffer: DeviceBuffer): void {
    this.#recording?.spoil();
    this.#enqueue([replaces(buffer)], (placement) => buffer.fill(0, placement));
  }

  /** A temporary with the elements of `array`. Neither may change afterwards. */
  upload(type: Scalar, array: TypedArray): DeviceBuffer {
    const buffer = this.temporary(type, array.byteLength / type.size);
    this.#recording?.uploaded(bytesOf(array, this.name));
    this.#enqueue([replaces(buffer)], (placement) => buffer.write(array, placement));
    return buffer;
  }

  /** Reads a small buffer that the call has filled, last of all. `decode` must hold no buffer, since a script keeps it. */
  read<Result>(buffer: DeviceBuffer, decode: (bytes: Buffer) => Result): Promise<Result> {
    this.#release();
    const made = buffer
      .read({ queue: this.queue })
      .then((array) => decode(Buffer.from(array.buffer)));
    this.#recording?.read(buffer, decode, made);
    return made;
  }

  #enqueue(uses: readonly Use[], make: Make): void {
    if (!this.#held) return void make({ queue: this.queue, after: this.#after });
    this.#held.uses.push(...uses);
    this.#held.steps.push(make);
  }

  #perform<Result>(body: (call: Call) => Result): Result {
    try {
      const result = body(this);
      this.#release();
      return result;
    } catch (error) {
      for (const buffer of this.#results) buffer.dispose();
      throw error;
    } finally {
      for (const buffer of this.#temporaries) buffer.dispose();
    }
  }

  #start(
    program: Program,
    name: string,
    grid: Grid,
    named: Arguments,
    after?: CommandOptions['after'],
  ): void {
    const kernel = program.kernel(name);
    const args = inOrder(kernel, named);
    const range = { global: grid.global, local: grid.local, queue: this.queue, after };
    if (this.#recording) this.#recording.launch(args, () => void kernel(range, ...args));
    else void kernel(range, ...args);
  }

  #release(): void {
    const held = this.#held;
    if (!held) return;
    this.#held = this.#recording = undefined;
    const [reads, writes] = [[] as DeviceBuffer[], [] as DeviceBuffer[]];
    for (const { kind, view } of held.uses) (kind === 'reads' ? reads : writes).push(view.buffer);
    const { name, queue } = this;
    void this.context.defer(
      Promise.all(held.builds),
      { name, reads, writes, queue, after: this.#after },
      () => {
        for (const step of held.steps) step({ queue });
      },
    );
  }

  #allocate(type: Scalar, shape: number | Axes, list: DeviceBuffer[]): DeviceBuffer {
    const isFlat = typeof shape === 'number';
    const buffer = this.context.allocate(type.name, isFlat ? shape : volume(shape), {
      zero: false,
    });
    list.push(buffer);
    const shaped = isFlat || shape.length === 1 ? buffer : buffer.reshape(shape);
    this.#recording?.allocated(shaped, list === this.#results);
    return shaped;
  }
}

/**
 * The first elements of buffers that a call has filled, as buffers that waste little memory. The call's
 * queue, scope and context may all have ended since.
 */
export function trimmed(
  all: readonly (readonly [roomy: DeviceBuffer, length: number])[],
  queue: Queue,
): DeviceBuffer[] {
  const { context } = queue;
  // The copies must not wait for later calls.
  const isFree = !queue.disposed && queue[internal].pending === 0;
  let own: Queue | undefined;
  try {
    return all.map(([roomy, length]) => {
      const type = roomy[element];
      if (roomy.disposed) {
        const memory = new Memory(context[internal], null, 0, length * type.size);
        memory.dispose();
        return new DeviceBuffer(roomy, memory, type);
      }
      if (length >= 0.4 * roomy.length) return roomy.subBuffer(0, length);
      const fitting = context.allocate(type.name as 'uint', length, { zero: false });
      if (!isFree) own ??= context.createQueue({ device: queue.device });
      void roomy.copyTo(fitting, { length, queue: own ?? queue });
      return fitting;
    });
  } finally {
    own?.dispose();
  }
}
