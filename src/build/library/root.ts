/** Where a context's libraries are, and where they keep their entries. */
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { OpenCLError } from '../../../ffi/index.js';
import { isSystemError } from '../../base/files.js';
import { warnOnce } from '../../base/warning.js';
import { modeOf, type Settings } from '../../settings/index.js';

export function entryFolder(root: string, key: string): string {
  return join(root, key.slice(0, 2), key.slice(2, 4), key.slice(4));
}

/** The keys of all folders that are named like entries. Links are not followed. */
export async function keysIn(root: string, prefix = ''): Promise<string[]> {
  if (prefix.length === 40) return [prefix];
  const pattern = prefix.length < 4 ? /^[\da-f]{2}$/ : /^[\da-f]{36}$/;
  const children = await readdir(entryFolder(root, prefix), { withFileTypes: true }).catch(
    () => [],
  );
  const folders = children.filter((child) => child.isDirectory() && pattern.test(child.name));
  return (await Promise.all(folders.map(({ name }) => keysIn(root, prefix + name)))).flat().sort();
}

/** In order. A mode whose purpose is to fill one library takes no other for an answer. */
export function searchedRoots(settings: Settings): readonly string[] {
  const shipped = modeOf(settings).records ? [] : settings.shippedLibraries;
  return settings.libraryRoot ? [...shipped, settings.libraryRoot] : shipped;
}

/** Creates the library's folder, in the modes that use one. The user's cache may fail to be one. */
export async function prepareLibrary(settings: Settings): Promise<void> {
  const { compilerMode, libraryRoot, cacheLimit } = settings;
  const { usesLibrary, compiles, records } = modeOf(settings);
  if (!usesLibrary) return;
  if (!libraryRoot) {
    if ((compiles && !records) || searchedRoots(settings).length > 0) return;
    const message = `Compile mode '${compilerMode}' needs a library, but it is turned off. Set libraryRoot`;
    throw new OpenCLError('CL_INVALID_VALUE', message);
  }
  try {
    await mkdir(libraryRoot, { recursive: true });
  } catch (cause) {
    if (cacheLimit !== undefined) return;
    const message = `libraryRoot ${libraryRoot} cannot be a folder: ${(cause as Error).message}. Name another`;
    throw new OpenCLError('CL_INVALID_VALUE', message, { cause });
  }
}

/** A library that cannot be written to costs the caching, unless filling it is the whole purpose. */
export async function orWarn<Result>(
  settings: Settings,
  write: () => Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await write();
  } catch (error) {
    if (!isSystemError(error) || modeOf(settings).records) throw error;
    const root = String(settings.libraryRoot);
    const message = `Cannot store programs in ${root}, so they will be compiled again in each run: ${error.message}. Free some space, or set CLHOST_LIBRARY_ROOT.`;
    warnOnce('CLHOST_LIBRARY', root, message);
    return undefined;
  }
}
