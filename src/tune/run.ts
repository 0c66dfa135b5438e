/** One call of the user's `launch`, timed on the device, which leaves all memory as it found it. */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Argument, Kernel, Kernels, Profile, Queue, Range, TypedArray } from '../index.js';
import { internal } from '../base/internal.js';
import { elementType } from '../language/element.js';
import { DeviceBuffer } from '../runtime/memory/buffer.js';
import { Memory } from '../runtime/memory/memory.js';
import type { Completion } from '../runtime/queue/completion.js';
import { writes } from '../runtime/queue/history.js';
import type { Plan } from '../runtime/queue/plan.js';
import { haveSameBytes, holdsHalves, isOutput, type Output, type Result } from './compare.js';
import { Misuse, type Search, type Setup } from './options.js';

interface Backup {
  readonly name: string;
  read(): PromiseLike<TypedArray>;
  readOriginal(): PromiseLike<TypedArray>;
  restore(): PromiseLike<unknown>;
}

function backUp(output: Output, name: string, queue: Queue): Backup {
  if (!(output instanceof DeviceBuffer)) {
    const pixels = output.read({ queue });
    return {
      name,
      read: () => output.read({ queue }),
      readOriginal: () => pixels,
      restore: async () => output.write(await pixels, { queue }),
    };
  }
  // A view of our own, since `launch` may dispose of the one that it passed.
  const view = output.subBuffer(0);
  const copy = queue.context.allocate('uchar', view.byteLength, { queue, zero: false });
  const saved = view.as('uchar').copyTo(copy, { queue });
  return {
    name,
    read: () => view.read({ queue }),
    readOriginal: () => copy.read({ queue }),
    restore: () => copy.copyTo(view.as('uchar'), { queue, after: saved }),
  };
}

export class Run {
  /** Of what the kernels may write. */
  readonly #backups = new Map<Output, Backup>();
  /** With those of the buffers that other commands write, oldest first. */
  readonly #allBackups: Backup[] = [];
  /** The memory that has a backup, or needs none. */
  readonly #seen = new Set<unknown>();
  /** Calls a function in the run's own scope, so that no scope of `launch` disposes of a backup. */
  readonly #outside = AsyncLocalStorage.snapshot();
  readonly #launches: Completion[] = [];

  private constructor(
    private readonly search: Search,
    private readonly queue: Queue,
  ) {}

  /** `inspect` sees the run once it has ended, and before its writes are undone. */
  static async make(
    search: Search,
    queue: Queue,
    setup: Setup,
    inspect?: (run: Run) => Promise<void>,
  ): Promise<number> {
    return search.context.scope(async () => {
      const run = new Run(search, queue);
      try {
        search.outputs?.forEach((output, index) => run.#protect(output, `outputs[${index}]`));
        await run.#launch(setup);
        await Promise.all(run.#launches);
        await inspect?.(run);
        return run.#milliseconds();
      } finally {
        await Promise.allSettled(run.#launches);
        // Where two overlap, the earlier backup has the older bytes.
        for (const backup of run.#allBackups.toReversed()) await backup.restore();
      }
    });
  }

  get hasLaunched(): boolean {
    return this.#launches.length > 0;
  }

  results(): Promise<Result[]> {
    return Promise.all(
      this.#outputs().map(async ([output, backup]) => ({
        name: backup.name,
        data: await backup.read(),
        isHalf: holdsHalves(output),
      })),
    );
  }

  async hasChanged(results: readonly Result[]): Promise<boolean> {
    for (const [index, [, backup]] of this.#outputs().entries())
      if (!haveSameBytes((results[index] as Result).data, await backup.readOriginal())) return true;
    return false;
  }

  #outputs(): [Output, Backup][] {
    const outputs = this.search.outputs ?? [...this.#backups.keys()];
    return outputs.map((output) => [output, this.#backups.get(output) as Backup]);
  }

  #milliseconds(): number {
    const profiles = this.#launches.flatMap(({ profile }): Profile | [] => profile ?? []);
    return profiles.reduce((sum, { started, ended }) => sum + Number(ended - started) / 1e6, 0);
  }

  /** Follows `launch` through its awaits, to see each command that it makes, such as a `fill`. */
  async #launch(setup: Setup): Promise<void> {
    const inside = new AsyncLocalStorage<true>();
    const observe = (plan: Plan): void => {
      if (inside.getStore()) this.#protectWrites(plan);
    };
    const { observers } = this.search.context[internal];
    observers.add(observe);
    try {
      const kernels = this.#watchAll(setup.kernels);
      await inside.run(true, () => this.search.launch({ ...setup, kernels }));
    } finally {
      observers.delete(observe);
      inside.disable();
    }
  }

  #protectWrites(plan: Plan): void {
    const { context } = this.search;
    for (const { memory } of plan.accesses.filter(writes)) {
      if (this.#seen.has(memory)) continue;
      if (!(memory instanceof Memory) || memory.owner !== context[internal]) continue;
      this.#seen.add(memory);
      if (memory.history.isNew) continue;
      if (memory.noun === 'image') {
        throw new Misuse(
          `tune: 'launch' changes an image with ${plan.name}. List that image in 'outputs', so that it can be restored.`,
        );
      }
      if (memory.noun !== 'buffer') continue;
      const bytes = (): Output =>
        new DeviceBuffer(context, memory.part(0, memory.size), elementType('uchar', 'tune'));
      this.#save(this.#outside(bytes), '');
    }
  }

  #protect(value: unknown, name: string): void {
    if (isOutput(value) && !this.#backups.has(value))
      this.#backups.set(value, this.#save(value, name));
  }

  #save(output: Output, name: string): Backup {
    const backup = this.#outside(() => backUp(output, name, this.queue));
    this.#allBackups.push(backup);
    this.#seen.add(output[internal]);
    return backup;
  }

  #watchAll(kernels: Kernels): Kernels {
    const entries = Object.entries(kernels).map(([name, kernel]) => [name, this.#watch(kernel)]);
    return Object.fromEntries(entries) as Kernels;
  }

  /** The same kernel, on the profiling queue, with a backup of all that it may write. */
  #watch(kernel: Kernel): Kernel {
    const enqueue = (
      range: Range,
      args: unknown[],
      launch: (range: Range) => Completion,
    ): Completion => {
      kernel.parameters.forEach(({ name, readOnly, access }, index) => {
        if (!readOnly && access !== 'read_only') this.#protect(args[index], name);
      });
      for (const buffer of [range.indirect].flat()) this.#protect(buffer, 'indirect');
      const completion = launch({ ...range, queue: this.queue });
      this.#launches.push(completion);
      return completion;
    };
    const positional = (range: Range, ...args: Argument[]): Completion =>
      enqueue(range, args, (placed) => kernel(placed, ...args));
    const named: Kernel['named'] = (range, args) =>
      enqueue(
        range as Range,
        kernel.parameters.map(({ name }) => args[name]),
        (placed) => kernel.named(placed, args),
      );
    return Object.defineProperties(positional, {
      ...Object.getOwnPropertyDescriptors(kernel),
      named: { value: named },
    }) as Kernel;
  }
}
