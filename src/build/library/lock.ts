/** The lock that a process holds while it builds or deletes an entry. */
import { mkdir, readFile, rm, rmdir, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { clock, tryLockFile } from '../../../ffi/internal.js';
import { isSystemError } from '../../base/files.js';
import { warnOnce } from '../../base/warning.js';
import { names } from '../toolchain/index.js';

export type Unlock = () => Promise<void>;

export interface Waiting {
  /** What the warning calls the source. */
  readonly file: string;
  /** Whether the wait ends once `patience` has run out. Either way, a warning names the holder. */
  readonly givesUp: boolean;
  /** In milliseconds. */
  readonly patience?: number;
  readonly signal?: AbortSignal;
}

/** In milliseconds. */
const retryInterval = 20;
const ignore = (): undefined => undefined;

/** Takes an entry's lock, creating its folder. Undefined if another holds it, or just gave it up. */
export async function tryLockEntry(folder: string): Promise<Unlock | undefined> {
  const path = join(folder, names.lock);
  await mkdir(folder, { recursive: true });
  const file = await tryLockFile(path).catch((error: unknown) => {
    if (isSystemError(error) && error.code === 'ENOENT') return undefined;
    throw error;
  });
  if (!file) return undefined;
  // A holder deletes the file as it leaves, and a lock on a deleted file excludes nobody.
  const current = await stat(path, { bigint: true }).catch(ignore);
  if (current?.ino !== (await file.stat({ bigint: true })).ino) return file.close().then(ignore);
  await file.write(`process ${process.pid} on ${hostname()}\n`, 0).catch(ignore);
  return async () => {
    // Windows deletes no file that is locked, which there also protects the next holder's.
    if (process.platform === 'win32') await file.close();
    await rm(path).catch(ignore);
    await file.close();
    // These fail unless the folders are empty, as after a failed build or pruning.
    await rmdir(folder)
      .then(() => rmdir(dirname(folder)))
      .then(() => rmdir(dirname(dirname(folder))))
      .catch(ignore);
  };
}

async function warnOfWait(folder: string, { file, givesUp }: Waiting): Promise<void> {
  const note = await readFile(join(folder, names.lock), 'utf8').catch(ignore);
  const holder = note?.split('\n')[0] || 'another process';
  const outcome = givesUp
    ? 'It may be suspended, so this process builds the program without storing it.'
    : 'This process waits for it. If it is suspended, resume or end it.';
  warnOnce('CLHOST_LOCK', folder, `${file} is being built in ${folder} by ${holder}. ${outcome}`);
}

/** Undefined if the wait was given up. */
export async function lockEntry(folder: string, waiting: Waiting): Promise<Unlock | undefined> {
  const { givesUp, patience = 15_000, signal } = waiting;
  for (let vanished = 0, deadline = clock.now() + patience; ;) {
    try {
      const unlock = await tryLockEntry(folder);
      if (unlock) return unlock;
    } catch (error) {
      // Someone who left may have taken an empty parent away in the middle of `mkdir`.
      if (!isSystemError(error) || error.code !== 'ENOENT' || ++vanished > 3) throw error;
    }
    if (clock.now() >= deadline) {
      await warnOfWait(folder, waiting);
      if (givesUp) return undefined;
      deadline = Infinity;
    }
    await clock.sleep(retryInterval, { signal });
  }
}
