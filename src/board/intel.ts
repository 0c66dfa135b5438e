/** Boards that Intel's runtime drives. It programs them, and saves and restores their buffers, itself. */
import { bind, createFunctionTable, createNotifyCallback } from '../../ffi/internal.js';
import { loadInDriver, ordinaryProgrammer } from '../build/program/index.js';
import type { Programmer, ProgramOwner } from '../build/program/index.js';
import { backingOf, type Device } from '../runtime/device/index.js';
import { openOwners } from '../runtime/lifetime/index.js';
import { modeOf, type Settings } from '../settings/index.js';
import { announceException } from './events.js';

const CONTEXT_COMPILER_MODE_INTELFPGA = 0x40f0;
const [offlineMode, preloadedMode] = [0, 3];
const loadAndProgram = 'clCreateProgramWithBinaryAndProgramDeviceIntelFPGA';
/** By their bits in Intel's interface. */
const kinds = new Map([
  ['1', 'ecc-correctable'],
  ['2', 'ecc-uncorrectable'],
]);
const everyKind = 2n ** 64n - 1n;
const heard = new Set<bigint>();

/**
 * clhost compiles and keeps the library, so the runtime only needs to know whether to program the
 * board. It would otherwise read the mode's variable, and do those things again.
 */
export function intelProperties(settings: Settings): number[] {
  const keepsImage = modeOf(settings).source === 'ignored';
  return [CONTEXT_COMPILER_MODE_INTELFPGA, keepsImage ? preloadedMode : offlineMode];
}

function extension(device: Device, name: string): bigint | null {
  const { driver } = backingOf(device);
  return driver.cl.clGetExtensionFunctionAddressForPlatform(driver.handle, name);
}

/** The driver keeps one callback for each device, for good, so it serves all contexts. */
async function hearExceptions(device: Device): Promise<void> {
  const { handle } = backingOf(device);
  if (heard.has(handle)) return;
  heard.add(handle);
  const setter = extension(device, 'clSetDeviceExceptionCallbackIntelFPGA');
  if (!setter) return;
  const { address, token } = await createNotifyCallback((bit) => {
    const kind = kinds.get(bit) ?? `intel-${bit}`;
    for (const owner of openOwners as Set<ProgramOwner>) {
      const raiser = owner.devices.find((other) => backingOf(other).handle === handle);
      if (raiser) announceException(owner, { device: raiser, kind, detail: '' });
    }
  }, 'uint64');
  const set = bind(setter, ['int32', ['uint32', 'void *', 'uint64', 'void *', 'void *'], 'result']);
  if (address) set(1, BigUint64Array.of(handle), everyKind, address, token);
}

export async function intelProgrammer(owner: ProgramOwner): Promise<Programmer> {
  await Promise.all(owner.devices.map(hearExceptions));
  return {
    ...ordinaryProgrammer(owner),
    load(device, image, how) {
      const address = how.now ? extension(device, loadAndProgram) : null;
      const cl = address ? createFunctionTable(loadAndProgram, () => address) : undefined;
      return loadInDriver(owner, device, image, how, cl);
    },
    program: () => Promise.resolve(undefined),
  };
}
