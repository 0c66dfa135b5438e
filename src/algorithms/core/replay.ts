/**
 * Planning a call takes longer than its launches. So a call that comes again with the same signature is
 * recorded, and from then on its commands are replayed on the new buffers.
 */
import { internal } from '../../base/internal.js';
import { entryOf } from '../../base/maps.js';
import type { CommandOptions, Context, Kernel } from '../../index.js';
import type { ElementType } from '../../language/element.js';
import { DeviceBuffer, element } from '../../runtime/memory/buffer.js';
import { Memory, type MemoryAccess } from '../../runtime/memory/memory.js';
import type { Signature } from './signature.js';
import type { Grid } from './tilings.js';
import type { Axes } from './view.js';

/** The memory of one replay: that of the given arrays, and then what it allocates. */
interface Stage {
  readonly context: Context;
  readonly placement: CommandOptions;
  readonly signature: Signature;
  readonly memories: Memory[];
  /** What the call may return: its arrays, and then its results and its promise as it makes them. */
  readonly values: unknown[];
}

type Step = (stage: Stage) => void;

/** Steps hold no buffer, so these make them away from all that does. */
const steps = {
  temporary:
    (size: number): Step =>
    ({ context, memories }) => {
      memories.push(Memory.allocate(context[internal], size));
    },

  result:
    (size: number, type: ElementType, shape: Axes): Step =>
    ({ context, memories, values }) => {
      const memory = Memory.allocate(context[internal], size);
      const buffer = new DeviceBuffer(context, memory, type);
      memories.push(memory);
      values.push(shape.length === 1 ? buffer : buffer.reshape(shape));
    },

  launch:
    (
      kernel: Kernel,
      { global, local }: Grid,
      fixed: readonly unknown[],
      pointers: readonly Pointer[],
    ): Step =>
    ({ memories, placement: { queue, after } }) => {
      const args = fixed.slice();
      for (let index = 0; index < pointers.length; index++) {
        const { place, slot, whole, part } = pointers[index] as Pointer;
        const memory = memories[slot] as Memory;
        args[place] = whole ? memory[whole] : { ...part, memory };
      }
      void kernel({ global, local, queue, after }, ...(args as []));
    },

  onBuffer:
    (slot: number, type: ElementType, make: BufferCommand): Step =>
    (stage) => {
      const memory = stage.memories[slot] as Memory;
      // As a second view of another buffer, it is neither registered for collection nor added to a scope.
      const buffer = new DeviceBuffer(stage.signature.buffers[0] ?? stage.context, memory, type);
      stage.values.push(make(buffer, stage.placement));
    },
};

/** A command on one buffer. It must hold no other. */
export type BufferCommand<Result = unknown> = (
  buffer: DeviceBuffer,
  placement: CommandOptions,
) => Result;

interface Pointer {
  readonly place: number;
  readonly slot: number;
  readonly whole?: 'reading' | 'updating' | 'replacing' | undefined;
  readonly part?: Omit<MemoryAccess, 'memory'>;
}

const wholeAccesses = ['reading', 'updating', 'replacing'] as const;

/** Which of a stage's values a call returns: one, or several by name. */
type Returns = number | Readonly<Record<string, number>>;

export class Script {
  constructor(
    private readonly steps: readonly Step[],
    private readonly temporaries: readonly number[],
    private readonly returns: Returns,
  ) {}

  play(context: Context, signature: Signature, placement: CommandOptions): unknown {
    const { steps: list, temporaries, returns } = this;
    const { buffers, arrays } = signature;
    const memories: Memory[] = [];
    for (let index = 0; index < buffers.length; index++)
      memories.push((buffers[index] as DeviceBuffer)[internal]);
    const stage = { context, placement, signature, memories, values: arrays as unknown[] };
    try {
      for (let index = 0; index < list.length; index++) (list[index] as Step)(stage);
    } catch (error) {
      for (const memory of memories.slice(buffers.length)) memory.dispose();
      throw error;
    }
    for (let index = 0; index < temporaries.length; index++)
      memories[temporaries[index] as number]?.dispose();
    if (typeof returns === 'number') return stage.values[returns];
    const named: Record<string, unknown> = {};
    for (const name in returns) named[name] = stage.values[returns[name] as number];
    return named;
  }
}

export class Recording {
  readonly #steps: Step[] = [];
  readonly #memories: Memory[];
  readonly #values: unknown[];
  readonly #temporaries: number[] = [];
  #isWhole = true;

  constructor({ buffers, arrays }: Signature) {
    this.#memories = buffers.map((buffer) => buffer[internal]);
    this.#values = [...arrays];
  }

  /** The call has done something that cannot be replayed. */
  spoil(): void {
    this.#isWhole = false;
  }

  allocated(buffer: DeviceBuffer, isResult: boolean): void {
    const slot = this.#memories.push(buffer[internal]) - 1;
    if (isResult) this.#values.push(buffer);
    else this.#temporaries.push(slot);
    const size = buffer.byteLength;
    this.#steps.push(
      isResult ? steps.result(size, buffer[element], buffer.shape) : steps.temporary(size),
    );
  }

  launched(kernel: Kernel, grid: Grid, args: readonly unknown[]): void {
    const pointers: Pointer[] = [];
    const fixed = args.map((value, place) => {
      const { memory, ...part } = (value ?? {}) as MemoryAccess;
      if (!(memory instanceof Memory)) return value;
      const whole = wholeAccesses.find((name) => memory[name] === value);
      pointers.push({ place, slot: this.#slotOf(memory), whole, part });
      return null;
    });
    this.#steps.push(steps.launch(kernel, grid, fixed, pointers));
  }

  commanded(buffer: DeviceBuffer, make: BufferCommand, made: unknown): void {
    this.#values.push(made);
    this.#steps.push(steps.onBuffer(this.#slotOf(buffer[internal]), buffer[element], make));
  }

  /** None if the call cannot be replayed. */
  finish(result: unknown): Script | undefined {
    const indexOf = (value: unknown): number => {
      const index = this.#values.lastIndexOf(value);
      if (index < 0) this.spoil();
      return index;
    };
    const isNamed = (result as object | undefined)?.constructor === Object;
    let returns: Returns = -1;
    if (isNamed)
      returns = Object.fromEntries(
        Object.entries(result as object).map(([name, value]) => [name, indexOf(value)]),
      );
    else if (result !== undefined) returns = indexOf(result);
    return this.#isWhole ? new Script(this.#steps, this.#temporaries, returns) : undefined;
  }

  #slotOf(memory: Memory): number {
    const slot = this.#memories.indexOf(memory);
    if (slot < 0) this.spoil();
    return slot;
  }
}

/** A signature that has been seen. */
export interface Sighting {
  readonly key: readonly unknown[];
  isRepeated: boolean;
  script?: Script | undefined;
}

/** The latest are kept, for each function or expression. */
const [mostSightings, mostTitles] = [16, 512];
const sightings = new WeakMap<Context, Map<unknown, Sighting[]>>();

export function sight(context: Context, title: unknown, signature: Signature): Sighting {
  const titles =
    sightings.get(context) ?? entryOf(sightings, context, () => new Map<unknown, Sighting[]>());
  let list = titles.get(title);
  if (!list) {
    if (titles.size === mostTitles) titles.clear();
    titles.set(title, (list = []));
  }
  for (let index = list.length - 1; index >= 0; index--) {
    const known = list[index] as Sighting;
    if (!signature.matches(known.key)) continue;
    known.isRepeated = true;
    return known;
  }
  const first = { key: signature.key, isRepeated: false };
  if (list.push(first) > mostSightings) list.shift();
  return first;
}
