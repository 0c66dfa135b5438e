import pLimit from 'p-limit';
import type { Device } from '../device/device.js';

const oneAtATime = pLimit(1);

/** Oclgrind has one LLVM context for all of a context's programs, and two builds at once crash in it. */
export function inTurn<Result>(device: Device, build: () => Promise<Result>): Promise<Result> {
  return device.platform.name === 'Oclgrind' ? oneAtATime(build) : build();
}
