/** Kernels that the driver has only while their image is resident: split ones, and those of Intel's boards. */
import type { Loaded } from '../build/program/index.js';
import type { ProgramBinary } from '../format/program-binary.js';
import type { DeviceKernel } from '../runtime/kernel/index.js';
import type { BinarySource } from './residency.js';

/** The image of each such kernel, and of each program's whole map of them. */
export const imageSources = new WeakMap<DeviceKernel | Loaded['kernels'], BinarySource>();

/**
 * Has `load` give `kernels` their handles whenever their image becomes resident. Returns a way to get
 * the driver's program, for as long as it is.
 */
export function loadWhenResident(
  kernels: Loaded['kernels'],
  source: Omit<BinarySource, 'inDriver'>,
  load: (image: ProgramBinary) => Promise<Loaded>,
): () => Loaded['native'] {
  let native: Loaded['native'];
  const inDriver: BinarySource['inDriver'] = {
    get loaded(): boolean {
      return native !== undefined;
    },
    async load(image) {
      const again = await load(image);
      native = again.native;
      for (const [name, kernel] of kernels) kernel.adopt(again.kernels.get(name) as DeviceKernel);
    },
    unload() {
      native?.dispose();
      native = undefined;
    },
  };
  const whole = { ...source, inDriver };
  for (const key of [kernels, ...kernels.values()]) imageSources.set(key, whole);
  return () => native;
}
