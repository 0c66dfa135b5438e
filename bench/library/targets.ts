/** What the library must achieve, and whether it did. All comparisons are of medians. */
import type { Device } from 'clhost';
import type { Series } from '../measure.js';
import { median, quantile } from '../report.js';

export interface Results {
  readonly cold: Series;
  readonly hit: Series;
  readonly crowded: Series;
  readonly inC: Series | undefined;
}

interface Verdict {
  readonly measured: string;
  readonly target: string;
  readonly met?: boolean;
}

/** The seconds that a hit may take over C. */
const allowance = 0.003;

const ms = (seconds: number): string => `${(seconds * 1000).toFixed(2)} ms`;
const signed = (seconds: number): string => (seconds < 0 ? '' : '+') + ms(seconds);

function againstCold({ type, platform }: Device, { cold, hit }: Results): Verdict {
  const ratio = median(cold) / median(hit);
  const measured = `${ratio.toFixed(1)} times`;
  const least = type === 'gpu' ? 5 : platform.name === 'Portable Computing Language' && 50;
  if (!least) return { measured, target: 'none for this device' };
  return { measured, target: `at least ${least} times`, met: ratio >= least };
}

function againstC({ hit, inC }: Results): Verdict {
  const target = `at most ${signed(allowance)}`;
  if (!inC) return { measured: 'not measured', target };
  const extra = median(hit) - median(inC);
  return { measured: signed(extra), target, met: extra <= allowance };
}

/** "The same" is within the noise: the range from 25% to 75% of the hits in the small library. */
function againstCrowded({ hit, crowded }: Results): Verdict {
  const extra = median(crowded) - median(hit);
  const noise = quantile(hit.samples, 0.75) - quantile(hit.samples, 0.25);
  const target = `the same, within the 25–75% range (${ms(noise)})`;
  return { measured: signed(extra), target, met: Math.abs(extra) <= noise };
}

export function judge(device: Device, results: Results): Record<string, Verdict> {
  const { cold, hit, crowded } = results;
  return {
    [`${cold.name} / ${hit.name}`]: againstCold(device, results),
    [`${hit.name} - C`]: againstC(results),
    [`${crowded.name} - ${hit.name}`]: againstCrowded(results),
  };
}
