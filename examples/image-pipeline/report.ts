/** What the example prints. */
import type { Completion } from 'clhost';

export function printFact(label: string, text: string): void {
  console.log(`${label.padEnd(11)}${text}`);
}

function printTime(label: string, milliseconds: number, clock: string): void {
  console.log(`  ${label.padEnd(20)}${milliseconds.toFixed(2).padStart(10)} ms ${clock}`);
}

/** Runs one step, and prints how long it took by the clock on the wall. */
export async function timed<Result>(label: string, step: () => Promise<Result>): Promise<Result> {
  const start = performance.now();
  const result = await step();
  printTime(label, performance.now() - start, 'wall');
  return result;
}

/** Prints how long each kernel ran by the device's own clock, which counts nanoseconds. */
export function printDeviceTimes(launches: Readonly<Record<string, Completion>>): void {
  for (const [name, { profile }] of Object.entries(launches)) {
    if (profile) printTime(`  ${name}`, Number(profile.ended - profile.started) / 1e6, 'device');
  }
}

/** A bar chart on one line, with a logarithmic scale. */
export function sparkline(counts: Uint32Array, binsPerBar = 8): string {
  const bars = ' ▁▂▃▄▅▆▇█';
  const heights = Array.from({ length: counts.length / binsPerBar }, (_, bar) => {
    const bins = counts.subarray(bar * binsPerBar, (bar + 1) * binsPerBar);
    return Math.log1p(bins.reduce((sum, count) => sum + count));
  });
  const tallest = Math.max(...heights);
  return heights.map((height) => bars[Math.ceil((height / tallest) * (bars.length - 1))]).join('');
}
