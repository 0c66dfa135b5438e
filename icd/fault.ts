/** What is wrong with a driver, and what to do about it. */
import { knownAs, productOf } from './known.js';
import type { Skipped } from './vendors.js';

export interface Fault extends Skipped {
  /** In the imperative. None where nothing needs doing. */
  readonly fix?: string;
  /** Set if the driver would crash or hang the process. */
  readonly fatal?: true;
}

export const isFatal = (entry?: object): boolean => !!entry && 'fatal' in entry;

export function withoutFix({ source, library, reason }: Fault): Skipped {
  return library === undefined ? { source, reason } : { source, library, reason };
}

/** A failure that is understood. Without a `fix`, the driver has to be replaced. */
export class DriverError extends Error {
  constructor(
    reason: string,
    readonly fix?: string,
  ) {
    super(reason);
  }
}

export function reinstall(name: string): string {
  return `Update or reinstall ${productOf(name)}, or name only the others in CLHOST_DRIVERS.`;
}

/** For a driver that starts, but has no device. */
export function fixForNoDevice(name: string): string {
  const check =
    process.platform === 'linux'
      ? 'the kernel module is loaded and that you may open the device: join the groups video and render, or give the container the GPU'
      : "the system's list of devices shows it as working";
  return knownAs(name)?.ifNoDevice ?? `If this machine has its hardware, check that ${check}.`;
}
