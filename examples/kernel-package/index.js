import { registerBundle } from 'clhost';

let registered;

/**
 * The moving average of a Float32Array, computed in the caller's context. Without a radius, the native
 * image serves where it fits. Each radius that is given is compiled once.
 */
export async function smooth(context, signal, radius) {
  registered ??= registerBundle(new URL('kernels.bundle', import.meta.url));
  const bundle = await registered;
  const constants = radius === undefined ? {} : { RADIUS: radius };
  const kernel = await bundle.kernel(context, 'smooth', { constants });
  return context.scope(async () => {
    const smoothed = context.allocate(Float32Array, signal.length);
    kernel({ global: signal.length }, await context.upload(signal), smoothed);
    return smoothed.read();
  });
}
