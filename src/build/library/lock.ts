import { mkdir, rm, rmdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { clock, tryLockFile } from '../../../ffi/internal.js';
import { isSystemError, names } from './files.js';

export type Unlock = () => Promise<void>;

/** In milliseconds. */
const retryInterval = 20;

/** Takes an entry's lock, creating its folder. Undefined if another holds it, or just gave it up. */
export async function tryLockEntry(folder: string): Promise<Unlock | undefined> {
  const path = join(folder, names.lock);
  const file = await mkdir(folder, { recursive: true }).then(() =>
    tryLockFile(path).catch((error: unknown) => {
      if (isSystemError(error) && error.code === 'ENOENT') return undefined;
      throw error;
    }),
  );
  if (!file) return undefined;
  // A holder deletes the file as it leaves, and a lock on a deleted file excludes nobody.
  const current = await stat(path, { bigint: true }).catch(() => undefined);
  if (current?.ino !== (await file.stat({ bigint: true })).ino)
    return file.close().then(() => undefined);
  return async () => {
    await rm(path).catch(() => undefined);
    await file.close();
    // These fail unless the folders are empty, as after a failed build or pruning.
    const parent = dirname(folder);
    await rmdir(folder)
      .then(() => rmdir(parent))
      .then(() => rmdir(dirname(parent)))
      .catch(() => undefined);
  };
}

export async function lockEntry(folder: string, signal: AbortSignal): Promise<Unlock> {
  for (let vanished = 0; ;) {
    try {
      const unlock = await tryLockEntry(folder);
      if (unlock) return unlock;
    } catch (error) {
      // Someone who left may have taken an empty parent away in the middle of `mkdir`.
      if (!isSystemError(error) || error.code !== 'ENOENT' || ++vanished > 3) throw error;
    }
    await clock.sleep(retryInterval, { signal });
  }
}
