/** Where a library keeps its entries. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';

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
