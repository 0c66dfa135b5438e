/** The search: looks for a kept winner, and otherwise builds, checks and times the candidates. */
import { clock } from '../../ffi/internal.js';
import { mismatch } from '../base/input.js';
import { Program } from '../build/program/program.js';
import type { Context, Kernels, Queue } from '../index.js';
import { findFault } from './compare.js';
import {
  Misuse,
  readSearch,
  type Search,
  type Setup,
  type Trial,
  type Tuned,
  type TuneOptions,
} from './options.js';
import { showLine, showProgress } from './progress.js';
import { Run } from './run.js';
import {
  checksumOf,
  nameOf,
  searchOrder,
  variantsOf,
  type Choices,
  type Variant,
} from './space.js';
import { buildFor, headersOf, Store, type Winner } from './store.js';

/** A candidate's time is the least of this many runs, or of as many as fit into `enoughMilliseconds`. */
const mostRuns = 7;
const enoughMilliseconds = 300;
/** If this many programs fail and none works, the fault is likely in what they share. */
const mostFailures = 25;

type Best = Omit<Tuned, 'origin' | 'trials'> & { readonly variant: Variant };

class Tuner {
  readonly #variants: readonly Variant[];
  /** The builds that the look-up has made, which the search need not repeat. */
  readonly #builds = new Map<Variant, Promise<Program>>();
  readonly #trials: Trial[] = [];
  /** The headers that the search has seen, and the checksum of the first build to read each. */
  readonly #headers = new Set<string>();
  readonly #rivals: Record<string, string | undefined> = {};
  readonly #deadline: number;
  #reference: Search['reference'];
  #store: Store | undefined;
  #best: Best | undefined;

  constructor(
    private readonly search: Search,
    private readonly caller: string,
  ) {
    this.#deadline = clock.now() + search.budget;
    this.#variants = variantsOf(search, caller);
    this.#reference = search.reference;
  }

  async findKept(): Promise<Tuned | undefined> {
    const store = (this.#store = await this.#openStore());
    if (!store || this.search.again) return undefined;
    for (const { candidate, milliseconds, checksum, rivals } of await store.read()) {
      if (await this.#haveChanged(rivals)) continue;
      for (const variant of this.#variants) {
        const { defines, locals } = variant;
        const index = locals.findIndex((local) => nameOf({ defines, local }) === candidate);
        const program = index < 0 ? undefined : await this.#buildAhead(variant);
        if (!program || buildFor(this.search.device, program)?.checksum !== checksum) continue;
        const { kernels } = program;
        return {
          defines,
          local: locals[index],
          program,
          kernels,
          milliseconds,
          origin: 'library',
          trials: [],
        };
      }
    }
    return undefined;
  }

  async findBest(): Promise<Tuned> {
    const { context, device, onProgress } = this.search;
    const queue = context.createQueue({ device, profiling: true });
    try {
      await this.#tryAll(queue);
    } finally {
      queue.dispose();
      if (!onProgress) showLine('');
    }
    const trials = this.#trials;
    if (!this.#best) {
      const [first] = trials as [Required<Trial>];
      const message = `${this.caller}: none of the ${trials.length} candidates that were tried worked. With ${nameOf(first)}: ${first.error.message}`;
      throw new AggregateError(
        trials.map(({ error }) => error),
        message,
      );
    }
    const { defines, local, program, kernels, milliseconds } = this.#best;
    const checksum = buildFor(device, program)?.checksum;
    await this.#store?.write({
      candidate: nameOf(this.#best),
      milliseconds,
      checksum,
      rivals: this.#rivals,
    });
    return { defines, local, program, kernels, milliseconds, origin: 'search', trials };
  }

  /** A rival that does not build, as in an application that ships only the winner, tells nothing. */
  async #haveChanged(rivals: Winner['rivals']): Promise<boolean> {
    for (const variant of this.#variants) {
      const checksum = rivals?.[nameOf({ defines: variant.defines, local: undefined })];
      const program = checksum === undefined ? undefined : await this.#buildAhead(variant);
      if (program && buildFor(this.search.device, program)?.checksum !== checksum) return true;
    }
    return false;
  }

  async #noteHeaders({ defines }: Variant, program: Program): Promise<void> {
    const [{ device }, known] = [this.search, this.#headers.size];
    for (const header of await headersOf(device, program)) this.#headers.add(header);
    if (this.#headers.size === known) return;
    this.#rivals[nameOf({ defines, local: undefined })] = buildFor(device, program)?.checksum;
  }

  async #build({ defines }: Variant): Promise<Program> {
    const { build, signal } = this.search;
    const program: unknown = await build({ defines, signal });
    if (program instanceof Program) return program as Program;
    throw new Misuse(mismatch(`${this.caller}: 'build'`, 'to give a program', program).message);
  }

  async #buildAhead(variant: Variant): Promise<Program | undefined> {
    const build = this.#builds.get(variant) ?? this.#build(variant);
    this.#builds.set(variant, build);
    return build.catch((error: unknown) => void this.#excuse(error));
  }

  /** The first program that builds stands for the kernel, its headers, the device and the driver. */
  async #openStore(): Promise<Store | undefined> {
    const { context, device, key: problem } = this.search;
    for (const variant of searchOrder(this.#variants, () => undefined)) {
      if (this.#builds.size === mostFailures) break;
      const program = await this.#buildAhead(variant);
      if (!program) continue;
      const { key } = buildFor(device, program) ?? {};
      return key
        ? new Store(context.settings, key, checksumOf(this.#variants, problem))
        : undefined;
    }
    return undefined;
  }

  /** Gives back an error that is only the candidate's, and throws one that ends the search. */
  #excuse(error: unknown): Error {
    this.search.signal?.throwIfAborted();
    if (error instanceof Misuse || this.search.context.closed) throw error;
    return error instanceof Error ? error : new Error(String(error));
  }

  async #tryAll(queue: Queue): Promise<void> {
    const { signal, onProgress = showProgress } = this.search;
    const total = this.#variants.reduce((sum, { locals }) => sum + locals.length, 0);
    let programs = 0;
    for (const variant of searchOrder(this.#variants, () => this.#best?.variant)) {
      if (!this.#best && programs++ === mostFailures) return;
      let build = this.#builds.get(variant);
      for (const local of variant.locals) {
        signal?.throwIfAborted();
        if (this.#best && clock.now() >= this.#deadline) return;
        const candidate = { defines: variant.defines, local };
        let latest: Trial;
        try {
          const program = await (build ??= this.#build(variant));
          if (local === variant.locals[0]) await this.#noteHeaders(variant, program);
          const setup = { ...candidate, kernels: program.kernels };
          const milliseconds = await this.#measure(setup, queue);
          if (milliseconds < (this.#best?.milliseconds ?? Infinity))
            this.#best = { ...setup, program, milliseconds, variant };
          latest = { ...candidate, milliseconds };
        } catch (error) {
          latest = { ...candidate, error: this.#excuse(error) };
        }
        const best = this.#best && {
          defines: this.#best.defines,
          local: this.#best.local,
          milliseconds: this.#best.milliseconds,
        };
        onProgress({ tried: this.#trials.push(latest), total, latest, best });
      }
    }
  }

  async #measure(setup: Setup, queue: Queue): Promise<number> {
    // This run is not timed, since a driver may compile in it.
    await Run.make(this.search, queue, setup, (run) => this.#check(run));
    let [least, spent] = [Infinity, 0];
    for (let turn = 1; turn <= mostRuns && spent < enoughMilliseconds; turn++) {
      this.search.signal?.throwIfAborted();
      const milliseconds = await Run.make(this.search, queue, setup);
      least = Math.min(least, milliseconds);
      spent += milliseconds;
      const isHopeless = turn > 1 && least > 1.5 * (this.#best?.milliseconds ?? Infinity);
      if (isHopeless) break;
    }
    return least;
  }

  async #check(run: Run): Promise<void> {
    if (!run.hasLaunched)
      throw new Misuse(
        `${this.caller}: 'launch' must launch one of the \`kernels\` that it is given.`,
      );
    if (this.#reference === false) return;
    const results = await run.results();
    const fault =
      this.#reference && (await findFault(results, this.#reference, this.search.tolerance));
    if (fault) throw new Error(`The result is wrong: ${fault}.`);
    if (!this.#best && !(await run.hasChanged(results))) {
      throw new Misuse(
        `${this.caller}: the launch left its outputs as they were, so a candidate that did nothing would win. ` +
          'Give it inputs that are not all zero, and clear outputs that already hold the result.',
      );
    }
    this.#reference ??= results.map(({ data }) => data);
  }
}

/** The fastest candidate that gives the right result: from the program library, or else by a search. */
export async function tune<const Given extends Choices, Known extends Kernels>(
  context: Context,
  options: TuneOptions<Given, Known>,
): Promise<Tuned<Given, Known>> {
  const tuner = new Tuner(readSearch(context, options, 'tune'), 'tune');
  return ((await tuner.findKept()) ?? (await tuner.findBest())) as Tuned<Given, Known>;
}

/** The winner that the program library has for this search, if any. It launches nothing. */
export async function findTuned<const Given extends Choices, Known extends Kernels>(
  context: Context,
  options: TuneOptions<Given, Known>,
): Promise<Tuned<Given, Known> | undefined> {
  const tuner = new Tuner(readSearch(context, options, 'findTuned'), 'findTuned');
  return (await tuner.findKept()) as Tuned<Given, Known> | undefined;
}
