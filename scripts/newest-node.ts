/** `npm run test:newest-node`: the tests, on the newest Node of conda-forge. */
import { spawnSync } from 'node:child_process';
import { delimiter } from 'node:path';
import { inCheckout } from './setup/checkout.js';
import { hasConda, inConda, installWithConda } from './setup/conda.js';

if (!hasConda('node') && !installWithConda('node')) {
  throw new Error('Could not install Node from conda-forge. That needs micromamba or conda.');
}
const args = ['--import', 'tsx', 'scripts/setup/test-all.ts', ...process.argv.slice(2)];
const PATH = [inConda('node', 'bin'), process.env.PATH].join(delimiter);
const options = { cwd: inCheckout('.'), env: { ...process.env, PATH }, stdio: 'inherit' } as const;
process.exitCode = spawnSync(inConda('node', 'bin/node'), args, options).status ?? 1;
