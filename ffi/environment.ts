import { systemLibrary } from './library.js';

/**
 * Runs `action`, and undoes what native code did to a variable meanwhile. It goes to the process's
 * real environment, of which a worker's `process.env` is only a copy.
 */
export async function keepingVariable<Result>(
  name: string,
  action: () => Promise<Result>,
): Promise<Result> {
  // On Windows, callers get copies of variables.
  if (process.platform === 'win32') return action();
  const libc = systemLibrary(null);
  const getenv: (name: string) => string | null = libc.func('str getenv(str)');
  const before = getenv(name);
  try {
    return await action();
  } finally {
    if (before && getenv(name) !== before) libc.func('int setenv(str, str, int)')(name, before, 1);
  }
}
