/** What an entry holds, and how it came to. docs/formats.md describes the file. */
import { join } from 'node:path';
import { sha256 } from '../../base/checksum.js';
import { readIfThere } from '../../base/files.js';
import type { Inclusion } from '../../language/headers.js';
import type { Signature } from '../../language/signature.js';
import { names } from '../toolchain/index.js';
import type { Recipe } from './recipe.js';

export interface Manifest extends Omit<Recipe, 'headers' | 'twins'> {
  /** None in an entry of version 0.2 or earlier. */
  readonly twins?: Recipe['twins'];
  /** `building`: a compiler is at work here, or was killed. `recorded`: `build.cmd` does the rest. */
  readonly state: 'building' | 'recorded' | 'built';
  /** The source's file name, for people. */
  readonly name: string;
  readonly headers: readonly Inclusion[];
  /** The external compiler, or null for the driver's. */
  readonly command: string | null;
  readonly signatures: readonly Signature[] | null;
  readonly log: string;
  readonly binary: { readonly file: string; readonly sha256: string } | null;
}

const version = 1;
const maxSize = 64 * 1024 * 1024;

/** Whether an external compiler builds the entry. */
export const isExternal = ({ command }: Manifest): boolean => command !== null;

export async function manifestText(manifest: Manifest): Promise<string> {
  const fields = { version, ...manifest };
  return `${JSON.stringify({ ...fields, checksum: await sha256(JSON.stringify(fields)) }, null, 2)}\n`;
}

/** `'newer'` is a manifest that a later clhost wrote. Its entry is left alone. */
export async function readManifest(
  folder: string,
): Promise<Manifest | 'missing' | 'damaged' | 'newer'> {
  const bytes = await readIfThere(join(folder, names.manifest), maxSize);
  if (!bytes) return 'missing';
  try {
    const { checksum, ...fields } = JSON.parse(new TextDecoder().decode(bytes)) as Record<
      string,
      unknown
    >;
    if (checksum !== (await sha256(JSON.stringify(fields)))) return 'damaged';
    return fields.version === version ? (fields as unknown as Manifest) : 'newer';
  } catch {
    return 'damaged';
  }
}
