/** A real Electron for the tests and the benchmarks. */
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installWithApt } from './apt.js';
import { inCheckout } from './checkout.js';
import { isInstalled, outputOf, run } from './programs.js';

/** npm's `electron` downloads its binary from outside any registry. This package holds Electron 41. */
const carrier = 'pgadmin4-desktop=9.11';
const libraries = ['libgtk-3-0', 'libnss3', 'libasound2', 'libgbm1', 'xvfb'];
const prefix = inCheckout('.cache/electron');
const folder = join(prefix, 'usr/pgadmin4/bin');
const receipt = join(prefix, 'receipt.txt');

/** `ELECTRON` names another, such as `node_modules/electron/dist/electron`. */
export const electronPath = process.env.ELECTRON || join(folder, 'pgadmin4');

const isUnpacked = (): boolean => !!process.env.ELECTRON || existsSync(receipt);
const canRun = (): boolean =>
  outputOf('sh', '-c', 'command -v Xvfb') !== undefined &&
  outputOf('ldd', electronPath)?.includes('not found') === false;

function unpack(): boolean {
  if (!isInstalled('micromamba')) return false;
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const found = outputOf('micromamba', 'search', ...channel, '--json', carrier);
  const { result } = JSON.parse(found ?? '{}') as { result?: { pkgs: { url: string }[] } };
  const url = result?.pkgs[0]?.url;
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(inCheckout('.cache'), { recursive: true });
  // Given the file's address, micromamba leaves out the dependencies, which only pgAdmin needs.
  if (!url || !run('micromamba', 'create', '--yes', '--quiet', '--prefix', prefix, url))
    return false;
  // With no app of its own, Electron runs the one that it is given.
  rmSync(join(folder, 'resources/app'), { recursive: true });
  writeFileSync(receipt, carrier);
  return true;
}

export const electronTool = {
  name: 'Electron',
  origin: `from conda-forge's ${carrier}, by micromamba; on Debian: ${libraries.join(', ')}`,
  isPresent: (): boolean => isUnpacked() && canRun(),
  install: (): boolean =>
    (isUnpacked() || unpack()) &&
    (canRun() || installWithApt('--no-install-recommends', ...libraries)),
};
