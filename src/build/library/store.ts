/** Writing an entry. The manifest goes last and has the binary's checksum, so a torn entry is a miss. */
import { copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { binaryNames, names, writeFiles, type Files } from './files.js';
import { headerFolder, type HeaderCopy } from '../../language/header-copy.js';
import { manifestText, type Manifest } from './manifest.js';

/** Outputs come before the manifest: a binary that is found without one passes for Intel's. */
const outputs = [...binaryNames, names.receipt, names.stub];
const parts = [...outputs, headerFolder, names.script, names.stubScript, names.manifest];

async function remove(folder: string, list: readonly string[]): Promise<void> {
  for (const name of list) await rm(join(folder, name), { recursive: true, force: true });
}

/** What vouches for the binary is copied first, so that a kill at any point leaves it a sound entry. */
async function move(from: string, to: string): Promise<void> {
  const listed = await readdir(from);
  const vouchers: string[] = [names.manifest, names.receipt];
  for (const name of new Set([...vouchers, ...parts].filter((part) => listed.includes(part))))
    await (vouchers.includes(name) ? copyFile : rename)(join(from, name), join(to, name));
}

/** A sound binary may have taken hours, so it is kept until a rebuild has given another. */
export async function setEntryAside(folder: string): Promise<void> {
  await remove(folder, [names.previous]);
  await mkdir(join(folder, names.previous));
  await move(folder, join(folder, names.previous));
}

export async function hasPrevious(folder: string): Promise<boolean> {
  return (await readdir(folder).catch((): string[] => [])).includes(names.previous);
}

/** Brings back what was set aside, if anything was. The failed build's log stays. */
export async function restoreEntry(folder: string): Promise<void> {
  if (!(await hasPrevious(folder))) return;
  await remove(folder, parts);
  await move(join(folder, names.previous), folder);
  await remove(folder, [names.previous]);
}

/** Writes a build's inputs, and clears the way for its output. */
export async function beginEntry(
  folder: string,
  manifest: Manifest,
  inputs: Files,
  headers: HeaderCopy,
): Promise<void> {
  await writeFiles(folder, { [names.manifest]: await manifestText(manifest) });
  await remove(folder, [...outputs, headerFolder, names.stubScript]);
  for (const path of headers.includePaths) await mkdir(join(folder, path), { recursive: true });
  await writeFiles(folder, { ...inputs, ...headers.files });
}

export async function finishEntry(folder: string, manifest: Manifest, files: Files): Promise<void> {
  await writeFiles(folder, { ...files, [names.manifest]: await manifestText(manifest) });
  if (manifest.binary) await remove(folder, [names.previous]);
}
