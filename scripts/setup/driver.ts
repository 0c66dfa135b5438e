/** A driver for the clone. Debian's PoCL comes first, since it is the one that the tests know best. */
import * as install from '../../src/features/install/driver.js';
import { installWithConda, registerCondaPocl } from './conda.js';

const sources = [install.poclFromApt, () => installWithConda('pocl') && registerCondaPocl()];

const hasDevice = (): boolean => install.listDevices().devices.length > 0;
const hasPocl = (): boolean =>
  install
    .listDevices()
    .devices.some(({ platform }) => platform.name === 'Portable Computing Language');

/** Ends the process if there is no device and none can be had. */
export function requireDevice(): void {
  try {
    if (hasDevice()) return;
    registerCondaPocl();
    install.requireDevice(sources);
  } catch (error) {
    console.error((error as Error).message);
    process.exit(1);
  }
}

/** Adds PoCL beside the other drivers, where that is possible. */
export function preferPocl(): void {
  if (hasPocl() || (registerCondaPocl() && hasPocl())) return;
  console.error('Some tests need PoCL, a driver that runs on the CPU. Installing it.');
  if (sources.some((source) => source() && hasPocl())) return;
  console.error(
    `Going on without PoCL: the tests that need it will skip. ${install.adviceToInstall()}`,
  );
}
