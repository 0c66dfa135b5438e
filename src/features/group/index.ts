/**
 * Groups share work among devices of any platforms. Results come in the order of the jobs, faster devices
 * get more of them, and the others take over from a device that fails.
 */
export { createDeviceGroup } from './group.js';
export type {
  DeviceGroup,
  DeviceGroupOptions,
  GroupTask,
  MapOptions,
  SplitOptions,
} from './group.js';
export type { Piece } from './share.js';
