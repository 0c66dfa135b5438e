import { mkdir } from 'node:fs/promises';
import { OpenCLError } from '../../../ffi/index.js';
import { compileModes } from '../../settings/modes.js';
import type { Settings } from '../../settings/settings.js';

/** Creates the library's folder, in the modes that use one. The user's cache may fail to be one. */
export async function prepareLibrary({
  compilerMode,
  libraryRoot,
  shippedLibraries,
  cacheLimit,
}: Settings): Promise<void> {
  const { usesLibrary, compiles } = compileModes[compilerMode];
  if (!usesLibrary) return;
  if (!libraryRoot) {
    if (compiles === 'fully' || (!compiles && shippedLibraries.length > 0)) return;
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
