/** Starts a driver in a child process, where it may crash or hang. */
import type { Candidate } from './candidates.js';
import { callInChild, type Outcome } from './child.js';
import { reinstall, type Fault } from './fault.js';
import type { DeviceInfo, PlatformInfo } from './info.js';
import { slotFor } from './verdicts.js';

export interface Findings {
  readonly platforms: readonly {
    readonly info: PlatformInfo;
    readonly devices: readonly DeviceInfo[];
  }[];
  readonly faults: readonly Fault[];
}

type Served = Record<'probe', (candidate: Candidate) => Promise<Findings>>;

/** These say nothing about a driver: someone pressed Ctrl-C, or memory ran out. */
const fromOutside: readonly unknown[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'];

export function fatalFault(
  { name, source, library, loader }: Candidate,
  cause: string,
  timeout: number,
): Fault {
  const hangs = cause === 'timeout';
  const reason = hangs
    ? `It hangs as it starts: no answer in ${timeout / 1000} s.`
    : `It crashes as it starts (${cause}).`;
  const patience = hangs ? ' If it is only slow, raise CLHOST_PROBE_TIMEOUT.' : '';
  const repair =
    loader === 'system'
      ? 'Repair or remove the faulty drivers, since it starts every registered one.'
      : reinstall(name);
  const fix = `${repair} Until then, CLHOST_PROBE_DRIVERS=1 keeps it out of applications.`;
  return { source, library, reason, fix: fix + patience };
}

/** Probes now, and remembers whether the child lived. */
export async function probe(candidate: Candidate, timeout: number): Promise<Outcome<Findings>> {
  const slot = await slotFor(candidate);
  const script = 'icd/probe-process.js';
  const outcome = await callInChild<Served, 'probe'>(script, 'probe', candidate, { timeout });
  const cause = 'cause' in outcome ? outcome.cause : null;
  if (!fromOutside.includes(cause)) await slot.remember({ cause, timeout });
  return outcome;
}

/** Why the driver must stay out of this process, if it must. It is probed only if nothing is remembered. */
export async function objectionTo(
  candidate: Candidate,
  timeout: number,
): Promise<Fault | undefined> {
  const verdict = await (await slotFor(candidate)).recall();
  if (!verdict || (verdict.cause === 'timeout' && verdict.timeout < timeout)) {
    const outcome = await probe(candidate, timeout);
    return 'cause' in outcome ? fatalFault(candidate, outcome.cause, timeout) : undefined;
  }
  if (!verdict.cause) return undefined;
  const fault = fatalFault(candidate, verdict.cause, verdict.timeout);
  return { ...fault, reason: `${fault.reason} That is remembered; clhost doctor tries it again.` };
}
