/** Runs an example on this Node, or on the platform that `npm run test:platforms` has chosen. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const platform = JSON.parse(process.env.EXAMPLES_RUNTIME ?? 'null');

export async function runExample(script, cwd) {
  const [program, ...args] = platform?.runtime ?? [process.execPath];
  writeFileSync(join(cwd, 'example.mjs'), script);
  // Node under Wine cannot write to a Unix pipe.
  const files = ['example.out', 'example.err'].map((name) => join(cwd, name));
  const outputs = files.map((file) => openSync(file, 'w'));
  const env = { ...process.env, FORCE_COLOR: undefined, NO_COLOR: '1', ...platform?.variables };
  const options = { cwd, env, timeout: 280_000, killSignal: 'SIGKILL' };
  const child = spawn(program, [...args, 'example.mjs'], {
    ...options,
    stdio: ['ignore', ...outputs],
  });
  const [code, signal] = await once(child, 'close');
  outputs.forEach((output) => closeSync(output));
  const [stdout, stderr] = files.map((file) => readFileSync(file, 'utf8'));
  return { code, signal, stdout, stderr };
}
