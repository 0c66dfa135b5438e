/** Keeps a run from being helped by a cache, and from leaving anything in the user's. */

const off = { POCL_KERNEL_CACHE: '0', CUDA_CACHE_DISABLE: '1', PYOPENCL_NO_CACHE: '1' };

/**
 * Call it before the first driver loads; the baselines inherit it. PoCL and PyOpenCL write files even
 * with their caches off, and those go to `scratch`.
 */
export function turnOffCaches(scratch: string): void {
  const places = { POCL_CACHE_DIR: scratch, CUDA_CACHE_PATH: scratch, XDG_CACHE_HOME: scratch };
  Object.assign(process.env, off, places);
}

/** `env` with the caches on again, but still in the scratch folder. */
export function withCaches(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !(name in off)));
}
