/**
 * The launches of a call, checked once, and run again as one command. That spares each launch its checks
 * and its bookkeeping, which cost more than the driver does. Small temporaries need no buffers then, since
 * nothing comes between the launches of a command on an in-order queue.
 */
import { addressOf, CL, copyMemory } from '../../../ffi/internal.js';
import type { cl_command_queue, cl_mem, Pointer } from '../../../ffi/internal.js';
import type { Context } from '../../index.js';
import { internal } from '../../base/internal.js';
import type { ElementType } from '../../language/element.js';
import { Launch } from '../../runtime/kernel/launch-plan.js';
import type { Part } from '../../runtime/kernel/shape.js';
import { Resource, type Release } from '../../runtime/lifetime/index.js';
import { DeviceBuffer } from '../../runtime/memory/buffer.js';
import { takeCopy, type HostCopy } from '../../runtime/memory/host-copy.js';
import { Memory, type MemoryAccess } from '../../runtime/memory/memory.js';
import type { MemoryOwner } from '../../runtime/memory/owner.js';
import { none, submit } from '../../runtime/queue/index.js';
import type { Command, Placement, Plan, Route, Run, Scheduler } from '../../runtime/queue/index.js';
import type { Signature } from './signature.js';
import type { Axes } from './view.js';

export const blockSize = 256 * 1024;

/** Device memory that only scripts see. To a kernel's parameter, it is what a buffer's memory is. */
class Block extends Resource<MemoryOwner> {
  override readonly noun = 'cache';
  readonly root = this;
  #handle: cl_mem | undefined;
  #release: Release | undefined;

  constructor(
    owner: MemoryOwner,
    private readonly contents?: Uint8Array,
  ) {
    super(owner);
  }

  get handle(): cl_mem {
    if (this.#handle) return this.#handle;
    const { owner, contents } = this;
    const handle = contents
      ? owner.cl.clCreateBuffer(owner.handle, CL.MEM_COPY_HOST_PTR, contents.length, contents)
      : owner.cl.clCreateBuffer(owner.handle, CL.MEM_READ_WRITE, blockSize, null);
    this.#release = owner.releaser.adopt('clReleaseMemObject', handle, true);
    return (this.#handle = handle);
  }

  protected override free(): void {
    this.#release?.();
  }
}

/** The blocks that all scripts share on a context's own queue. */
const scratch = (): Block[] => [];

/** The arrays of a call are numbered by slots: first the given ones, and then those that it makes. */
export interface Made {
  readonly size: number;
  /** For one that the user gets. */
  readonly result?: { readonly type: ElementType; readonly shape: Axes };
  /** For a temporary that kernels only read. */
  contents?: Uint8Array;
}

export interface Step {
  readonly launch: Pick<Launch, 'kernel' | 'uses' | 'sizes' | 'hooks'>;
  /** In their checked form. */
  readonly args: unknown[];
  readonly pointers: readonly { readonly place: number; readonly slot: number }[];
}

/** What the launches do to a given array: to all of it, or to a part. */
export interface Touch {
  readonly slot: number;
  readonly whole: 'reading' | 'updating' | 'replacing' | undefined;
  readonly part: Omit<MemoryAccess, 'memory'>;
}

export interface Reading {
  readonly slot: number;
  readonly bytes: Buffer;
  readonly decode: (bytes: Buffer) => unknown;
}

/** One of a call's values, or several by name. Those are its given arrays, its results, and the promise of its reading. */
export type Returns = number | Readonly<Record<string, number>>;

export interface Contents {
  readonly name: string;
  readonly made: readonly Made[];
  readonly steps: readonly Step[];
  readonly touches: readonly Touch[];
  readonly reading: Reading | undefined;
  readonly returns: Returns;
}

/** Boards, the checked mode and whatever times commands need to see each launch. */
export function takesScripts(owner: MemoryOwner, { outOfOrder, profiling }: Scheduler): boolean {
  return !(outOfOrder || profiling || owner.gate || owner.settings.check || owner.observers.size);
}

export class Script extends Resource<MemoryOwner> {
  override readonly noun = 'cache';
  readonly isHooked: boolean;
  readonly readAddress: bigint | undefined;
  /** For each array that it makes, the block that stands in for that. */
  readonly #blocks: readonly (Block | undefined)[];
  readonly #held: readonly Resource[];

  constructor(
    owner: MemoryOwner,
    readonly contents: Contents,
  ) {
    super(owner);
    const { made, steps, reading } = contents;
    const shared = owner.slot(scratch);
    let taken = 0;
    this.#blocks = made.map(({ size, result, contents }) => {
      if (contents) return new Block(owner, contents);
      return result || size > blockSize ? undefined : (shared[taken++] ??= new Block(owner));
    });
    const blocks = this.#blocks.filter((block) => !!block);
    this.#held = [...blocks, ...steps.map(({ launch }) => launch.uses)];
    for (const resource of this.#held) resource.hold();
    for (const block of blocks) if (!shared.includes(block)) block.dispose();
    this.isHooked = steps.some(({ launch }) => launch.hooks.length > 0);
    this.readAddress = reading && addressOf(reading.bytes);
  }

  play(context: Context, { buffers, arrays }: Signature, placement: Placement): unknown {
    const { owner } = this;
    const { made, touches, reading, returns } = this.contents;
    const isShared = placement.queue === owner.defaultQueue;
    const [slots, accesses] = [[] as (Memory | Block)[], [] as MemoryAccess[]];
    const values = arrays as unknown[];
    for (let slot = 0; slot < buffers.length; slot++)
      slots.push((buffers[slot] as DeviceBuffer)[internal]);
    for (let index = 0; index < touches.length; index++) {
      const { slot, whole, part } = touches[index] as Touch;
      const memory = slots[slot] as Memory;
      const { kind, start, end, rows } = part;
      accesses.push(whole ? memory[whole] : { memory, kind, start, end, rows });
    }
    let isSubmitted = false;
    try {
      for (let index = 0; index < made.length; index++) {
        const { size, result, contents } = made[index] as Made;
        const block = this.#blocks[index];
        if (block && (isShared || contents)) {
          slots.push(block);
          continue;
        }
        const memory = Memory.allocate(owner, size);
        slots.push(memory);
        accesses.push(memory.replacing);
        if (result) values.push(new DeviceBuffer(context, memory, result.type, result.shape));
      }
      const completion = submit(owner, placement, new Performance(this, slots, accesses));
      isSubmitted = true;
      if (reading) values.push(completion.then());
    } finally {
      for (let slot = buffers.length; slot < slots.length; slot++) {
        const memory = slots[slot];
        const isKept = isSubmitted && made[slot - buffers.length]?.result;
        if (!isKept && memory instanceof Memory) memory.dispose();
      }
    }
    if (typeof returns === 'number') return values[returns];
    const named: Record<string, unknown> = {};
    for (const name in returns) named[name] = values[returns[name] as number];
    return named;
  }

  protected override free(): void {
    for (const resource of this.#held) resource.drop();
  }
}

/** One command, so its plan is its run and its route too. */
class Performance implements Plan, Run, Route {
  readonly waits = 'nowhere';
  /** By step, the runs of the launches that can fail. */
  #runs: readonly (Run | undefined)[] = none;
  #done = 0;
  #copy: HostCopy | undefined;

  constructor(
    readonly uses: Script,
    private readonly slots: readonly (Memory | Block)[],
    readonly accesses: readonly MemoryAccess[],
  ) {}

  get name(): string {
    return this.uses.contents.name;
  }

  get needsEvent(): boolean {
    return !!this.uses.contents.reading;
  }

  get extraCommands(): number {
    const { steps, reading } = this.uses.contents;
    return steps.length - (reading ? 0 : 1);
  }

  repeats(earlier: Plan): boolean {
    if (!(earlier instanceof Performance) || earlier.uses !== this.uses) return false;
    if (this.extraCommands > 0 || this.uses.isHooked) return false;
    const { slots } = earlier;
    for (let slot = 0; slot < slots.length; slot++)
      if (slots[slot] !== this.slots[slot]) return false;
    return true;
  }

  open(queue: Scheduler): this {
    if (!this.uses.isHooked) return this;
    this.#runs = this.uses.contents.steps.map((step) => {
      const { kernel, uses, sizes, hooks } = step.launch;
      if (hooks.length === 0) return undefined;
      return new Launch(kernel, uses, none, sizes, [...this.#argsOf(step)], hooks).open(queue);
    });
    return this;
  }

  route(): Route {
    return this;
  }

  go(queue: cl_command_queue, event: Pointer): void {
    const { owner, contents } = this.uses;
    const { steps, reading } = contents;
    const last = reading ? -1 : steps.length - 1;
    for (; this.#done < steps.length; this.#done++) {
      const [step, run] = [steps[this.#done] as Step, this.#runs[this.#done]];
      const { kernel, sizes } = step.launch;
      const own = this.#done === last ? event : null;
      if (run) run.route(false)?.go(queue, own);
      else kernel.enqueue(queue, sizes.parts[0] as Part, this.#argsOf(step), own);
    }
    if (!reading) return;
    const { length } = reading.bytes;
    const { address } = (this.#copy ??= takeCopy(owner.staging, length));
    const handle = this.slots[reading.slot]?.handle as cl_mem;
    owner.cl.clEnqueueReadBuffer(
      queue,
      handle,
      CL.NON_BLOCKING,
      0,
      length,
      address,
      0,
      null,
      event,
    );
  }

  result(command: Command): unknown {
    for (const run of this.#runs) run?.result?.(command);
    const { contents, readAddress } = this.uses;
    if (!contents.reading) return undefined;
    const { bytes, decode } = contents.reading;
    copyMemory(readAddress as bigint, (this.#copy as HostCopy).address, bytes.length);
    return decode(bytes);
  }

  cleanUp(): void {
    for (const run of this.#runs) run?.cleanUp?.();
    this.#copy?.free();
  }

  #argsOf({ args, pointers }: Step): unknown[] {
    for (let index = 0; index < pointers.length; index++) {
      const { place, slot } = pointers[index] as Step['pointers'][number];
      args[place] = this.slots[slot]?.root;
    }
    return args;
  }
}
