/** Which vendor libraries are registered, in the order of the Khronos loader. */
import { readdir, readFile, stat } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { types } from 'node:util';
import { presentDriverKeys, readRegistryKey, type RegistryKey } from '../ffi/internal.js';
import { exists } from './locate.js';
import type { Variables } from './settings.js';
import { readSpare } from './spare.js';

export interface Vendor {
  /** The variable, file or registry key that names the library. */
  readonly source: string;
  readonly library: string;
  /** What it must be started with. */
  readonly parameters?: Variables;
  /** Whether it is used only where no other driver has a device. */
  readonly spare?: true;
}

/** An entry that gave no platform, or a part of one that could not be used. */
export interface Skipped {
  readonly source: string;
  readonly library?: string;
  readonly reason: string;
}

export function reasonOf(error: unknown): string {
  return types.isNativeError(error) || error instanceof Error ? error.message : String(error);
}

const defaultFolder = '/etc/OpenCL/vendors';
const maxIcdFileSize = 64 * 1024;
export const libraryName = /\.(so[.\d]*|dylib|dll)$/i;

async function fromIcdFile(source: string): Promise<Vendor | Skipped> {
  const noText = { source, reason: 'It is not a short text file that names a library.' };
  try {
    const stats = await stat(source);
    if (!stats.isFile() || stats.size > maxIcdFileSize) return noText;
    const bytes = await readFile(source);
    // Windows PowerShell's `>` writes UTF-16. Trimming takes a byte-order mark too.
    const text = bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8');
    const [line = ''] = text.trim().split(/[\r\n\0]/);
    const library = line.trim();
    if (/\p{Cc}/u.test(library)) return noText;
    return library
      ? { source, library }
      : { source, reason: 'It is empty; it must name a library.' };
  } catch (error) {
    return { source, reason: reasonOf(error) };
  }
}

async function fromFolder(folder: string): Promise<(Vendor | Skipped)[]> {
  try {
    const files = (await readdir(folder)).filter((name) => /\.icd$/i.test(name)).sort();
    return await Promise.all(files.map((name) => fromIcdFile(join(folder, name))));
  } catch (error) {
    return [{ source: folder, reason: reasonOf(error) }];
  }
}

/** Khronos takes a folder here. ocl-icd, the usual loader on Linux, also takes a file or a library. */
async function fromVendorsVariable(value: string): Promise<(Vendor | Skipped)[]> {
  const stats = await stat(value).catch(() => undefined);
  if (stats?.isDirectory()) return fromFolder(value);
  if (/\.icd$/i.test(value)) {
    return [await fromIcdFile(/[\\/]/.test(value) ? value : join(defaultFolder, value))];
  }
  return libraryName.test(value)
    ? [{ source: 'OCL_ICD_VENDORS', library: value }]
    : fromFolder(value);
}

/** An application can be anywhere, so its `.icd` files may name a library relative to themselves. */
async function relocated(entry: Vendor | Skipped): Promise<Vendor | Skipped> {
  const library = entry.library && resolve(dirname(entry.source), entry.library);
  return library && (await exists(library)) ? { ...entry, library } : entry;
}

/** What an application means by a path: a library, an `.icd` file, a folder of those, or a spare. */
export async function fromPath(path: string, source: string): Promise<(Vendor | Skipped)[]> {
  const stats = await stat(path).catch(() => undefined);
  if (stats?.isDirectory()) {
    const spare = await readSpare(path);
    if (spare) return [spare];
    const entries = await Promise.all((await fromFolder(path)).map(relocated));
    return entries.length > 0 ? entries : [{ source: path, reason: 'It has no .icd file.' }];
  }
  return [
    /\.icd$/i.test(path) ? await relocated(await fromIcdFile(path)) : { source, library: path },
  ];
}

const vendorsKey = String.raw`SOFTWARE\Khronos\OpenCL\Vendors`;
const classesKey = String.raw`SYSTEM\CurrentControlSet\Control\Class`;
/** Display adapters and software components. */
const deviceClasses = [
  '{4d36e968-e325-11ce-bfc1-08002be10318}',
  '{5c4c3332-344d-483c-8739-259e934c9cc8}',
];

/** The registry keeps the keys of adapters that were removed, so only those that are `present` count. */
export function fromRegistry(
  read: (path: string) => RegistryKey | undefined,
  present: (deviceClass: string) => readonly string[],
): Vendor[] {
  const adapters = deviceClasses
    .flatMap((deviceClass) => present(deviceClass).map((key) => `${classesKey}\\${key}`))
    .flatMap((path) => {
      const names = read(path)?.get('OpenCLDriverName');
      return typeof names === 'object' ? names.map((library) => ({ path, library })) : [];
    });
  const enabled = [...(read(vendorsKey) ?? [])]
    .filter(([, value]) => value === 0)
    .map(([library]) => ({ path: vendorsKey, library }));
  return [...adapters, ...enabled].map(({ path, library }) => ({
    source: `HKLM\\${path}`,
    library,
  }));
}

export async function findVendors(): Promise<(Vendor | Skipped)[]> {
  const { OCL_ICD_FILENAMES = '', OCL_ICD_VENDORS } = process.env;
  const named = OCL_ICD_FILENAMES.split(delimiter)
    .map((library) => ({ source: 'OCL_ICD_FILENAMES', library: library.trim() }))
    .filter(({ library }) => library);
  if (OCL_ICD_VENDORS) return [...named, ...(await fromVendorsVariable(OCL_ICD_VENDORS))];
  if (process.platform === 'win32')
    return [...named, ...fromRegistry(readRegistryKey, presentDriverKeys)];
  const registered = await fromFolder(defaultFolder);
  // A container may have a driver and no such folder.
  const absent = registered[0]?.source === defaultFolder && !(await exists(defaultFolder));
  return absent ? named : [...named, ...registered];
}
