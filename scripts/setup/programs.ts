/** Running other programs. They all inherit `process.env`, and with it the choice of drivers. */
import { spawnSync } from 'node:child_process';

export { isInstalled, outputOf, run } from '../../src/features/install/programs.js';

/** Runs Node with `args` and then the user's own arguments, and takes over its exit code. */
export function handOver(args: readonly string[], cwd: string | undefined): void {
  const all = [...args, ...process.argv.slice(2)];
  const { status, signal, error } = spawnSync(process.execPath, all, { cwd, stdio: 'inherit' });
  if (error) throw error;
  if (signal) console.error(`Ended by ${signal}.`);
  process.exitCode = status ?? 1;
}
