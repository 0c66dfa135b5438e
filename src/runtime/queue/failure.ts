/** Failures, and which of them the application has yet to hear of. */
import { inspect, types } from 'node:util';
import type { Owner } from '../lifetime/index.js';
import { latestSerial } from './serial.js';

/** Whose `finish` reports a failure: a queue and its context, or a context alone. */
interface Reporter {
  readonly owner: Owner;
}

const unreported = new Map<Failure, Set<Reporter>>();

/** An error of the class of `cause`, with its fields, for a command that read what `cause` spoiled. */
function spoiledBy(cause: unknown): Error {
  const isError = cause instanceof Error || types.isNativeError(cause);
  const message =
    `${isError ? cause.message : inspect(cause)}\nThat failure spoiled bytes that this command reads. ` +
    'Write them again, or call `buffer.clearFailure()` to take them as they are.';
  const error = new Error(message, { cause });
  if (isError) {
    // A DOMException keeps these two behind getters, which work for no other object.
    const { name, code } = cause as NodeJS.ErrnoException;
    Object.assign(error, cause, { name, message }, code === undefined ? {} : { code });
    Object.setPrototypeOf(error, Object.getPrototypeOf(cause) as object);
  }
  return error;
}

/** The error of one command, shared by the commands that failed because of it. */
export class Failure {
  readonly #origin: Failure;
  #ofReaders: Failure | undefined;
  /** The serial of the latest command at the time that the application last heard of it. */
  #reportedAt = -1;

  constructor(
    readonly error: Error,
    origin?: Failure,
  ) {
    this.#origin = origin ?? this;
  }

  /** The same failure, as a command that reads the spoiled bytes tells it. */
  get ofReaders(): Failure {
    const origin = this.#origin;
    return (origin.#ofReaders ??= new Failure(spoiledBy(origin.error), origin));
  }

  /**
   * Notes that the command with this serial failed because of it. Unless the application has heard of the
   * failure since that call, `reporter` will tell it in `finish` or `close`, or else the exit status will.
   */
  mustReport(serial: number, reporter?: Reporter): void {
    if (serial <= this.#origin.#reportedAt) return;
    const reporters = unreported.get(this) ?? new Set();
    unreported.set(this, reporter ? reporters.add(reporter) : reporters);
  }

  /** The error, on its way to the application. */
  report(): Error {
    const origin = this.#origin;
    origin.#reportedAt = latestSerial();
    unreported.delete(origin);
    if (origin.#ofReaders) unreported.delete(origin.#ofReaders);
    warnedOf.delete(origin.error);
    return this.error;
  }
}

export function firstUnreported(reporter: Reporter): Failure | undefined {
  for (const [failure, reporters] of unreported) if (reporters.has(reporter)) return failure;
  return undefined;
}

/** Marks the unreported failures of the chosen reporters as heard, and gives their errors. */
export function hearUnreported(chosen: (reporter: Reporter) => boolean): Error[] {
  return [...unreported]
    .filter(([, reporters]) => [...reporters].some(chosen))
    .map(([failure]) => failure.report());
}

/** Throws the first of those errors. It stands for all of them. */
export function throwUnreported(chosen: (reporter: Reporter) => boolean): void {
  for (const error of hearUnreported(chosen)) throw error;
}

/** The errors of contexts that the garbage collector closed. They were printed, but still count as unheard. */
const warnedOf = new Set<unknown>();
const code = 'CLHOST_UNHEARD_FAILURE';
const warning = (error: unknown): string =>
  `A command failed, and nothing awaited it: ${String(error)}`;

export function warnOfFailure(error: unknown): void {
  warnedOf.add(error);
  process.emitWarning(warning(error), { code });
}

export function hasUnheardFailure(): boolean {
  return unreported.size + warnedOf.size > 0;
}

/** At `exit` there is no later tick in which a warning could be emitted. */
export function printUnreportedFailures(): void {
  const [first] = unreported.keys();
  if (first) console.error(`[${code}] Warning: ${warning(first.error)}`);
}
