/** Writing an entry. The manifest goes last and has the binary's checksum, so a torn entry is a miss. */
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { headerFolder, type HeaderCopy } from './header-copy.js';
import { binaryNames, names, writeFiles, type Files } from './files.js';
import { manifestText, type Manifest } from './manifest.js';

const previous = (name: string): string => `${name}.previous`;

async function remove(folder: string, ...list: string[]): Promise<void> {
  await Promise.all(list.map((name) => rm(join(folder, name), { recursive: true, force: true })));
}

/**
 * Writes a build's inputs, and clears the way for its output. An earlier binary may have taken hours,
 * so it is only set aside until there is a new one.
 */
export async function beginEntry(
  folder: string,
  manifest: Manifest,
  inputs: Files,
  headers: HeaderCopy,
): Promise<void> {
  await writeFiles(folder, { [names.manifest]: await manifestText(manifest) });
  for (const name of binaryNames) {
    await rename(join(folder, name), join(folder, previous(name))).catch(() => undefined);
  }
  await remove(folder, headerFolder, names.receipt, names.stub, names.stubScript);
  for (const path of headers.includePaths) await mkdir(join(folder, path), { recursive: true });
  await writeFiles(folder, { ...inputs, ...headers.files });
}

export async function finishEntry(
  folder: string,
  manifest: Manifest,
  outputs: Files,
): Promise<void> {
  await writeFiles(folder, { ...outputs, [names.manifest]: await manifestText(manifest) });
  if (manifest.binary) await remove(folder, ...binaryNames.map(previous));
}
