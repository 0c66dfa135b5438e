/** Installing from conda-forge, which needs no root. */
import { rmSync } from 'node:fs';
import { machine } from 'node:os';
import { isInstalled, run } from './programs.js';

/** PoCL links each kernel with `ld`, which a machine without a C compiler lacks. */
const linker = `ld_impl_linux-${machine().replace('x86_64', '64')}`;

/** With no version, conda takes the newest. */
export const poclPackages = ['pocl-cpu', ...(process.platform === 'linux' ? [linker] : [])];

/** Replaces what is in `folder`. Says whether micromamba or conda could be used, and succeeded. */
export function createEnvironment(folder: string, packages: readonly string[]): boolean {
  const create = ['create', '--yes', '--quiet', '--prefix', folder];
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  return ['micromamba', 'conda'].some((program) => {
    if (!isInstalled(program)) return false;
    rmSync(folder, { recursive: true, force: true });
    return run(program, ...create, ...channel, ...packages);
  });
}
