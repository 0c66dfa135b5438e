/** Makes libraries of any size out of one entry. */
import { randomBytes } from 'node:crypto';
import { cpSync, linkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { LibraryEntry } from 'clhost';

function entryFolder(root: string, key: string): string {
  return join(root, key.slice(0, 2), key.slice(2, 4), key.slice(4));
}

/** A copy of `entry` under its own key, and links to its files under random keys for the rest. */
export function fillLibrary(root: string, entry: LibraryEntry, count: number): void {
  cpSync(entry.folder, entryFolder(root, entry.key), { recursive: true });
  const files = ['manifest.json', 'kernels.bin'];
  for (let made = 1; made < count; made++) {
    const folder = entryFolder(root, randomBytes(entry.key.length / 2).toString('hex'));
    mkdirSync(folder, { recursive: true });
    for (const name of files) linkSync(join(entry.folder, name), join(folder, name));
  }
}
