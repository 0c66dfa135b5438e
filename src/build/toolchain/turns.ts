import pLimit from 'p-limit';
import type { Device } from '../../runtime/device/device.js';
import { buildsOneAtATime } from '../../base/quirks.js';

const oneAtATime = pLimit(1);

/** Runs a build at once, or in its turn where the driver bears only one. */
export function inTurn<Result>(device: Device, build: () => Promise<Result>): Promise<Result> {
  return buildsOneAtATime(device.platform.name) ? oneAtATime(build) : build();
}
