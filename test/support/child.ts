import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Runs Node to its end. A variable set to undefined is removed. A hang shows as `signal`. */
export function runNode(args, { env = {}, cwd = root, timeout = 100_000 } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, ...env }, timeout, killSignal: 'SIGKILL' };
    const child = execFile(process.execPath, args, options, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, signal: child.signalCode, stdout, stderr }),
    );
  });
}

/** Runs the text of a module, which can import 'clhost', in a process of its own. */
export function runScript(script, options) {
  const flags = globalThis.Deno
    ? ['eval', '--v8-flags=--expose-gc']
    : ['--expose-gc', '--input-type=module', '--eval'];
  return runNode([...flags, script], options);
}

/** Runs a script that must succeed, and parses the JSON on its last line. */
export async function evaluate(script, options) {
  const { code, signal, stdout, stderr } = await runScript(script, options);
  if (code !== 0) throw new Error(`The script ended with ${signal ?? code}:\n${stdout}${stderr}`);
  return JSON.parse(stdout.trim().split('\n').at(-1));
}
