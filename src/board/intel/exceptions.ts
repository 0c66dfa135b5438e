/** The faults that Intel's runtime hears of from a board. */
import { bind, clock, createFunctionTable, createNotifyCallback } from '../../../ffi/internal.js';
import type { ProgramOwner } from '../../build/program/index.js';
import { backingOf, type Device } from '../../runtime/device/index.js';
import { openOwners, Resource } from '../../runtime/lifetime/index.js';
import { announceException } from '../events.js';
import { IntelResidency } from './residency.js';

/** By their bits in Intel's interface. */
const kinds = new Map([
  ['1', 'ecc-correctable'],
  ['2', 'ecc-uncorrectable'],
]);
const everyKind = 2n ** 64n - 1n;
/** In milliseconds. */
const pollInterval = 200;
const heard = new Set<bigint>();

/** The driver keeps one callback for each device, for good, so it serves all contexts. */
async function setCallback(device: Device): Promise<void> {
  const { driver, handle } = backingOf(device);
  if (heard.has(handle)) return;
  heard.add(handle);
  const name = 'clSetDeviceExceptionCallbackIntelFPGA';
  const setter = driver.cl.clGetExtensionFunctionAddressForPlatform(driver.handle, name);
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

/** The runtime passes an exception on only inside a call, so an idle context flushes an empty queue. */
class IdleWatch extends Resource<ProgramOwner> {
  override readonly noun = 'watch for exceptions';
  readonly #release;
  readonly #timer;

  constructor(owner: ProgramOwner) {
    super(owner);
    const { cl, devices, releaser } = owner;
    const queue = cl.clCreateCommandQueue(owner.handle, backingOf(devices[0]).handle, 0);
    this.#release = releaser.adopt('clReleaseCommandQueue', queue);
    // The context's own table has no flush, which blocks unless the queue is empty.
    const { clFlush: flush } = createFunctionTable(devices[0].name, cl.addressOf);
    // It asks on this thread, since the runtime miscounts an exception that two threads pass on at once.
    const ask = (): void => {
      if (owner.busyQueues.size > 0 || IntelResidency.isAnyChanging) return;
      try {
        flush(queue);
      } catch {
        this.#timer.clear(); // The context's commands will report what is wrong.
      }
    };
    this.#timer = clock.setInterval(ask, pollInterval).unref();
  }

  protected override free(): void {
    this.#timer.clear();
    this.#release();
  }
}

export async function hearExceptions(owner: ProgramOwner): Promise<void> {
  await Promise.all(owner.devices.map(setCallback));
  new IdleWatch(owner);
}
