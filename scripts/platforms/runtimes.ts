/** Bun and Deno, from the npm packages of their makers. */
import { join } from 'node:path';
import type { Runtime } from '../matrix/counts.js';
import { installWithNpm } from '../setup/npm.js';
import { examplesOn, libraryTestsOn, type Platform } from './platform.js';

/** Neither is to call home. */
const offline = { DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1' };

function runtimeFrom(
  name: string,
  from: string,
  version: string,
  [file, ...args]: Runtime,
): Platform {
  return () => {
    const modules = installWithNpm(name.toLowerCase(), [`${from}@${version}`]);
    if (!modules) return undefined;
    const runtime: Runtime = [join(modules, from, file), ...args];
    const setting = { name, runtime, variables: offline };
    return [examplesOn(setting), libraryTestsOn(setting)];
  };
}

export const bun = runtimeFrom('Bun', '@oven/bun-linux-x64', '1.5.0', ['bin/bun', '--no-install']);
export const deno = runtimeFrom('Deno', '@deno/linux-x64-glibc', '2.9.10', ['deno', 'run', '-A']);
