/** What a launch costs the host in clhost, plain C and PyOpenCL. */
import type { Device } from 'clhost';
import { startC } from './baselines/c.js';
import { startPython } from './baselines/python.js';
import type { Case } from './cases.js';
import { kernelsPath } from './contender.js';
import { measure, type Series } from './measure.js';
import { ifPresent, median, rounded, tabulate } from './report.js';
import { startRuntime } from './runtime.js';

export async function benchLaunches(
  device: Device,
  cases: readonly Case[],
  rounds: number,
): Promise<void> {
  const contenders = [await startRuntime(device)];
  try {
    contenders.push(...ifPresent(await startC('plain', device, kernelsPath)));
    contenders.push(...ifPresent(await startPython(device, kernelsPath)));
    for (const benchmark of cases) {
      console.log(`\n${benchmark.title} (${benchmark.count} a round)`);
      const series = await measure(benchmark, contenders, rounds);
      const own = median(series[0] as Series);
      const perLaunch = { unit: 'µs', scale: 1e6 / benchmark.count };
      console.table(
        tabulate(series, perLaunch, (row) => ({ 'clhost / this': rounded(own / median(row)) })),
      );
    }
  } finally {
    await Promise.all(contenders.map((contender) => contender.close()));
  }
}
