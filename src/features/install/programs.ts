/** Running other programs. They all inherit `process.env`, and with it the choice of drivers. */
import { spawnSync } from 'node:child_process';

/** What a program prints, or undefined if it is missing or fails. */
export function outputOf(program: string, ...args: string[]): string | undefined {
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8', timeout: 120_000 });
  return status === 0 ? stdout : undefined;
}

export function isInstalled(program: string): boolean {
  return outputOf(program, '--version') !== undefined;
}

/** Shows a command, runs it on the user's terminal, and says whether it succeeded. */
export function run(program: string, ...args: string[]): boolean {
  console.error(`$ ${program} ${args.join(' ')}`);
  return spawnSync(program, args, { stdio: 'inherit' }).status === 0;
}
