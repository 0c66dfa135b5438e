import type { LibraryHandle } from 'koffi';
import { koffi } from './koffi.js';

const systemLibraries = new Map<string | null, LibraryHandle>();

/** A library that every process has: the named one on Windows, elsewhere the process itself. */
export function systemLibrary(windowsName: string | null): LibraryHandle {
  const name = process.platform === 'win32' ? windowsName : null;
  const library = systemLibraries.get(name) ?? koffi.load(name);
  systemLibraries.set(name, library);
  return library;
}
