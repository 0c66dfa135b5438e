import { systemLibrary } from './system-library.js';

/** Larger than `pthread_attr_t` in any C library. */
const attributesSize = 256;

/** Threads that native code starts during `action` get stacks of at least `size`. Linux only. */
export async function withThreadStacks<Result>(
  size: number,
  action: () => Promise<Result>,
): Promise<Result> {
  if (process.platform !== 'linux') return action();
  const libc = systemLibrary(null);
  const [attributes, usual] = [new BigUint64Array(attributesSize / 8), new BigUint64Array(1)];
  const use = (bytes: number): void => {
    libc.func('int pthread_attr_setstacksize(void *, size_t)')(attributes, bytes);
    libc.func('int pthread_setattr_default_np(void *)')(attributes);
  };
  libc.func('int pthread_getattr_default_np(void *)')(attributes);
  libc.func('int pthread_attr_getstacksize(void *, void *)')(attributes, usual);
  use(Math.max(size, Number(usual[0])));
  try {
    return await action();
  } finally {
    use(Number(usual[0]));
  }
}
