// `npm pack` writes this from kernels/smooth.cl and its header.
import { load } from './kernels.js';

/**
 * The moving average of a Float32Array, computed in the caller's context. Without a radius, the native
 * image serves where it fits. Each radius that is given is compiled once.
 */
export async function smooth(context, signal, radius) {
  const constants = radius === undefined ? {} : { RADIUS: radius };
  const { kernels } = await load(context, { constants });
  return context.scope(async () => {
    const smoothed = context.allocate(Float32Array, signal.length);
    kernels.smooth({ global: signal.length }, await context.upload(signal), smoothed);
    return smoothed.read();
  });
}
