/** What tests need from the system. `npm run test:all` installs it: see scripts/setup/test-tools.ts. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeEach, TestRunner } from 'vitest';
import { hasPrivateNetworks } from '../../scripts/remote/network.js';
import { inCheckout } from '../../scripts/setup/checkout.js';
import { drivers } from '../../scripts/setup/named-drivers.js';
import { isInstalled } from '../../scripts/setup/programs.js';
import { allTools } from '../../scripts/setup/test-tools.js';
import { findVendors } from '../../icd/vendors.js';
import { hasTrait } from './traits.js';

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

/** A name of this file's table or of traits.ts, or conditions of the test's own, by their names. */
type Need = string | Record<string, boolean>;

async function missingTraits(all: Need[]) {
  const traits: Record<string, boolean> = {};
  for (const need of all) {
    if (typeof need !== 'string') Object.assign(traits, need);
    else if (!(need in checks)) traits[need] = await hasTrait(need);
  }
  return Object.keys(traits).filter((name) => !traits[name]);
}

/**
 * The one way to skip. In a test it must be awaited, and skips that test. In a suite it skips each
 * test, and tells whether the tools are there. With `CI` set, a missing tool fails the test instead.
 */
export function needs(...all: Need[]) {
  const missingTools = all.filter(
    (need) => typeof need === 'string' && need in checks && !checks[need](),
  );
  const check = async ({ skip }) => {
    const missing = missingTools.length > 0 ? missingTools : await missingTraits(all);
    if (missing.length === 0) return;
    const reason = `This test needs ${missing.join(' and ')}.`;
    if (process.env.CI && missingTools.length > 0) throw new Error(reason);
    skip(reason);
  };
  const test = TestRunner.getCurrentTest();
  if (test) return check(test.context);
  beforeEach(check);
  return missingTools.length === 0;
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
