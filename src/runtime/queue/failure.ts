import type { Owner } from '../lifetime/owner.js';

/** Whose `finish` reports a failure: a queue and its context, or a context alone. */
interface Party {
  readonly owner: Owner;
}

const unreported = new Set<Failure>();

/** The error of one command, shared by the commands that failed because of it. */
export class Failure {
  reported = false;
  readonly parties = new Set<Party>();

  constructor(readonly error: Error) {}

  /** Work was lost to it, so the user must hear of it: from `party`, or at the latest at exit. */
  concern(party?: Party): this {
    if (this.reported) return this;
    unreported.add(this);
    if (party) this.parties.add(party);
    return this;
  }

  /** The error, on its way to the user. */
  report(): Error {
    this.reported = true;
    unreported.delete(this);
    return this.error;
  }
}

export function firstUnreported(party: Party): Failure | undefined {
  for (const failure of unreported) if (failure.parties.has(party)) return failure;
  return undefined;
}

/** Throws the first failure that nobody has heard of, among the chosen parties. It stands for all. */
export function throwUnreported(includes: (party: Party) => boolean): void {
  const chosen = [...unreported].filter(({ parties }) => [...parties].some(includes));
  for (const failure of chosen) failure.report();
  if (chosen[0]) throw chosen[0].error;
}

const code = 'CLHOST_UNHEARD_FAILURE';
const warning = (error: unknown): string =>
  `A command failed, and nothing awaited it: ${String(error)}`;

export function warnOfFailure(error: unknown): void {
  process.emitWarning(warning(error), { code });
}

/** At `exit` there is no later tick in which a warning could be emitted. */
export function printUnreportedFailures(): void {
  const [first] = unreported;
  if (first) console.error(`[${code}] Warning: ${warning(first.error)}`);
}
