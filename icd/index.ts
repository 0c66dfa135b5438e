/**
 * `clhost/icd`: which drivers exist, and their platforms and devices. It promises that each platform
 * comes with a working function table, and that whatever was left out comes with its reason.
 */
export { discover } from './discovery.js';
export type { Discovery } from './discovery.js';
export type { DeviceInfo, DeviceType, NameVersion, PlatformInfo } from './info.js';
export type { Loader } from './routes.js';
export type { DriverDevice, DriverPlatform } from './start.js';
export type { Skipped } from './vendors.js';
