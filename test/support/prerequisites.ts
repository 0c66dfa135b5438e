/** What tests of the lower layers need from the system. */
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeEach } from 'vitest';
import { findVendors } from '../../dist/icd/vendors.js';

const compiler = process.env.CC || 'cc';
const succeeds = (command, args, input = '') => spawnSync(command, args, { input }).status === 0;

export const pocl = (await findVendors()).find(({ library }) => /pocl/.test(library))?.library;
export const oclgrind = '/usr/lib/oclgrind/liboclgrind-rt-icd.so';

const checks = {
  'clang 15': () => succeeds('clang-15', ['--version']),
  Linux: () => process.platform === 'linux',
  PoCL: () => pocl !== undefined,
  Oclgrind: () => existsSync(oclgrind),
  clinfo: () => succeeds('clinfo', ['--version']),
  'a C compiler': () => succeeds(compiler, ['--version']),
  'the OpenCL headers': () => succeeds(compiler, ['-E', '-xc', '-'], '#include <CL/cl_icd.h>'),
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
    const folder = mkdtempSync(join(tmpdir(), 'clhost-test-'));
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
