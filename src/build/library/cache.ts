/** Keeps the user's cache under its limit, without walking it at every build. */
import { appendFile, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { entryFolder, names, readIfThere } from './files.js';
import { bytesIn, deleteEntry, listEntries, overflow } from './library.js';

/** Sizes, a line each, whose sum is at least what the entries take. Appending needs no lock. */
const ledgerName = 'usage';
/** Pruning leaves some room, so that the next builds need not prune again. */
const lowWaterMark = 0.8;

/** The time of an entry's manifest is that of its last use. */
export async function noteUse(root: string, key: string): Promise<void> {
  const now = new Date();
  await utimes(join(entryFolder(root, key), names.manifest), now, now).catch(() => undefined);
}

/** Call it with the new entry's lock held, which spares that entry. */
export async function makeRoomFor(root: string, key: string, limit: number): Promise<void> {
  const ledger = join(root, ledgerName);
  const lines = (await readIfThere(ledger).catch(() => undefined))?.toString().split('\n') ?? [
    'unknown',
  ];
  const size = await bytesIn(entryFolder(root, key));
  const estimate = lines.reduce((sum, line) => sum + Number(line), size);
  if (estimate <= limit) return appendFile(ledger, `${size}\n`);
  const entries = await listEntries(root);
  let total = entries.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const entry of total > limit ? overflow(entries, limit * lowWaterMark) : []) {
    if (await deleteEntry(entry)) total -= entry.bytes;
  }
  await writeFile(ledger, `${total}\n`);
}
