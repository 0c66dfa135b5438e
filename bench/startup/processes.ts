/** Times whole processes, with every cache warm. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Device } from 'clhost';
import { withAllDrivers } from '../baselines/drivers.js';
import { findPython } from '../baselines/python.js';
import { withCaches } from '../caches.js';
import type { Trial } from '../cases.js';
import { kernelsPath, type Contender } from '../contender.js';
import { measure } from '../measure.js';
import { attempt, ifPresent } from '../report.js';
import { Table } from '../table.js';

export const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/** The arguments of Node that run the `clhost` command. */
export const cli = (...args: string[]): string[] => [here('../../dist/src/cli/main.js'), ...args];

/** A project's files of kernels, and how many each has. All have `mix_in`. */
export const projects = { small: 1, large: 25 };

export interface Row {
  readonly title: string;
  /** The arguments of Node in runs that come first, and are not timed. */
  readonly setUp?: readonly string[][];
  readonly node: readonly string[];
  /** The arguments of Python for the same job. The device's name is added. */
  readonly python?: readonly string[];
  /** What both must print. */
  readonly prints: string;
}

/** A folder like a user's, with clhost installed and a file for each of `projects`. */
function createFolder(path: string): string {
  mkdirSync(join(path, 'node_modules'), { recursive: true });
  symlinkSync(here('../..'), join(path, 'node_modules', 'clhost'), 'junction');
  const source = readFileSync(kernelsPath, 'utf8');
  for (const [name, count] of Object.entries(projects)) {
    const copies = Array.from({ length: count }, (_, n) =>
      source.replace('mix_in', n > 0 ? `mix_in_${n}` : 'mix_in'),
    );
    writeFileSync(join(path, `${name}.cl`), copies.join('\n'));
  }
  return path;
}

/** `until` says whether the clock stops when the output is there, or when the process has ended. */
export async function benchProcesses(
  heading: string,
  rows: readonly Row[],
  until: 'output' | 'end',
  { device, rounds, scratch }: { device: Device; rounds: number; scratch: string },
): Promise<void> {
  const cwd = createFolder(join(scratch, until));
  const env = {
    ...withAllDrivers(withCaches(process.env)),
    CLHOST_DEVICE: device.id,
    CLHOST_LIBRARY_ROOT: join(cwd, 'library'),
  };
  async function run(command: string, args: readonly string[], prints = ''): Promise<number> {
    const start = performance.now();
    const child = spawn(command, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
    let [output, errors, printedAt] = ['', '', Infinity];
    child.stderr.on('data', (chunk: Buffer) => (errors += chunk.toString()));
    child.stdout.on('data', (chunk: Buffer) => {
      output += chunk.toString();
      if (output.includes(prints)) printedAt = Math.min(printedAt, performance.now());
    });
    await once(child, 'close');
    if (child.exitCode !== 0 || !output.includes(prints)) {
      throw new Error(`${args.join(' ')} did not succeed with "${prints}":\n${output}${errors}`);
    }
    return ((until === 'output' ? printedAt : performance.now()) - start) / 1000;
  }
  const contender = (
    name: string,
    command: string,
    args: readonly string[],
    { prints }: Row,
  ): Contender => ({
    name,
    round: async () => ({ seconds: await run(command, args, prints), state: [] }),
    close: () => Promise.resolve(),
  });
  const python = findPython();
  if (typeof python !== 'string') ifPresent(python);
  const contendersOf = (row: Row): Contender[] => [
    contender('clhost', process.execPath, row.node, row),
    ...(row.python && typeof python === 'string'
      ? [contender('PyOpenCL', python, [...row.python, device.name], row)]
      : []),
  ];

  // The caches are filled side by side, ahead of all timing.
  const trialOf = ({ title }: Row): Trial => ({ id: '', title, count: 1, expected: () => [] });
  const warmed = new Set<Row>();
  const warmUp = async (row: Row): Promise<void> => {
    for (const args of row.setUp ?? []) await run(process.execPath, args);
    await Promise.all(contendersOf(row).map((each) => each.round(trialOf(row))));
    warmed.add(row);
  };
  await Promise.all(rows.map((row) => attempt(row.title, () => warmUp(row))));
  const table = new Table('ms');
  for (const row of rows.filter((each) => warmed.has(each))) {
    await attempt(row.title, async () => {
      table.add(row.title, await measure(trialOf(row), contendersOf(row), rounds, 0));
    });
  }
  table.print(heading);
}
