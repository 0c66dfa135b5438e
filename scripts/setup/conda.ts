/** PoCL from conda-forge, kept inside the checkout. It needs no root. */
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from './checkout.js';
import { isInstalled, run } from './programs.js';

const prefix = inCheckout('.cache/pocl');
const poclIcd = join(prefix, 'etc/OpenCL/vendors/pocl.icd');
const vendors = inCheckout('.cache/vendors');
const usualVendors = process.env.OCL_ICD_VENDORS || '/etc/OpenCL/vendors';

/** Says whether micromamba or conda could be used, and succeeded. */
export function installCondaPocl(): boolean {
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  return ['micromamba', 'conda'].some((program) => {
    if (!isInstalled(program)) return false;
    // What is there does not work: it was interrupted, or the checkout has moved since.
    rmSync(prefix, { recursive: true, force: true });
    return run(program, 'create', '--yes', '--prefix', prefix, ...channel, 'pocl-cpu');
  });
}

function icdFilesIn(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder).filter(
    (name) => name.endsWith('.icd') && existsSync(join(folder, name)),
  );
}

/**
 * Shows that copy to the programs started from now on, and says whether there is one. The variable
 * takes a single folder, so the machine's own drivers are listed there too.
 */
export function registerCondaPocl(): boolean {
  if (!existsSync(poclIcd)) return false;
  const others = icdFilesIn(usualVendors).map((name) => ({
    name,
    text: readFileSync(join(usualVendors, name)),
  }));
  rmSync(vendors, { recursive: true, force: true });
  mkdirSync(vendors);
  for (const { name, text } of others) writeFileSync(join(vendors, name), text);
  copyFileSync(poclIcd, join(vendors, 'pocl.icd'));
  process.env.OCL_ICD_VENDORS = vendors;
  return true;
}
