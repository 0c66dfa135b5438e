/** Looking after a whole library: listing, verifying and pruning it. */
import { appendFile, lstat, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { OpenCLError } from '../../../ffi/index.js';
import { readIfThere } from '../../base/files.js';
import { checkBoolean, checkCount, checkOptions, checkTexts } from '../../base/input.js';
import { readLibrarySettings } from '../../settings/index.js';
import { names } from '../toolchain/index.js';
import { readEntry } from './entry.js';
import { tryLockEntry } from './lock.js';
import { readManifest } from './manifest.js';
import { entryFolder, keysIn } from './root.js';

export interface LibraryEntry {
  readonly key: string;
  readonly folder: string;
  readonly bytes: number;
  /** When it was stored, or last loaded by a context that could have rebuilt it. */
  readonly lastUsed: Date;
  /** From the manifest, which an entry made by Intel's tools lacks. */
  readonly name?: string;
  readonly board?: string;
  readonly options?: string;
}

export interface VerifiedEntry extends LibraryEntry {
  /** `unfinished` waits for its `build.cmd`; `newer` was written by a later clhost. */
  readonly state: 'built' | 'unfinished' | 'failed' | 'damaged' | 'unreadable' | 'newer';
  readonly problem?: string;
}

export interface PruneOptions {
  /** Drops the least recently used until the rest fit. By default, the limit of the user's cache. */
  readonly maxBytes?: number;
  readonly unusedSince?: Date;
  /** Entries to drop, as `program.builds` and `list` name them. */
  readonly keys?: readonly string[];
  /** Only tell what would go. */
  readonly dryRun?: boolean;
}

export interface ProgramLibrary {
  readonly root: string;
  /** Least recently used first. */
  list(): Promise<LibraryEntry[]>;
  /** Checks every binary against its checksum. */
  verify(): Promise<VerifiedEntry[]>;
  /** Deletes damaged and failed entries and those that `options` name, unless they are being built. Returns them. */
  prune(options?: PruneOptions): Promise<LibraryEntry[]>;
}

/** Keeps a large library from using up file descriptors or libuv's queue. */
const limit = pLimit(16);

async function bytesIn(path: string): Promise<number> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  const children = (await readdir(path).catch(() => [])).filter((name) => name !== names.lock);
  const sizes = await Promise.all(children.map((name) => bytesIn(join(path, name))));
  return sizes.reduce((a, b) => a + b, 0);
}

/** A folder is an entry only if it has a manifest or a source. */
async function describeEntry(root: string, key: string): Promise<LibraryEntry[]> {
  const folder = entryFolder(root, key);
  const stats = await stat(join(folder, names.manifest))
    .catch(() => stat(join(folder, names.source)))
    .catch(() => undefined);
  if (!stats) return [];
  const entry = { key, folder, bytes: await bytesIn(folder), lastUsed: stats.mtime };
  const manifest = await readManifest(folder).catch(() => 'unreadable');
  if (typeof manifest === 'string') return [entry];
  return [{ ...entry, name: manifest.name, board: manifest.board, options: manifest.options }];
}

async function listEntries(root: string): Promise<LibraryEntry[]> {
  const entries = await Promise.all(
    (await keysIn(root)).map((key) => limit(describeEntry, root, key)),
  );
  return entries.flat().sort((a, b) => a.lastUsed.getTime() - b.lastUsed.getTime());
}

async function verifyEntries(root: string): Promise<VerifiedEntry[]> {
  const verified: VerifiedEntry[] = [];
  // One at a time, as a board's image can take a gigabyte.
  for (const entry of await listEntries(root)) {
    const found = await readEntry(root, entry.key);
    if (found.state === 'built') verified.push({ ...entry, state: 'built' });
    else if (found.state !== 'missing' && found.state !== 'different') {
      verified.push({ ...entry, state: found.state, problem: found.problem });
    }
  }
  return verified;
}

/** Those that must go, from the start of `entries`, for the rest to fit. */
function overflow<Entry extends LibraryEntry>(
  entries: readonly Entry[],
  maxBytes: number,
): Entry[] {
  let rest = entries.reduce((sum, { bytes }) => sum + bytes, 0);
  return entries.filter(({ bytes }) => rest > maxBytes && ((rest -= bytes), true));
}

/** Returns false if it is being built, or was used or rebuilt since it was listed. */
async function deleteEntry({ folder, lastUsed }: LibraryEntry): Promise<boolean> {
  const unlock = await tryLockEntry(folder);
  if (!unlock) return false;
  try {
    const stats = await stat(join(folder, names.manifest)).catch(() => undefined);
    if (stats && stats.mtime > lastUsed) return false;
    // The manifest goes last, so that what an interrupted run leaves is still known as an entry.
    const rest = (await readdir(folder)).filter(
      (name) => name !== names.lock && name !== names.manifest,
    );
    for (const name of [...rest, names.manifest])
      await rm(join(folder, name), { recursive: true, force: true });
    return true;
  } finally {
    await unlock();
  }
}

/**
 * Keeps the user's cache under its limit, without walking it at every build: a file has sizes, a line
 * each, whose sum is at least what the entries take. The caller's lock spares the new entry, `key`.
 */
export async function makeRoomFor(root: string, key: string, maxBytes: number): Promise<void> {
  const ledger = join(root, 'usage');
  const sizes = (await readIfThere(ledger).catch(() => undefined))?.toString() ?? 'unknown';
  const size = await bytesIn(entryFolder(root, key));
  const estimate = sizes.split('\n').reduce((sum, line) => sum + Number(line), size);
  if (estimate <= maxBytes) return appendFile(ledger, `${size}\n`);
  const entries = await listEntries(root);
  let total = entries.reduce((sum, { bytes }) => sum + bytes, 0);
  // Some room is left, so that the next builds need not prune again.
  for (const entry of total > maxBytes ? overflow(entries, maxBytes * 0.8) : []) {
    if (await deleteEntry(entry)) total -= entry.bytes;
  }
  await writeFile(ledger, `${total}\n`);
}

async function prune(
  root: string,
  cacheLimit: number | undefined,
  options: unknown,
): Promise<LibraryEntry[]> {
  const checked = checkOptions(options, ['maxBytes', 'unusedSince', 'keys', 'dryRun'], 'prune');
  const { maxBytes = cacheLimit ?? Number.MAX_SAFE_INTEGER, unusedSince = new Date(-8.64e15) } =
    checked;
  if (!(unusedSince instanceof Date) || Number.isNaN(unusedSince.getTime())) {
    throw new TypeError("prune: 'unusedSince' must be a valid Date.");
  }
  const room = checkCount(maxBytes, "prune: 'maxBytes'");
  const dryRun = checkBoolean(checked.dryRun, "prune: 'dryRun'");
  const keys = checkTexts(checked.keys ?? [], "prune: 'keys'");
  const entries = await verifyEntries(root);
  const isSpent = ({ key, state, lastUsed }: VerifiedEntry): boolean =>
    state === 'damaged' || state === 'failed' || lastUsed < unusedSince || keys.includes(key);
  const doomed = [
    ...entries.filter(isSpent),
    ...overflow(
      entries.filter((entry) => !isSpent(entry)),
      room,
    ),
  ];
  const deleted = await Promise.all(
    doomed.map(async (entry) => dryRun || limit(deleteEntry, entry)),
  );
  return doomed.filter((_, index) => deleted[index]);
}

export async function openForUpkeep(root?: string | URL): Promise<ProgramLibrary> {
  const { libraryRoot, cacheLimit } = readLibrarySettings({ libraryRoot: root });
  if (!libraryRoot)
    throw new OpenCLError('CL_INVALID_VALUE', 'The library is turned off. Name a folder');
  const stats = await stat(libraryRoot).catch(() => undefined);
  if (cacheLimit === undefined && !stats?.isDirectory()) {
    throw new OpenCLError(
      'CL_INVALID_VALUE',
      `There is no library at ${libraryRoot}: that is not a folder`,
    );
  }
  return {
    root: libraryRoot,
    list: () => listEntries(libraryRoot),
    verify: () => verifyEntries(libraryRoot),
    prune: (options) => prune(libraryRoot, cacheLimit, options),
  };
}
