/** `npm run test:drivers`: runs the tests that take any device on each driver, and prints the counts. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { program } from 'commander';
import type { JsonTestResults } from 'vitest/reporters';
import { inCheckout } from '../setup/checkout.js';
import { drivers, onDriver, type DriverName } from '../setup/named-drivers.js';
import { allTools, installTools } from '../setup/test-tools.js';

/** The tests that take their device from `createContext()`. */
const deviceTests = [
  'test/runtime',
  'test/memory/rectangles',
  'test/memory/shared',
  'test/memory/structs',
  'test/image',
  'test/group/group',
];
const usual: readonly DriverName[] = ['PoCL 3.1', 'PoCL 7.1', 'Intel CPU', 'Oclgrind'];
/** Oclgrind interprets, so it would take minutes over the kernel that keeps a device busy. */
const shorterSpin = { OCLGRIND_BUILD_OPTIONS: '-DSPIN=20000' };

type Counts = Record<'passed' | 'skipped' | 'failed' | 'seconds', number>;

function runTests(title: string, variables: NodeJS.ProcessEnv, tests: readonly string[]): Counts {
  console.log(`\n${title}`);
  const folder = mkdtempSync(join(tmpdir(), 'clhost-drivers-'));
  const report = join(folder, 'report.json');
  const reporters = ['--reporter=dot', '--reporter=json', `--outputFile=${report}`];
  const start = performance.now();
  const { status } = spawnSync(
    process.execPath,
    [inCheckout('node_modules/vitest/vitest.mjs'), 'run', ...reporters, ...tests],
    {
      cwd: inCheckout('.'),
      env: { ...process.env, ...shorterSpin, ...variables },
      stdio: 'inherit',
    },
  );
  const results = existsSync(report)
    ? (JSON.parse(readFileSync(report, 'utf8')) as JsonTestResults).testResults
    : [];
  rmSync(folder, { recursive: true });
  const all = results.flatMap(({ assertionResults }) => assertionResults);
  const count = (wanted: string): number => all.filter((test) => test.status === wanted).length;
  const [passed, skipped] = [count('passed'), count('skipped')];
  return {
    passed,
    skipped,
    // A crash leaves tests unfinished, or none at all.
    failed: Math.max(all.length - passed - skipped, status === 0 ? 0 : 1),
    seconds: Math.round((performance.now() - start) / 1000),
  };
}

program
  .name('npm run test:drivers --')
  .description('With CLHOST_DEVICE set, it tests that device in place of the usual drivers.')
  .argument('[tests...]', 'parts of the paths of test files', deviceTests)
  .addOption(program.createOption('--drivers <names...>').choices(Object.keys(drivers)))
  .parse();
const [tests] = program.processedArgs as [string[]];
const device = process.env.CLHOST_DEVICE;
const { drivers: names = device ? [] : usual } = program.opts<{ drivers?: DriverName[] }>();
if (names.some((name) => !drivers[name].isPresent())) installTools(allTools);

const table: Record<string, Counts> = {};
if (device) table[device] = runTests(device, {}, tests);
for (const name of names) {
  if (drivers[name].isPresent()) table[name] = runTests(name, onDriver(name), tests);
}
console.table(table);
const missing = names.filter((name) => !(name in table));
if (missing.length > 0) console.log(`Not installed, so not tested: ${missing.join(', ')}.`);
const failed = Object.values(table).some((counts) => counts.failed > 0);
process.exitCode = failed || (missing.length > 0 && process.env.CI) ? 1 : 0;
