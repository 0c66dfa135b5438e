/** Keeps a run from being helped by a cache, and from leaving anything in the user's. */

/**
 * Call it before the first driver loads; the baselines inherit it. PoCL and PyOpenCL write files even
 * with their caches off, and those go to `scratch`.
 */
export function turnOffCaches(scratch: string): void {
  Object.assign(process.env, {
    POCL_KERNEL_CACHE: '0',
    CUDA_CACHE_DISABLE: '1',
    PYOPENCL_NO_CACHE: '1',
    POCL_CACHE_DIR: scratch,
    XDG_CACHE_HOME: scratch,
  });
}
