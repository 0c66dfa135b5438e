/** What the host costs in clhost, plain C and PyOpenCL. */
import type { Device } from 'clhost';
import { startC } from '../baselines/c.js';
import { startPython } from '../baselines/python.js';
import { kernelsPath } from '../contender.js';
import { measure, type Series } from '../measure.js';
import { rank } from '../ranking.js';
import { ifPresent, median, quantile, rounded } from '../report.js';
import { startRuntime } from '../runtime.js';
import type { Cost, Limits } from './cases.js';

/** Above this many bytes in a round, a third of the rounds will do. */
const long = 128 * 1024 * 1024;

function row({ count }: Cost, series: readonly Series[], limits: Limits = {}): object {
  const own = median(series[0] as Series);
  const times = series.map(({ name, samples }) => {
    const [low, middle, high] = [0.25, 0.5, 0.75].map((share) => quantile(samples, share)) as [
      number,
      number,
      number,
    ];
    const spread = Math.round((50 * (high - low)) / middle);
    return [name, `${Number(((middle * 1e6) / count).toPrecision(4))} ±${spread}%`];
  });
  const ratios = series.slice(1).map((baseline) => {
    const name = baseline.name.split(' ')[0] as keyof Limits;
    const [ratio, limit] = [own / median(baseline), limits[name]];
    const verdict = limit ? ` (${ratio <= limit ? 'within' : 'MISSES'} ${rounded(limit)})` : '';
    return [`clhost / ${name}`, `${ratio.toFixed(2)}${verdict}`];
  });
  return Object.fromEntries([...times, ...ratios]) as object;
}

export async function benchCosts(
  device: Device,
  costs: readonly Cost[],
  rounds: number,
): Promise<void> {
  const contenders = [await startRuntime(device)];
  const table: Record<string, object> = {};
  try {
    contenders.push(...ifPresent(await startC('plain', device, kernelsPath)));
    contenders.push(...ifPresent(await startPython(device, kernelsPath)));
    for (const cost of costs) {
      const { bytes = 0, title } = cost;
      if (bytes > device.info.maxMemAllocSize) continue;
      const few = cost.before && bytes * cost.count > long;
      const series = await measure(cost, contenders, few ? Math.ceil(rounds / 3) : rounds);
      table[title] = row(cost, series, device.type === 'cpu' ? cost.cpu : cost.gpu);
      // C is the floor. It stands in for the peer only where that is missing.
      const [own, peer] = [series[0] as Series, series.at(-1) as Series];
      if (peer !== own) rank(title, median(own), { [peer.name]: median(peer) });
    }
  } finally {
    await Promise.all(contenders.map((contender) => contender.close()));
  }
  console.log('\nMicroseconds for each operation: the median, and half the interquartile range');
  console.table(table);
}
