import { readFreeMemory } from '../../../icd/internal.js';
import { mismatch } from '../../base/input.js';
import { backingOf, isDevice, type Device } from './device.js';

/** The bytes of a device's memory that no process uses at present, if its driver tells. */
export function getFreeMemory(device: Device): number | undefined {
  if (!isDevice(device)) throw mismatch('getFreeMemory', 'a device', device);
  const { driver, handle } = backingOf(device);
  return readFreeMemory(driver.cl, handle, device.info.extensions);
}
