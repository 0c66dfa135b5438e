/** The folders that a context's settings make its libraries. */
import { mkdir } from 'node:fs/promises';
import { OpenCLError } from '../../../ffi/index.js';
import { isSystemError } from '../../base/files.js';
import { warnOnce } from '../../base/warning.js';
import { modeOf, type Settings } from '../../settings/index.js';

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
