import { koffi } from './koffi.js';
import { callInOrder, callOffThread } from './off-thread.js';
import { systemLibrary } from './system-library.js';
import type { NativeFunction, Signature } from './types.js';

export interface Library {
  /** The address of an exported function, if there is one. */
  readonly symbol: (name: string) => bigint | null;
}

export function bind(address: bigint, [result, parameters]: Signature): NativeFunction {
  systemLibrary(null); // koffi makes its stack at the first load.
  return koffi.decode(address, koffi.proto(result, [...parameters])) as NativeFunction;
}

const windows = process.platform === 'win32';
const RTLD_NOW = 2;

/**
 * Maps a library on another thread, and never unmaps it. koffi unmaps what it loaded when a worker
 * ends, but a driver's own threads would still be running in it.
 */
function pin(path: string): Promise<unknown> {
  const [name, signature, args]: [string, Signature, unknown[]] = windows
    ? ['LoadLibraryW', ['void *', ['str16'], 'none'], [path]]
    : ['dlopen', ['void *', ['str', 'int32'], 'none'], [path, RTLD_NOW]];
  // Before 2.34, glibc has dlopen in libdl, which Node links.
  return callOffThread(systemLibrary('kernel32.dll').symbol(name) as bigint, signature, args);
}

/** Starts a thread for `openLibrary` ahead of need. */
export async function prepareToOpenLibraries(): Promise<void> {
  await callInOrder([]);
}

/** Loads a shared library for the life of the process. Rejects with the system's reason. */
export async function openLibrary(path: string): Promise<Library> {
  if (koffi.sizeof('void *') !== 8) throw new Error('clhost needs a 64-bit build of Node.');
  await pin(path);
  const library = koffi.load(path);
  return {
    symbol(name) {
      try {
        return library.symbol(name) as bigint;
      } catch {
        return null;
      }
    },
  };
}
