/** `npm run bench`: what the host costs in clhost, plain C and PyOpenCL, on one device in one run. */
import { getDevice } from 'clhost';
import { program } from 'commander';
import { startC } from './baselines/c.js';
import { startPython } from './baselines/python.js';
import { cases } from './cases.js';
import { measure, warmUpRounds } from './measure.js';
import { tabulate } from './report.js';
import { startRuntime } from './runtime.js';

program
  .name('npm run bench --')
  .description('CLHOST_DEVICE chooses the device; CC, CFLAGS, LDFLAGS and PYTHON, the baselines.')
  .argument('[filter]', 'run only the cases whose title contains this')
  .option('--rounds <count>', 'timed rounds of each case', Number, 21)
  .parse();
const { rounds } = program.opts<{ rounds: number }>();
const [filter = ''] = program.args;
const chosen = cases.filter(({ title }) => title.includes(filter));
if (!Number.isInteger(rounds) || rounds < 1) program.error('--rounds needs a count of 1 or more.');
if (chosen.length === 0) program.error(`No case has '${filter}' in its title.`);

const device = await getDevice();
console.log(`${device.name} (${device.platform.name}, driver ${device.info.driverVersion})`);
console.log(`Node ${process.version}; ${rounds} interleaved rounds, after ${warmUpRounds} untimed`);

const contenders = [await startRuntime(device)];
try {
  for (const start of [startC, startPython]) {
    const baseline = await start(device);
    if ('round' in baseline) contenders.push(baseline);
    else {
      const { name, reason, install } = baseline;
      console.log(`\n${name} is not measured: ${reason}\nTo install it: ${install}`);
    }
  }
  for (const benchmark of chosen) {
    console.log(`\n${benchmark.title} (${benchmark.count} a round)`);
    console.table(tabulate(await measure(benchmark, contenders, rounds)));
  }
} finally {
  await Promise.all(contenders.map((contender) => contender.close()));
}
