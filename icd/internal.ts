/** What the runtime uses of `icd/`: its public part, and the registry's controls. */
export * from './index.js';
export {
  configure,
  driverSettings,
  optionsToReach,
  scan,
  scanDriver,
  shutDown,
} from './discovery.js';
export { isFatal, reinstall, withoutFix, type Fault } from './fault.js';
export { readDeviceInfo, readPlatformInfo } from './info.js';
export { isOldIntelRuntime } from './intel-target.js';
export { packageFile } from './package-file.js';
export { unsoundOptimizations } from './pocl-optimizations.js';
export { maxTimeout, type DriverSettings } from './settings.js';
export { spareManifestName, usersSpareFolder, type SpareManifest } from './spare.js';
export { readFreeMemory } from './vendor-queries.js';
export { reasonOf } from './vendors.js';

/** What starts other processes is loaded only when it is needed. */
export const loadChild = (): Promise<typeof import('./child.js')> => import('./child.js');
export const loadExamination = (): Promise<typeof import('./examination.js')> =>
  import('./examination.js');
export type { Channel, Child, Job, Outcome, Report } from './child.js';
export type { DriverStatus, Examined } from './examination.js';
