/** The exceptions of boards that Intel's runtime drives. */
import { bind, createNotifyCallback } from '../../ffi/internal.js';
import { openOwners } from '../runtime/lifetime/owner.js';
import { backingOf, type Device } from '../runtime/device/device.js';
import { announceException } from './events.js';

/** By their bits in Intel's interface. */
const kinds = new Map([
  ['1', 'ecc-correctable'],
  ['2', 'ecc-uncorrectable'],
]);
const everyKind = 2n ** 64n - 1n;
const heard = new Set<bigint>();

/** The driver keeps one callback for each device, for good, so it serves all contexts. */
export async function hearExceptions(device: Device): Promise<void> {
  const { driver, handle } = backingOf(device);
  if (heard.has(handle)) return;
  heard.add(handle);
  const name = 'clSetDeviceExceptionCallbackIntelFPGA';
  const setter = driver.cl.clGetExtensionFunctionAddressForPlatform(driver.handle, name);
  if (!setter) return;
  const { address, token } = await createNotifyCallback((bit) => {
    const kind = kinds.get(bit) ?? `intel-${bit}`;
    for (const owner of openOwners) {
      const raiser = owner.devices.find((other) => backingOf(other).handle === handle);
      if (raiser) announceException(owner, { device: raiser, kind, detail: '' });
    }
  }, 'uint64');
  const set = bind(setter, ['int32', ['uint32', 'void *', 'uint64', 'void *', 'void *'], 'result']);
  if (address) set(1, BigUint64Array.of(handle), everyKind, address, token);
}
