/** The drivers that clhost is tested on, and how to give a process just some of them. */
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { inCheckout } from './checkout.js';
import { hasConda, inConda, type CondaEnvironment } from './conda.js';

type Variables = Record<string, string | undefined>;

interface Driver {
  readonly library: string;
  readonly isPresent: () => boolean;
  readonly variables?: Variables;
}

const fromDebian = (library: string): Driver => ({ library, isPresent: () => existsSync(library) });

const fromConda = (environment: CondaEnvironment, path: string): Driver => ({
  library: inConda(environment, path),
  isPresent: () => hasConda(environment),
});

// It needs a newer libstdc++ than the system's, which Node has loaded by then.
const fromIntel = (file: string): Driver => ({
  ...fromConda('intel', `lib/intel-ocl-cpu/${file}`),
  variables: { LD_PRELOAD: inConda('intel', 'lib/libstdc++.so.6') },
});

export const drivers = {
  'PoCL 3.1': fromDebian(`/usr/lib/${machine()}-linux-gnu/libpocl.so.2.10.0`),
  'PoCL 7.1': fromConda('pocl-7.1', 'lib/libpocl.so.2'),
  'Intel CPU': fromIntel('libintelocl.so'),
  'Intel FPGA emulator': fromIntel('libintelocl_emu.so'),
  Oclgrind: fromDebian('/usr/lib/oclgrind/liboclgrind-rt-icd.so'),
} satisfies Record<string, Driver>;

export type DriverName = keyof typeof drivers;

/** What to add to a process's environment so that it sees these drivers only, by either loader. */
export function onDriver(...names: DriverName[]): Variables {
  const vendors = inCheckout(`.cache/drivers/${names.join(', ')}`);
  mkdirSync(vendors, { recursive: true });
  for (const name of names) {
    const file = join(vendors, `${name.toLowerCase().replaceAll(' ', '-')}.icd`);
    // Other test processes may be reading it.
    const draft = `${file}.${randomUUID()}`;
    writeFileSync(draft, drivers[name].library);
    renameSync(draft, file);
  }
  return {
    OCL_ICD_VENDORS: vendors,
    OCL_ICD_FILENAMES: undefined,
    CLHOST_DEVICE: undefined,
    CLHOST_DRIVERS: undefined,
    ...Object.fromEntries(names.flatMap((name) => Object.entries(drivers[name].variables ?? {}))),
  };
}
