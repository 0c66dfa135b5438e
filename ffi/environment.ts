import { isMainThread } from 'node:worker_threads';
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

/** Sets or removes a variable where native code reads it, also from a worker. */
export function setVariable(name: string, value: string | undefined): void {
  if (value === undefined) Reflect.deleteProperty(process.env, name);
  else process.env[name] = value;
  if (isMainThread) return;
  const system = systemLibrary('kernel32.dll');
  if (process.platform === 'win32')
    system.func('int SetEnvironmentVariableW(str16, str16)')(name, value ?? null);
  else if (value === undefined) system.func('int unsetenv(str)')(name);
  else system.func('int setenv(str, str, int)')(name, value, 1);
}
