/** What a launch and a transfer cost on a `pocld` server, beside the same driver used directly. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { hasPrivateNetworks, privateNetwork } from '../../scripts/remote/network.js';
import { drivers, onDriver } from '../../scripts/setup/named-drivers.js';

export const remoteTitle = 'remote';

export function benchRemote(rounds: number): void {
  if (!drivers['PoCL 7.1'].isPresent() || !hasPrivateNetworks()) {
    console.log('\nA remote device is not measured: that needs network namespaces and PoCL 7.1.');
    console.log('To install it: npm run pocld');
    return;
  }
  const script = fileURLToPath(new URL('inside.ts', import.meta.url));
  const node = [process.execPath, '--import', import.meta.resolve('tsx'), script, String(rounds)];
  const env = { ...process.env, ...onDriver('PoCL 7.1') };
  execFileSync('unshare', [...privateNetwork, ...node], { env, stdio: 'inherit' });
}
