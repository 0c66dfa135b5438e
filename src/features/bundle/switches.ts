/** The variables that change what a bundle does, for debugging. They are read when it is registered. */
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { OpenCLError } from '../../../ffi/index.js';
import { sha256 } from '../../base/checksum.js';
import { readWholeFile } from '../../base/files.js';
import { readCompileOptions } from '../../build/program/index.js';
import { bare, type BundleImageFormat, type StoredImage } from '../../format/bundle-image.js';
import { constantIds, readSpirv } from '../../format/spirv.js';
import { variable } from '../../settings/index.js';

export interface Switches {
  readonly flags: readonly string[] | undefined;
  readonly linkFlags: readonly string[] | undefined;
  readonly dumpFolder: string | undefined;
}

const extensions: Readonly<Record<BundleImageFormat, string>> = {
  native: 'bin',
  spirv: 'spv',
  llvm: 'bc',
  source: 'cl',
};

function flagsIn(name: string): readonly string[] | undefined {
  const flags = variable(name);
  if (flags === undefined) return undefined;
  const { words, includePaths } = readCompileOptions({ flags }, name);
  return [...words, ...includePaths.map((path) => `-I${path}`)];
}

export function readSwitches(): Switches {
  const folder = variable('CLHOST_DUMP_IMAGES');
  return {
    flags: flagsIn('CLHOST_COMPILE_OPTIONS'),
    linkFlags: flagsIn('CLHOST_LINK_OPTIONS'),
    dumpFolder: folder && resolve(folder),
  };
}

/** The module that serves every name in place of `images`. It keeps their names for its constants. */
export async function substituteFor(
  images: readonly StoredImage[],
): Promise<StoredImage | undefined> {
  const path = variable('CLHOST_USE_KERNEL_SPV');
  if (!path) return undefined;
  const code = await readWholeFile(path, 'registerBundle').catch((cause: unknown) => {
    const message = `CLHOST_USE_KERNEL_SPV names a file that cannot be read: ${(cause as Error).message}`;
    throw new OpenCLError('CL_INVALID_VALUE', message, { cause });
  });
  const named = Object.fromEntries(images.flatMap(({ constants }) => Object.entries(constants)));
  const constants = { ...named, ...constantIds(readSpirv(code, path)) };
  return { ...bare, name: basename(path), format: 'spirv', constants, code };
}

/** Part of the checksum is in the file's name, so that images of one name do not overwrite each other. */
export async function dumpImage(
  folder: string,
  { name, format, code, headers }: StoredImage,
): Promise<void> {
  const stem = `${name.replace(/[^\w-]/g, '_').slice(0, 100)}.${(await sha256(code)).slice(0, 8)}`;
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, `${stem}.${extensions[format]}`), code);
  for (const [header, text] of Object.entries(headers)) {
    const path = join(folder, `${stem}.headers`, header);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  }
}
