/** `npm run bench`: what launches and library hits cost, beside baselines on one device in one run. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getDevice } from 'clhost';
import { program } from 'commander';
import { turnOffCaches } from './caches.js';
import { cases } from './cases.js';
import { benchLaunches } from './launches.js';
import { benchLibrary, libraryTitle } from './library/bench.js';
import { warmUpRounds } from './measure.js';

program
  .name('npm run bench --')
  .description('CLHOST_DEVICE chooses the device; CC, CFLAGS, LDFLAGS and PYTHON, the baselines.')
  .argument(
    '[filter]',
    "run only the cases whose title contains this, such as 'launch' or 'library'",
  )
  .option('--rounds <count>', 'timed rounds of each case', Number, 21)
  .parse();
const { rounds } = program.opts<{ rounds: number }>();
const [filter = ''] = program.args;
const launches = cases.filter(({ title }) => title.includes(filter));
const library = libraryTitle.includes(filter);
if (!Number.isInteger(rounds) || rounds < 1) program.error('--rounds needs a count of 1 or more.');
if (launches.length === 0 && !library) program.error(`No case has '${filter}' in its title.`);

const scratch = mkdtempSync(join(tmpdir(), 'clhost-bench-'));
process.once('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
process.once('SIGINT', () => process.exit(130));
turnOffCaches(join(scratch, 'caches'));

const device = await getDevice();
console.log(`${device.name} (${device.platform.name}, driver ${device.info.driverVersion})`);
console.log(`Node ${process.version}; ${rounds} interleaved rounds, after ${warmUpRounds} untimed`);

if (launches.length > 0) await benchLaunches(device, launches, rounds);
if (library) await benchLibrary(device, scratch, rounds);
