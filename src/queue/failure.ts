import type { Scheduler } from './scheduler.js';

const unreported = new Set<Failure>();

/** The error of one command, shared by the commands that failed because of it. */
export class Failure {
  constructor(
    readonly error: Error,
    readonly queue: Scheduler,
  ) {
    unreported.add(this);
  }

  get reported(): boolean {
    return !unreported.has(this);
  }

  /** The error, on its way to the user. */
  report(): Error {
    unreported.delete(this);
    return this.error;
  }
}

/** Throws the first failure that nobody has heard of, among the chosen queues. It stands for all. */
export function throwUnreported(includes: (queue: Scheduler) => boolean): void {
  const [first] = [...unreported].filter(({ queue }) => includes(queue)).map((f) => f.report());
  if (first) throw first;
}

const code = 'CLHOST_UNHEARD_FAILURE';
const warning = (error: unknown): string =>
  `A command failed, and nothing awaited it: ${String(error)}`;

export function warnOfFailure(error: unknown): void {
  process.emitWarning(warning(error), { code });
}

/** At `exit` there is no later tick in which a warning could be emitted. */
export function printUnreportedFailures(): void {
  try {
    throwUnreported(() => true);
  } catch (error) {
    console.error(`[${code}] Warning: ${warning(error)}`);
  }
}
