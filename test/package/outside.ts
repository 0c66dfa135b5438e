/** Working outside the checkout, as a user would, so that its dist/ and tools play no part. */
import { execFile } from 'node:child_process';
import { cpSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { root } from '../support/child.js';

const PATH = process.env.PATH.split(delimiter)
  .filter((folder) => !folder.includes('node_modules'))
  .join(delimiter);
const env = {
  ...process.env,
  PATH,
  NODE_PATH: undefined,
  npm_config_local_prefix: undefined,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
};

/** Resolves to what the program printed. Rejects if it fails, or does not end by itself. */
export async function run(cwd, program, ...args) {
  const options = { cwd, env, timeout: 500_000, killSignal: 'SIGKILL' };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** Makes `folder` a repository whose one commit is the working tree, with nothing built. */
export async function snapshot(folder) {
  const isSource = (name) => !/^(\.git|\.cache|node_modules|dist|out)$/.test(name);
  for (const name of readdirSync(root).filter(isSource)) {
    cpSync(join(root, name), join(folder, name), { recursive: true });
  }
  const settings = ['user.name=Test', 'user.email=test@example.invalid', 'commit.gpgsign=false'];
  await run(folder, 'git', 'init');
  await run(folder, 'git', 'add', '.');
  await run(folder, 'git', ...settings.flatMap((item) => ['-c', item]), 'commit', '-m', 'Snapshot');
}
