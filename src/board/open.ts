/** What a context does for its boards when it opens. */
import { CL } from '../../ffi/index.js';
import type { ProgramOwner } from '../build/program/owner.js';
import { backingOf, isBoard, type Device } from '../runtime/device/device.js';
import { compileModes } from '../settings/modes.js';
import { chosen, type Settings } from '../settings/settings.js';
import { Residency } from './residency.js';
import { watchForStalls } from './stall.js';
import { Tenant } from './tenant.js';

const CONTEXT_COMPILER_MODE_INTELFPGA = 0x40f0;
const [intelOffline, intelPreloaded] = [0, 3];

/**
 * For `clCreateContext`. clhost compiles and keeps the library, so Intel's runtime only needs to know
 * whether to program the board. It would otherwise read the mode's variable, and do those again.
 */
export function contextProperties(device: Device, { compilerMode }: Settings): BigUint64Array {
  const { driver, intelName } = backingOf(device);
  const mode = compilerMode === 'preloaded' ? intelPreloaded : intelOffline;
  const intel = intelName === undefined ? [] : [CONTEXT_COMPILER_MODE_INTELFPGA, mode];
  return BigUint64Array.from([CL.CONTEXT_PLATFORM, driver.handle, ...intel, 0], BigInt);
}

/** Gives the context its gate, if it needs one, and starts the watch for stalls. Returns the way to end that. */
export function moveIn(owner: ProgramOwner, options: Parameters<typeof chosen>[1]): () => void {
  const { devices, settings } = owner;
  const preloads = chosen('preloadSplitBinaries', options) ?? true;
  const timeout = chosen('stallTimeout', options) ?? (devices.some(isBoard) ? 30_000 : 0);
  const split = compileModes[settings.compilerMode].programs === 'on-demand';
  if (split || backingOf(devices[0]).residency) {
    const residencies = devices.map(
      (device) => [device, backingOf(device).residency ?? new Residency(device)] as const,
    );
    owner.gate = new Tenant(owner, new Map(residencies), preloads);
  }
  return timeout > 0 ? watchForStalls(owner, timeout) : () => undefined;
}
