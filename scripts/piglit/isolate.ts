/** Runs a file through clhost in a process of its own, so that a driver's crash costs only that file. */
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Outcome } from './execute.js';

const child = fileURLToPath(new URL('child.ts', import.meta.url));
const root = fileURLToPath(new URL('../..', import.meta.url));

export interface Run {
  /** For the cases that were reached, in order. */
  readonly outcomes: readonly Outcome[];
  /** How the process ended, if not by itself and with success. */
  readonly abort: string | undefined;
}

export function runIsolated(file: string, deviceId: string, timeout: number): Run {
  const { output, stderr, status, signal, error } = spawnSync(
    process.execPath,
    ['--import', 'tsx', child, file, deviceId],
    {
      cwd: root,
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
      encoding: 'utf8',
      maxBuffer: Infinity,
      timeout,
      killSignal: 'SIGKILL',
    },
  );
  const lines = output[3]?.split('\n').slice(0, -1) ?? [];
  const ending = error?.message ?? `the process ended with ${String(signal ?? status)}`;
  return {
    outcomes: lines.map((line) => JSON.parse(line) as Outcome),
    abort: status === 0 ? undefined : `${ending}\n${stderr.slice(-1000)}`.trim(),
  };
}
