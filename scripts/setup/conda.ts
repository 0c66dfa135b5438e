/** Programs from conda-forge, kept inside the checkout. They need no root. */
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { createEnvironment, poclPackages } from '../../src/features/install/conda.js';
import { inCheckout } from './checkout.js';

const environments = {
  /** The driver for a machine that has none. */
  pocl: poclPackages,
  'pocl-7.1': ['pocl-cpu=7.1', 'pocl-remote=7.1'],
  // A newer TBB needs a newer libstdc++ than the system's, which Node has loaded by then.
  intel: ['intel-opencl-rt=2023.2', 'tbb=2021.10'],
  node: ['nodejs'],
  'windows-node': ['--platform=win-64', '--no-deps', 'nodejs=22'],
  actionlint: ['actionlint', 'shellcheck'],
} as const;

export type CondaEnvironment = keyof typeof environments;

export const inConda = (name: CondaEnvironment, path = ''): string =>
  inCheckout(join('.cache', name, path));

const receiptFile = (name: CondaEnvironment): string => inConda(name, 'receipt.txt');
/** conda writes the folder's path into what it installs, so a copy that has moved is broken. */
const receipt = (name: CondaEnvironment): string =>
  [realpathSync(inConda(name)), ...environments[name]].join('\n');

/** Says whether it was installed to the end, in this place, with today's packages. */
export function hasConda(name: CondaEnvironment): boolean {
  return existsSync(receiptFile(name)) && readFileSync(receiptFile(name), 'utf8') === receipt(name);
}

/** Replaces what is there. Says whether micromamba or conda could be used, and succeeded. */
export function installWithConda(name: CondaEnvironment): boolean {
  const installed = createEnvironment(inConda(name), environments[name]);
  if (installed) writeFileSync(receiptFile(name), receipt(name));
  return installed;
}

const usualVendors = process.env.OCL_ICD_VENDORS || '/etc/OpenCL/vendors';

function icdFilesIn(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder).filter(
    (name) => name.endsWith('.icd') && existsSync(join(folder, name)),
  );
}

/**
 * Shows conda's PoCL to the programs started from now on, and says whether there is one. The variable
 * takes a single folder, so the machine's own drivers are listed there too.
 */
export function registerCondaPocl(name: CondaEnvironment = 'pocl'): boolean {
  const poclIcd = inConda(name, 'etc/OpenCL/vendors/pocl.icd');
  const vendors = inConda(name, 'vendors');
  if (!existsSync(poclIcd)) return false;
  const others = icdFilesIn(usualVendors).map((file) => ({
    file,
    text: readFileSync(join(usualVendors, file)),
  }));
  rmSync(vendors, { recursive: true, force: true });
  mkdirSync(vendors);
  for (const { file, text } of others) writeFileSync(join(vendors, file), text);
  copyFileSync(poclIcd, join(vendors, 'pocl.icd'));
  process.env.OCL_ICD_VENDORS = `${vendors}/`; // CUDA's loader finds nothing without the slash.
  return true;
}
