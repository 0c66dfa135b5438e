/**
 * Planning a call takes longer than its launches. So a call that comes again with the same signature is
 * recorded as a script, which from then on is played on the new buffers.
 */
import { internal } from '../../base/internal.js';
import { entryOf } from '../../base/maps.js';
import type { Context } from '../../index.js';
import { Launch } from '../../runtime/kernel/launch-plan.js';
import { element, type DeviceBuffer } from '../../runtime/memory/buffer.js';
import { Memory, type MemoryAccess } from '../../runtime/memory/memory.js';
import type { MemoryOwner } from '../../runtime/memory/owner.js';
import type { Plan } from '../../runtime/queue/index.js';
import { blockSize, Script } from './script.js';
import type { Made, Reading, Returns, Step, Touch } from './script.js';
import type { Signature } from './signature.js';

const wholeAccesses = ['reading', 'updating', 'replacing'] as const;

/** A queue hands a command to the driver whole, and the driver has room for only so many launches. */
const mostSteps = 128;

/** What it keeps for the script holds no buffer and no context, so that those can be collected. */
export class Recording {
  readonly #made: Made[] = [];
  readonly #steps: Step[] = [];
  readonly #touches: Touch[] = [];
  #reading: Reading | undefined;
  readonly #memories: Memory[];
  readonly #given: number;
  readonly #values: unknown[];
  #isWhole = true;

  constructor(
    private readonly owner: MemoryOwner,
    private readonly name: string,
    { buffers, arrays }: Signature,
  ) {
    this.#memories = buffers.map((buffer) => buffer[internal]);
    this.#given = buffers.length;
    this.#values = [...arrays];
  }

  /** The call has done something that cannot be replayed. */
  spoil(): void {
    this.#isWhole = false;
  }

  allocated(buffer: DeviceBuffer, isResult: boolean): void {
    this.#memories.push(buffer[internal]);
    if (isResult) this.#values.push(buffer);
    const result = isResult ? { type: buffer[element], shape: buffer.shape } : undefined;
    this.#made.push({ size: buffer.byteLength, result, contents: undefined });
  }

  /** The latest temporary has been filled with these. */
  uploaded(contents: Uint8Array): void {
    if (contents.length > blockSize) this.spoil();
    (this.#made.at(-1) as Made).contents = contents;
  }

  /** `start` launches a kernel with `args`. */
  launch(args: readonly unknown[], start: () => void): void {
    let plan: Plan | undefined;
    const observe = (seen: Plan): void => void (plan = seen);
    this.owner.observers.add(observe);
    try {
      start();
    } finally {
      this.owner.observers.delete(observe);
    }
    if (!(plan instanceof Launch) || plan.sizes.parts.length !== 1 || this.#reading) {
      this.spoil();
      return;
    }
    const pointers = args.flatMap((value, place) =>
      (value as Partial<MemoryAccess> | null)?.memory instanceof Memory
        ? [{ place, access: value as MemoryAccess }]
        : [],
    );
    // What a launch reads, it may not have from its own writes.
    for (const { access } of pointers) if (access.kind !== 'overwrite') this.#touch(access);
    for (const { access } of pointers) if (access.kind === 'overwrite') this.#touch(access);
    const { kernel, uses, sizes, hooks } = plan;
    this.#steps.push({
      launch: { kernel, uses, sizes, hooks },
      args: plan.args.slice(0, args.length),
      pointers: pointers.map(({ place, access }) => ({ place, slot: this.#slotOf(access.memory) })),
    });
  }

  read(buffer: DeviceBuffer, decode: Reading['decode'], promise: unknown): void {
    const size = buffer.byteLength;
    if (this.#reading || size === 0 || size > blockSize) this.spoil();
    this.#reading = { slot: this.#slotOf(buffer[internal]), bytes: Buffer.alloc(size), decode };
    this.#values.push(promise);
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
    const [made, steps, touches, reading] = [this.#made, this.#steps, this.#touches, this.#reading];
    if (!this.#isWhole || steps.length === 0 || steps.length > mostSteps) return undefined;
    return new Script(this.owner, { name: this.name, made, steps, touches, reading, returns });
  }

  #touch(access: MemoryAccess): void {
    const { memory, ...part } = access;
    const slot = this.#slotOf(memory);
    if (slot >= this.#given) return;
    // Bytes that the call has set itself are good, whatever had spoiled them before.
    const isCovered = this.#touches.some(
      ({ slot: other, part: { kind, start, end, rows } }) =>
        other === slot &&
        (kind === 'overwrite' || kind === part.kind) &&
        !rows &&
        start <= part.start &&
        part.end <= end,
    );
    const whole = wholeAccesses.find((name) => memory[name] === access);
    if (!isCovered) this.#touches.push({ slot, whole, part });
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
    if (titles.size === mostTitles) {
      for (const { script } of [...titles.values()].flat()) script?.dispose();
      titles.clear();
    }
    titles.set(title, (list = []));
  }
  for (let index = list.length - 1; index >= 0; index--) {
    const known = list[index] as Sighting;
    if (!signature.matches(known.key)) continue;
    known.isRepeated = true;
    return known;
  }
  const first = { key: signature.key, isRepeated: false };
  if (list.push(first) > mostSightings) list.shift()?.script?.dispose();
  return first;
}
