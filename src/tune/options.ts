/** What a search takes and gives. */
import {
  checkBoolean,
  checkFunction,
  checkList,
  checkOptions,
  checkSignal,
  checkText,
  mismatch,
} from '../base/input.js';
import { Context } from '../context/context.js';
import type { Device, Kernels, Program } from '../index.js';
import { isOutput, type Output, type Reference } from './compare.js';
import type { Candidate, Choices, DefinesOf, Space } from './space.js';

/** A candidate, built. */
export interface Setup<
  Given extends Choices = Choices,
  Known extends Kernels = Kernels,
> extends Candidate<Given> {
  readonly kernels: Known;
}

export interface TuneOptions<
  Given extends Choices = Choices,
  Known extends Kernels = Kernels,
> extends Space<Given> {
  /** Builds the program for one set of defines. Its argument suits `context.build` as it is. */
  readonly build: (options: {
    readonly defines: DefinesOf<Given>;
    readonly signal?: AbortSignal;
  }) => Program<Known> | PromiseLike<Program<Known>>;
  /**
   * Launches one or more of `kernels`, whose times on the device are added up. What they write is put
   * back afterwards, and whatever `launch` allocates is disposed of.
   */
  readonly launch: (setup: Setup<Given, Known>) => unknown;
  /** What holds the result. By default, every buffer and image that a kernel may write. */
  readonly outputs?: readonly Output[];
  /** By default, the results of the first candidate that runs. `false` checks nothing. */
  readonly reference?: Reference | false;
  /** The relative error allowed in floating-point results: by default 1e-2, 1e-4 or 1e-10, by their width. */
  readonly tolerance?: number;
  /** Names the problem, such as its size, where one kernel needs several winners. */
  readonly key?: string;
  /** By default, the context's first device. */
  readonly device?: Device;
  /** Milliseconds after which no more candidates are tried, if one has worked. By default 60,000. */
  readonly budget?: number;
  /** Searches even if the library has a winner, and replaces that. */
  readonly again?: boolean;
  readonly signal?: AbortSignal;
  /** Called after each candidate. By default, a terminal shows a line of progress. */
  readonly onProgress?: (progress: Progress<Given>) => void;
}

/** What became of one candidate: it has a time, or an error. */
export interface Trial<Given extends Choices = Choices> extends Candidate<Given> {
  readonly milliseconds?: number;
  /** Why it did not build, did not run, or gave a wrong result. */
  readonly error?: Error;
}

export interface Progress<Given extends Choices = Choices> {
  readonly tried: number;
  readonly total: number;
  readonly latest: Trial<Given>;
  readonly best: Trial<Given> | undefined;
}

export interface Tuned<
  Given extends Choices = Choices,
  Known extends Kernels = Kernels,
> extends Setup<Given, Known> {
  readonly program: Program<Known>;
  /** On the device, at the time of the search. */
  readonly milliseconds: number;
  readonly origin: 'search' | 'library';
  /** In the order in which they ran. None if the winner came from the library. */
  readonly trials: readonly Trial<Given>[];
}

/** A mistake in the search itself, which no other candidate would mend. */
export class Misuse extends TypeError {}

export interface Search extends TuneOptions {
  readonly context: Context;
  readonly device: Device;
  readonly key: string;
  readonly budget: number;
}

// prettier-ignore
const names = [
  'build', 'launch', 'defines', 'local', 'where', 'outputs', 'reference', 'tolerance', 'key', 'device',
  'budget', 'again', 'signal', 'onProgress',
] as const;

export function readSearch(context: unknown, options: unknown, caller: string): Search {
  if (!(context instanceof Context)) throw mismatch(caller, 'a context', context);
  const given = checkOptions(options, names, caller);
  const subject = (name: string): string => `${caller}: '${name}'`;
  const {
    device = context.devices[0],
    key = '',
    budget = 60_000,
    outputs = [],
    reference = false,
  } = given;
  for (const name of ['build', 'launch'] as const) checkFunction(given[name], subject(name));
  for (const name of ['where', 'onProgress'] as const)
    if (given[name] !== undefined) checkFunction(given[name], subject(name));
  for (const name of ['budget', 'tolerance'] as const) {
    const { [name]: value = 0 } = given;
    if (typeof value !== 'number') throw mismatch(subject(name), 'a number', value);
    if (!(value >= 0)) throw new RangeError(`${subject(name)} must be 0 or more, but is ${value}.`);
  }
  for (const output of checkList(outputs, subject('outputs')))
    if (!isOutput(output)) throw mismatch(subject('outputs'), 'buffers and images', output);
  if (
    reference !== false &&
    typeof reference !== 'function' &&
    ![reference].flat().every((item) => ArrayBuffer.isView(item))
  )
    throw mismatch(subject('reference'), 'a typed array for each output, or a function', reference);
  if (!context.devices.includes(device as Device))
    throw mismatch(subject('device'), 'one of `context.devices`', device);
  checkBoolean(given.again, subject('again'));
  checkSignal(given.signal, caller);
  return { ...given, context, device, budget, key: checkText(key, subject('key')) } as Search;
}
