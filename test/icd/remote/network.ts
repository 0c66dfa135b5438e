import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { privateNetwork } from '../../../scripts/remote/network.js';
import { root } from '../../support/child.js';
import { onDriver } from '../../support/prerequisites.js';

/** Resolves once no process has a word in its command that ends so. */
async function gone(ending) {
  const { readdirSync, readFileSync } = process.getBuiltinModule('node:fs');
  for (const pid of readdirSync('/proc')) {
    try {
      while (readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(`${ending}\0`))
        await new Promise((resolve) => setTimeout(resolve, 20));
    } catch {
      // It has ended, or is no process.
    }
  }
}

/**
 * Runs the text of `scenario` in a process with a private network, and gives what it returns. It gets
 * clhost's exports, `startServer` and `gone`, then `argument`. A process that does not end by itself fails.
 */
export async function inPrivateNetwork(scenario, argument = null, variables = {}) {
  const script = `import * as clhost from 'clhost';
    import { startServer } from './scripts/remote/network.ts';
    const node = process.getBuiltinModule;
    const result = await (${scenario})({ ...clhost, startServer, gone: ${gone}, node }, ${JSON.stringify(argument)});
    console.log(JSON.stringify(result));`;
  const node = [process.execPath, '--import', 'tsx', '--input-type=module', '--eval', script];
  const env = { ...process.env, ...onDriver('PoCL 7.1'), CLHOST_SERVERS: undefined, ...variables };
  const options = { cwd: root, env, timeout: 100_000, killSignal: 'SIGKILL' };
  const { stdout } = await promisify(execFile)('unshare', [...privateNetwork, ...node], options);
  return JSON.parse(stdout.trim().split('\n').at(-1));
}
