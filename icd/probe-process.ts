/** The child that probe.ts starts. It starts drivers in order, as an application does. */
import type { Candidate } from './candidates.js';
import { serve, type StepDone } from './child.js';
import { clashOf } from './copies.js';
import type { Findings } from './probe.js';
import { startDriver } from './start.js';

async function probe(candidates: readonly Candidate[], stepDone: StepDone): Promise<Findings[]> {
  const findings: Findings[] = [];
  const loaded: Candidate[] = [];
  for (const candidate of candidates) {
    const clash = await clashOf(candidate, loaded);
    const { platforms, faults } = clash
      ? { platforms: [], faults: [clash] }
      : await startDriver(candidate);
    if (faults.length === 0) loaded.push(candidate);
    findings.push({
      platforms: platforms.map(({ info, devices }) => ({
        info,
        devices: devices.map((device) => device.info),
      })),
      faults,
    });
    if (findings.length < candidates.length) await stepDone();
  }
  return findings;
}

const tasks = { probe };
export type ProbeTasks = typeof tasks;

serve(tasks);
