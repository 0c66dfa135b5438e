/**
 * Lets a baseline see the drivers that clhost sees. The ocl-icd loader ignores `OCL_ICD_FILENAMES`,
 * and the copy in a PyOpenCL wheel ignores the system's vendors folder too.
 */
import { cpSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Of this run alone, since several may run at once. */
const vendors = join(tmpdir(), `clhost-bench-vendors-${process.pid}`);
const removeVendors = (): void => rmSync(vendors, { recursive: true, force: true });
process.once('exit', removeVendors);

/** `env`, with one vendors folder that lists the drivers from both places. */
export function withAllDrivers(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { OCL_ICD_VENDORS: registered = '/etc/OpenCL/vendors', OCL_ICD_FILENAMES: named } = env;
  if (env.OCL_ICD_VENDORS && !named) return env;
  removeVendors();
  mkdirSync(vendors, { recursive: true });
  if (statSync(registered, { throwIfNoEntry: false })?.isDirectory()) {
    cpSync(registered, vendors, { recursive: true, dereference: true });
  }
  named?.split(delimiter).forEach((library, index) => {
    writeFileSync(join(vendors, `named-${index}.icd`), `${library}\n`);
  });
  return { ...env, OCL_ICD_VENDORS: vendors };
}
