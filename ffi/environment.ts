import { systemLibrary } from './system-library.js';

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

/** A variable as native code sees it. */
export function nativeVariable(name: string): string | undefined {
  if (process.platform === 'win32') return process.env[name];
  return (systemLibrary(null).func('str getenv(str)')(name) as string | null) ?? undefined;
}

/** Hides a variable from the native code that `action` calls. */
export function withoutVariable<Result>(name: string, action: () => Result): Result {
  const [native, own] = [nativeVariable(name), process.env[name]];
  setVariable(name, undefined);
  try {
    return action();
  } finally {
    setVariable(name, native);
    if (own === undefined) Reflect.deleteProperty(process.env, name);
    else process.env[name] = own;
  }
}

/**
 * Sets or removes a variable where native code reads it. `process.env` alone does not: in a worker and
 * in Bun it is a copy, and on Windows each C runtime has a copy of its own for `getenv`.
 */
export function setVariable(name: string, value: string | undefined): void {
  if (process.platform === 'win32') {
    // A driver with a static C runtime copies the process's variables as it is loaded.
    for (const runtime of ['ucrtbase.dll', 'msvcrt.dll'])
      systemLibrary(runtime).func('int _wputenv_s(str16, str16)')(name, value ?? '');
    const set = systemLibrary('kernel32.dll').func('int SetEnvironmentVariableW(str16, str16)');
    set(name, value ?? null);
  } else if (value === undefined) systemLibrary(null).func('int unsetenv(str)')(name);
  else systemLibrary(null).func('int setenv(str, str, int)')(name, value, 1);
  if (value === undefined) Reflect.deleteProperty(process.env, name);
  else process.env[name] = value;
}
