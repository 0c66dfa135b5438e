/** What tests need from the system. `npm run test:all` installs it: see scripts/setup/test-tools.ts. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeEach } from 'vitest';
import { hasPrivateNetworks } from '../../scripts/remote/network.js';
import { inCheckout } from '../../scripts/setup/checkout.js';
import { drivers } from '../../scripts/setup/named-drivers.js';
import { isInstalled } from '../../scripts/setup/programs.js';
import { allTools } from '../../scripts/setup/test-tools.js';
import { findVendors } from '../../icd/vendors.js';

export { inConda } from '../../scripts/setup/conda.js';
export { drivers, onDriver } from '../../scripts/setup/named-drivers.js';

const compiler = process.env.CC || 'cc';

/** Whichever PoCL the machine has registered. */
export const pocl = (await findVendors()).find(({ library }) => /pocl/.test(library))?.library;
export const oclgrind = drivers.Oclgrind.library;

const checks = {
  ...Object.fromEntries(allTools.map(({ name, isPresent }) => [name, isPresent])),
  ...Object.fromEntries(Object.entries(drivers).map(([name, { isPresent }]) => [name, isPresent])),
  conda: () => ['micromamba', 'conda'].some(isInstalled),
  // Installed without its scripts, it loads only where it ships a prebuilt addon.
  'ref-napi': () =>
    existsSync(inCheckout(`node_modules/ref-napi/prebuilds/${process.platform}-${process.arch}`)),
  Linux: () => process.platform === 'linux',
  'network namespaces': hasPrivateNetworks,
  PoCL: () => pocl !== undefined,
};

/** Skips the tests of this suite if something is missing, or with `CI` set, fails them. */
export function needs(...names) {
  const missing = names.filter((name) => !checks[name]());
  beforeEach(({ skip }) => {
    if (missing.length === 0) return;
    const reason = `This test needs ${missing.join(' and ')}.`;
    if (process.env.CI) throw new Error(reason);
    skip(reason);
  });
  return missing.length === 0;
}

/** Returns a way to make empty folders, which last until the end of the suite. */
export function temporaryFolders() {
  const made = [];
  afterAll(() => made.forEach((folder) => rmSync(folder, { recursive: true })));
  return () => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'clhost-test-')));
    made.push(folder);
    return folder;
  };
}

/** Runs the C compiler, and returns what it printed. */
export function cc(args, input = '') {
  return execFileSync(compiler, ['-DCL_TARGET_OPENCL_VERSION=300', ...args], {
    input,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
}
