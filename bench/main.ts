/** `npm run bench`: what clhost costs, beside baselines on one device in one run. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getDevice, type Device } from 'clhost';
import { program } from 'commander';
import { benchAlgorithms } from './algorithms/bench.js';
import { tuneShapes } from './algorithms/shapes.js';
import { benchBundle, bundleTitle } from './bundle/bench.js';
import { turnOffCaches } from './caches.js';
import { benchCosts } from './costs/bench.js';
import { costs } from './costs/cases.js';
import { benchEager } from './eager/bench.js';
import { benchFeatures } from './features/bench.js';
import { benchGuards } from './guards/bench.js';
import { benchShapes } from './launches/shapes.js';
import { benchTuning } from './launches/tuning.js';
import { benchLibrary, libraryTitle } from './library/bench.js';
import { benchLinking } from './linking/bench.js';
import { benchLoops } from './loops/bench.js';
import { warmUpRounds } from './measure.js';
import { printRanking } from './ranking.js';
import { benchRemote, remoteTitle } from './remote/bench.js';
import { benchProducts, benchTransforms } from './routines/bench.js';
import { attempt } from './report.js';
import { benchService } from './service/bench.js';
import { benchSoak } from './soak.js';
import { benchStartup } from './startup/bench.js';
import { benchSubcommands } from './startup/subcommands.js';
import { benchWaiting } from './waiting.js';

type Section = (device: Device, rounds: number, scratch: string) => Promise<void> | void;

const sections: Readonly<Record<string, Section>> = {
  features: benchFeatures,
  linking: benchLinking,
  'start-up': benchStartup,
  subcommands: benchSubcommands,
  waiting: benchWaiting,
  loops: benchLoops,
  guards: benchGuards,
  shapes: benchShapes,
  tuning: benchTuning,
  algorithms: benchAlgorithms,
  'best sizes for setShapes': tuneShapes,
  matmul: benchProducts,
  fft: benchTransforms,
  soak: benchSoak,
  service: benchService,
  'eager programming': benchEager,
  [bundleTitle]: benchBundle,
  [remoteTitle]: (_device, rounds) => benchRemote(rounds),
  [libraryTitle]: (device, rounds, scratch) => benchLibrary(device, scratch, rounds),
};

program
  .name('npm run bench --')
  .description('CLHOST_DEVICE chooses the device; CC, CFLAGS, LDFLAGS and PYTHON, the baselines.')
  .argument(
    '[filters...]',
    `run only what has one of these in its title: launch, allocate, transfer, stream, ${Object.keys(sections).join(', ')}`,
  )
  .option('--rounds <count>', 'timed rounds of each case', Number, 21)
  .parse();
const { rounds } = program.opts<{ rounds: number }>();
const filters = program.args.length > 0 ? program.args : [''];
const isWanted = (title: string): boolean => filters.some((filter) => title.includes(filter));
const wantedCosts = costs.filter(({ title }) => isWanted(title));
const wantedSections = Object.entries(sections).filter(([title]) => isWanted(title));
if (!Number.isInteger(rounds) || rounds < 1) program.error('--rounds needs a count of 1 or more.');
if (wantedCosts.length + wantedSections.length === 0) {
  program.error(`No case has '${filters.join("' or '")}' in its title.`);
}

const scratch = mkdtempSync(join(tmpdir(), 'clhost-bench-'));
process.once('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
// A run that is interrupted still ranks what it has measured.
process.once('exit', printRanking);
process.once('SIGINT', () => process.exit(130));
turnOffCaches(join(scratch, 'caches'));

const device = await getDevice();
console.log(`${device.name} (${device.platform.name}, driver ${device.info.driverVersion})`);
console.log(`Node ${process.version}; ${rounds} interleaved rounds, after ${warmUpRounds} untimed`);

if (wantedCosts.length > 0) await attempt('costs', () => benchCosts(device, wantedCosts, rounds));
for (const [title, section] of wantedSections) {
  await attempt(title, () => section(device, rounds, scratch));
}
