import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Runtime, TestRun } from '../matrix/counts.js';
import { inCheckout } from '../setup/checkout.js';
import { installWithNpm } from '../setup/npm.js';

/** Another system or JavaScript runtime. It installs itself, and gives its runs, or none if it cannot. */
export type Platform = () => readonly TestRun[] | undefined;

export interface Setting {
  readonly name: string;
  readonly runtime: Runtime;
  readonly variables: NodeJS.ProcessEnv;
  /** The examples that cannot run there, each by a regular expression for its code, with what it needs. */
  readonly lacks?: readonly (readonly [pattern: string, need: string])[];
}

/** The examples in the manual's `pages`, or in all. vitest stays on this Node, and starts each script. */
export function examplesOn(setting: Setting, pages = '.'): TestRun {
  return {
    title: `${setting.name}: examples`,
    tests: ['test/docs/examples', `--testNamePattern=${pages}`],
    variables: { EXAMPLES_RUNTIME: JSON.stringify(setting) },
  };
}

/** These files test external compilers, signals or other drivers, and not the runtime that they run on. */
const onlyOnLinux = '**/{external,intel,kills,stored-by,vendors,waiting}*';

/** The tests of the program library and of the threads' lock, with vitest itself on the platform. */
export function libraryTestsOn({ name, runtime, variables }: Setting): TestRun {
  return {
    title: `${name}: library`,
    tests: ['test/build/library', 'test/ffi/one-at-a-time', `--exclude=${onlyOnLinux}`],
    runtime,
    variables,
  };
}

/** Links another system's builds of the native packages into `node_modules`, until npm next tidies it. */
export function addNativePackages(os: string, cpu: string): boolean {
  const { packages } = JSON.parse(readFileSync(inCheckout('package-lock.json'), 'utf8')) as {
    packages: Record<string, { version: string; os?: string[]; cpu?: string[] }>;
  };
  const wanted = Object.entries(packages)
    .filter(([, entry]) => entry.os?.includes(os) && entry.cpu?.includes(cpu))
    .map(([path, { version }]) => ({ path, name: path.replace(/.*node_modules\//, ''), version }));
  const modules = installWithNpm(
    `packages-${os}-${cpu}`,
    wanted.map(({ name, version }) => `${name}@${version}`),
  );
  if (!modules) return false;
  for (const { path, name } of wanted) {
    if (!existsSync(inCheckout(path))) symlinkSync(join(modules, name), inCheckout(path));
  }
  return true;
}
