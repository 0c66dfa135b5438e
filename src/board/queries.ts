/** What a board tells of itself, beyond `device.info`. */
import { checkText, mismatch } from '../base/input.js';
import { isDevice, isIntelBoard, type Device } from '../runtime/device/index.js';
import { intelBoardFunction, intelTemperature } from './intel/index.js';
import { residencies } from './residency.js';

function checkDevice(device: unknown, caller: string): Device {
  if (isDevice(device)) return device;
  throw mismatch(caller, 'a device from getDevices()', device);
}

export async function temperatureOf(given: unknown): Promise<number | undefined> {
  const device = checkDevice(given, 'boardTemperature');
  if (isIntelBoard(device)) return intelTemperature(device);
  return residencies.get(device)?.board?.temperature?.();
}

export function functionOf(given: unknown, name: unknown): bigint | undefined {
  const device = checkDevice(given, 'boardFunction');
  const symbol = checkText(name, 'boardFunction: the name');
  return isIntelBoard(device) ? intelBoardFunction(device, symbol) : undefined;
}
