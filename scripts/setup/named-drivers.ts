/** The drivers that clhost is tested on, and how to give a process just some of them. */
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { inCheckout } from './checkout.js';
import { hasConda, inConda, type CondaEnvironment } from './conda.js';
import { inUnpacked, isUnpacked } from './unpack.js';

interface Driver {
  readonly library: string;
  readonly isPresent: () => boolean;
  readonly variables?: NodeJS.ProcessEnv;
}

const fromDebian = (library: string): Driver => ({ library, isPresent: () => existsSync(library) });

const fromConda = (environment: CondaEnvironment, path: string): Driver => ({
  library: inConda(environment, path),
  isPresent: () => hasConda(environment),
});

const mesa = inUnpacked('rusticl', `usr/lib/${machine()}-linux-gnu`);

export const drivers = {
  'PoCL 3.1': fromDebian(`/usr/lib/${machine()}-linux-gnu/libpocl.so.2.10.0`),
  'PoCL 7.1': fromConda('pocl-7.1', 'lib/libpocl.so.2'),
  'Intel CPU': fromConda('intel', 'lib/intel-ocl-cpu/libintelocl.so'),
  'Intel FPGA emulator': fromConda('intel', 'lib/intel-ocl-cpu/libintelocl_emu.so'),
  Oclgrind: fromDebian('/usr/lib/oclgrind/liboclgrind-rt-icd.so'),
  rusticl: {
    library: `${mesa}/libRusticlOpenCL.so.1`,
    isPresent: () => isUnpacked('rusticl'),
    variables: { LD_LIBRARY_PATH: mesa, RUSTICL_ENABLE: 'llvmpipe', LP_CL: '1' },
  },
} satisfies Record<string, Driver>;

export type DriverName = keyof typeof drivers;

/** What to add to a process's environment so that it sees these drivers only, by either loader. */
export function onDriver(...names: DriverName[]): NodeJS.ProcessEnv {
  const vendors = inCheckout(`.cache/drivers/${names.join(', ')}`);
  mkdirSync(vendors, { recursive: true });
  const variables: NodeJS.ProcessEnv = {};
  for (const name of names) {
    const driver: Driver = drivers[name];
    Object.assign(variables, driver.variables);
    const file = join(vendors, `${name.toLowerCase().replaceAll(' ', '-')}.icd`);
    // Other test processes may be reading it.
    const draft = `${file}.${randomUUID()}`;
    writeFileSync(draft, driver.library);
    renameSync(draft, file);
  }
  return {
    ...variables,
    OCL_ICD_VENDORS: `${vendors}/`, // CUDA's loader finds nothing without the slash.
    OCL_ICD_FILENAMES: undefined,
    CLHOST_DEVICE: undefined,
    CLHOST_DRIVERS: undefined,
  };
}
