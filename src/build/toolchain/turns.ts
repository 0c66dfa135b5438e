import { buildsOneAtATime } from '../../base/quirks.js';
import type { Device } from '../../runtime/device/index.js';

let lastTurn: Promise<unknown> = Promise.resolve();

/** Runs a build at once, or in its turn where the driver bears only one. */
export function inTurn<Result>(device: Device, build: () => Promise<Result>): Promise<Result> {
  if (!buildsOneAtATime(device.platform.name)) return build();
  const turn = lastTurn.then(build);
  lastTurn = Promise.allSettled([turn]).then(() => undefined);
  return turn;
}
