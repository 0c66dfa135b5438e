/** The part of the benchmark that runs in a private network. Its link has no delay and no limit. */
import { getDevices } from 'clhost';
import { startServer } from '../../scripts/remote/network.js';
import type { Case } from '../cases.js';
import { costs } from '../costs/cases.js';
import { payload } from '../costs/payload.js';
import { measure, type Series } from '../measure.js';
import { median, rounded, tabulate } from '../report.js';
import { startRuntime } from '../runtime.js';

const cases = costs
  .filter(({ title }) => /^launch(, 4| and)|4 KiB, launch|load 16 MiB/.test(title))
  .map((cost): Case => ({
    ...cost,
    count: Math.min(cost.count, 100),
    async after(fixture) {
      const result = await (cost.after?.(fixture) ?? fixture.state.read());
      // The next round may be in the other context.
      if (cost.bytes) payload().data.dispose();
      return [...result];
    },
  }));

const { address } = await startServer();
const devices = await getDevices({ servers: [address] });
const contenders = await Promise.all(
  devices.map(async (device) => ({ ...(await startRuntime(device)), name: device.platform.name })),
);
for (const benchmark of cases) {
  console.log(`\nremote: ${benchmark.title} (${benchmark.count} a round, PoCL 7.1)`);
  const series = await measure(benchmark, contenders, Number(process.argv[2]));
  const local = median(series.find(({ name }) => name !== 'PoCL-Remote') as Series);
  const unit = { unit: 'µs', scale: 1e6 / benchmark.count };
  console.table(
    tabulate(series, unit, (row) => ({ 'this / local': rounded(median(row) / local) })),
  );
}
await Promise.all(contenders.map((contender) => contender.close()));
