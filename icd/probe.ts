/** Starts drivers in a child process, where they may crash or hang. */
import { callInChild, type Outcome } from './child.js';
import type { Fault } from './fault.js';
import type { DeviceInfo, PlatformInfo } from './info.js';
import type { ProbeTasks } from './probe-process.js';
import type { VerdictSlot } from './verdicts.js';

export interface Findings {
  readonly platforms: readonly {
    readonly info: PlatformInfo;
    readonly devices: readonly DeviceInfo[];
  }[];
  readonly faults: readonly Fault[];
}

/** These say nothing about a driver: someone pressed Ctrl-C, or memory ran out. */
const fromOutside: readonly unknown[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'];

/**
 * Starts the slots' drivers one after another in one child, and stores a verdict for each that it
 * reached. If the child dies, its `steps` are the index of the driver that it was starting.
 */
export async function probe(
  slots: readonly VerdictSlot[],
  timeout: number,
): Promise<Outcome<Findings[]>> {
  const candidates = slots.map(({ candidate }) => candidate);
  const script = 'icd/probe-process.js';
  const outcome = await callInChild<ProbeTasks, 'probe'>(script, 'probe', candidates, { timeout });
  const { cause = null, steps = slots.length } = 'cause' in outcome ? outcome : {};
  const survivors = slots.slice(0, steps);
  await Promise.all(survivors.map((slot) => slot.remember({ cause: null, timeout })));
  const beside = survivors.map(({ candidate }) => candidate.library);
  if (!fromOutside.includes(cause))
    await slots[steps]?.remember({ cause, timeout, beside: steps > 0 ? beside : undefined });
  return outcome;
}
