/** How a child process finds one device again, loading only the library that led to it. */
import {
  configure,
  optionsToReach,
  scan,
  type DeviceInfo,
  type DriverSettings,
  type PlatformInfo,
} from '../../../icd/internal.js';
import { backingOf, wrapPlatform, type Device } from './device.js';

export interface Address {
  readonly options: Partial<DriverSettings>;
  readonly label: string;
  /** Which it is among the driver's devices of that label. */
  readonly rank: number;
}

export function labelOf(platform: PlatformInfo, device: DeviceInfo): string {
  return [platform.name, platform.version, device.name].join('\n');
}

/** None for a device that no local driver has. A part of a device has the address of the whole. */
export function addressOf(device: Device): Address | undefined {
  const { driver, handle } = backingOf(backingOf(device).host ?? device);
  const options = optionsToReach(driver);
  const { info } = driver.devices.find((other) => other.handle === handle) ?? device;
  const namesakes = driver.devices.filter((other) => other.info.name === info.name);
  const rank = Math.max(
    0,
    namesakes.findIndex((other) => other.handle === handle),
  );
  return options && { options, label: labelOf(driver.info, info), rank };
}

/** For a process that has not started its drivers. */
export async function reach({ options, label, rank }: Address): Promise<Device> {
  configure(options);
  const { platforms, faults } = await scan();
  const device = platforms
    .flatMap((platform) => wrapPlatform(platform, 'child')[1])
    .filter(({ platform, info }) => labelOf(platform.info, info) === label)[rank];
  if (device) return device;
  const reasons = faults.map(({ reason }) => ` ${reason}`).join('');
  throw new Error(
    `A second process cannot find the device, so its driver may allow only one.${reasons}`,
  );
}
