/** The child that probe.ts starts. */
import type { Candidate } from './candidates.js';
import { serve } from './child.js';
import type { Findings } from './probe.js';
import { startDriver } from './start.js';

async function probe(candidate: Candidate): Promise<Findings> {
  const { platforms, faults } = await startDriver(candidate);
  return {
    platforms: platforms.map(({ info, devices }) => ({
      info,
      devices: devices.map((device) => device.info),
    })),
    faults,
  };
}

serve({ probe });
