/** Failures, and which of them the application has yet to hear of. */
import { inspect, types } from 'node:util';
import type { Owner } from '../lifetime/index.js';
import { latestSerial } from './serial.js';

/** Whose `finish` reports a failure: a queue and its context, or a context alone. */
interface Reporter {
  readonly owner: Owner;
  readonly disposed?: boolean;
}

const unreported = new Map<Failure, Set<Reporter>>();
/** Beyond this many, a context's unreported failures are only counted. A server may never call `finish`. */
const mostKept = 128;

/** A count of failures, and the one that is reported in their place. */
interface Crowd {
  readonly failure: Failure;
  size: number;
}

const crowds = new WeakMap<Owner, Crowd>();

/** Has `error` answer with the getters and methods of `cause`, which may use its private fields. */
function forward(error: Error, cause: Error): void {
  const isOwnClass = (kind: object | null): kind is object =>
    kind !== null &&
    (kind.constructor as typeof Error).name !== 'Error' &&
    kind !== Object.prototype;
  for (let kind: object | null = cause; isOwnClass((kind = Reflect.getPrototypeOf(kind)));) {
    for (const key of Reflect.ownKeys(kind)) {
      if (key === 'constructor' || Object.hasOwn(error, key)) continue;
      const get = (): unknown => {
        const value: unknown = Reflect.get(cause, key);
        return typeof value === 'function' ? value.bind(cause) : value;
      };
      Object.defineProperty(error, key, { get, configurable: true });
    }
  }
}

/** An error of the class of `cause`, with its fields, for a command that read what `cause` spoiled. */
function spoiledBy(cause: unknown): Error {
  const isError = cause instanceof Error || types.isNativeError(cause);
  const message =
    `${isError ? cause.message : inspect(cause)}\nThat failure spoiled bytes that this command reads. ` +
    'Mend its cause and write them again, or call `buffer.clearFailure()` to take them as they are.';
  const error = new Error(message, { cause });
  if (isError) {
    forward(Object.assign(error, cause, { name: cause.name, message }), cause);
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
  /** Where it is counted, if it is not kept. */
  #crowd: Crowd | undefined;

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
    let reporters = unreported.get(this) ?? new Set();
    const isOneTooMany = reporter && reporters.size === 0 && unreported.size > mostKept;
    if (isOneTooMany && firstUnreported(({ owner }) => owner === reporter.owner)) {
      reporters = this.#joinCrowd(reporter.owner);
    } else {
      unreported.set(this, reporters);
    }
    if (reporter) reporters.add(reporter);
  }

  /** The error, on its way to the application. */
  report(): Error {
    const origin = this.#origin;
    origin.#reportedAt = latestSerial();
    origin.#forget();
    if (origin.#ofReaders) origin.#ofReaders.#forget();
    if (warnedOf.delete(origin.error)) warnings--;
    return this.error;
  }

  #forget(): void {
    unreported.delete(this);
    if (this.#crowd && --this.#crowd.size === 0) unreported.delete(this.#crowd.failure);
    this.#crowd = undefined;
  }

  /** Gives the reporters of the crowd. */
  #joinCrowd(owner: Owner): Set<Reporter> {
    unreported.delete(this);
    let crowd = crowds.get(owner);
    if (!crowd || !unreported.has(crowd.failure)) {
      const message = `Many commands failed, and nothing awaited some of them. The first of many: ${String(this.error)}`;
      crowd = { failure: new Failure(new Error(message, { cause: this.error })), size: 0 };
      crowds.set(owner, crowd);
      unreported.set(crowd.failure, new Set([{ owner }]));
    }
    if (this.#crowd !== crowd) (this.#crowd = crowd).size++;
    const reporters = unreported.get(crowd.failure) as Set<Reporter>;
    for (const reporter of reporters) if (reporter.disposed) reporters.delete(reporter);
    return reporters;
  }
}

type Choice = (reporter: Reporter) => boolean;

export function firstUnreported(chosen: Choice): Failure | undefined {
  for (const [failure, reporters] of unreported) if ([...reporters].some(chosen)) return failure;
  return undefined;
}

/** Throws the first unreported failure of the chosen reporters. It stands for all of them. */
export function throwUnreported(chosen: Choice): void {
  const errors = [...unreported]
    .filter(([, reporters]) => [...reporters].some(chosen))
    .map(([failure]) => failure.report());
  for (const error of errors) throw error;
}

/** The errors of contexts that the garbage collector closed. They were printed, but still count as unheard. */
const warnedOf = new WeakSet<object>();
let warnings = 0;
const code = 'CLHOST_UNHEARD_FAILURE';
const warning = (error: unknown): string =>
  `A command failed, and nothing awaited it: ${String(error)}`;

export function warnOfFailure(error: unknown): void {
  if (!warnedOf.has(error as object)) warnings++;
  warnedOf.add(Object(error) as object);
  process.emitWarning(warning(error), { code });
}

export function hasUnheardFailure(): boolean {
  return unreported.size + warnings > 0;
}

/** At `exit` there is no later tick in which a warning could be emitted. */
export function printUnreportedFailures(): void {
  const [first] = unreported.keys();
  if (first) console.error(`[${code}] Warning: ${warning(first.error)}`);
}
