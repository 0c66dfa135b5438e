/** Runs vitest in several settings, one on each core, and prints a table of the counts. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { withDir } from 'tmp-promise';
import type { JsonTestResults } from 'vitest/reporters';
import { inCheckout } from '../setup/checkout.js';

/** A program that runs a script as Node does, with the arguments that come before the script. */
export type Runtime = readonly [program: string, ...args: string[]];

export interface TestRun {
  readonly title: string;
  /** Parts of the paths of test files, and vitest's options. */
  readonly tests: readonly string[];
  readonly variables?: NodeJS.ProcessEnv;
  /** What runs vitest. By default, this Node. */
  readonly runtime?: Runtime;
}

type Counts = Record<'passed' | 'skipped' | 'failed' | 'seconds', number>;

async function runTests(
  { title, tests, variables, runtime }: TestRun,
  folder: string,
): Promise<Counts> {
  const [report, log] = [join(folder, 'report.json'), join(folder, 'log.txt')];
  const reporters = ['--reporter=dot', '--reporter=json', `--outputFile=${report}`];
  const [program, ...args] = runtime ?? [process.execPath];
  // Node under Wine cannot write to a Unix pipe.
  const output = openSync(log, 'a');
  const start = performance.now();
  const child = spawn(
    program,
    [...args, 'node_modules/vitest/vitest.mjs', 'run', ...reporters, ...tests],
    {
      cwd: inCheckout('.'),
      env: { ...process.env, VITEST_MAX_WORKERS: '1', ...variables },
      stdio: ['ignore', output, output],
    },
  );
  const [status] = (await once(child, 'close')) as unknown[];
  closeSync(output);
  console.log(`\n${title}\n${readFileSync(log, 'utf8')}`);
  const results = existsSync(report)
    ? (JSON.parse(readFileSync(report, 'utf8')) as JsonTestResults).testResults
    : [];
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

/** Sets the exit status. `missing` names what could not be installed, which is a failure in CI. */
export async function runAll(runs: readonly TestRun[], missing: readonly string[]): Promise<void> {
  const limit = pLimit(availableParallelism());
  const rows = await Promise.all(
    runs.map((run) =>
      limit(async () => {
        const counts = await withDir(({ path }) => runTests(run, path), { unsafeCleanup: true });
        return [run.title, counts] as const;
      }),
    ),
  );
  const table = Object.fromEntries(rows);
  console.table(table);
  if (missing.length > 0) console.log(`Not installed, so not tested: ${missing.join(', ')}.`);
  const failed = Object.values(table).some((counts) => counts.failed > 0);
  process.exitCode = failed || (missing.length > 0 && process.env.CI) ? 1 : 0;
}
