/** Reading an entry. Nothing leaves here that has not been checked against what its builder noted. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { sha256 } from '../../base/checksum.js';
import { isSystemError, readIfThere } from '../../base/files.js';
import { intelIdentity, intelSignatures } from '../../format/intel/index.js';
import { headerDifference } from '../../language/headers.js';
import type { Compiled } from '../../language/toolchain.js';
import { binaryNames, names, readBinary, type Toolchain } from '../toolchain/index.js';
import { isExternal, readManifest, type Manifest } from './manifest.js';
import { serves, type Recipe } from './recipe.js';
import { entryFolder } from './root.js';

export interface Stored {
  readonly state: 'built';
  readonly binary: Uint8Array;
  readonly checksum: string;
  /** None if Intel's tools made the entry. */
  readonly manifest: Manifest | undefined;
}

export interface Unusable {
  readonly state:
    'missing' | 'unfinished' | 'failed' | 'unreadable' | 'damaged' | 'newer' | 'different';
  /** Completes "The entry ...". */
  readonly problem: string;
  readonly manifest?: Manifest;
}

/** What a build gives, from a compiler or from an entry. */
export interface Built extends Compiled {
  readonly origin: 'compiler' | 'library';
  /** An external compiler made it, so it may differ from what its source says. */
  readonly foreign: boolean;
  /** Whether clhost 0.2 or earlier stored it. */
  readonly isOld?: boolean;
  /** The headers that an entry was built from, which a shipped application may no longer have. */
  readonly headers?: Manifest['headers'];
}

export function builtOf({ binary, manifest }: Stored): Built {
  const { log = '', headers } = manifest ?? {};
  const signatures = manifest?.signatures ?? intelSignatures(binary);
  const foreign = !manifest || isExternal(manifest);
  return { binary, signatures, log, headers, origin: 'library', foreign, isOld: !manifest?.twins };
}

export async function hasPrevious(folder: string): Promise<boolean> {
  return (await readdir(folder).catch((): string[] => [])).includes(names.previous);
}

/** A binary that was built outside clhost vouches for itself by a receipt, or by the key inside it. */
async function readBuiltElsewhere(
  folder: string,
  key: string,
  manifest?: Manifest,
): Promise<Stored | Unusable> {
  const binary = await readBinary(folder);
  const receipt = (await readIfThere(join(folder, names.receipt), 1024))?.toString();
  if (!binary || receipt === '') {
    const begun = manifest ?? (await readIfThere(join(folder, names.source)));
    const problem = begun
      ? `has no binary yet: its ${names.script} has not run to its end`
      : 'is missing';
    return { state: begun ? 'unfinished' : 'missing', problem, manifest };
  }
  const checksum = await sha256(binary.bytes);
  const { board, hash } = intelIdentity(binary.bytes);
  const named = board !== undefined && hash === key && board === (manifest?.board ?? board);
  const received = manifest && binary.bytes.length > 0 && receipt?.startsWith(checksum);
  if (manifest && receipt ? received : named) {
    return { state: 'built', binary: binary.bytes, checksum, manifest };
  }
  const problem = `is damaged: ${binary.file} is not whole, or not the file that was built for it`;
  return { state: 'damaged', problem, manifest };
}

async function read(folder: string, key: string): Promise<Stored | Unusable> {
  const [manifest, usual] = await Promise.all([
    readManifest(folder),
    readIfThere(join(folder, binaryNames[1])),
  ]);
  if (manifest === 'missing') return readBuiltElsewhere(folder, key);
  if (manifest === 'newer')
    return { state: manifest, problem: 'was written by a later clhost. Upgrade clhost' };
  if (manifest === 'damaged' || manifest.key !== key) {
    return { state: 'damaged', problem: `is damaged: ${names.manifest} was cut short or altered` };
  }
  if (manifest.state === 'recorded') return readBuiltElsewhere(folder, key, manifest);
  const binary =
    manifest.binary &&
    (manifest.binary.file === binaryNames[1]
      ? usual
      : await readIfThere(join(folder, manifest.binary.file)));
  const checksum = binary && (await sha256(binary));
  if (binary && checksum === manifest.binary.sha256) {
    return { state: 'built', binary, checksum: manifest.binary.sha256, manifest };
  }
  // Someone may have run an external compiler's build.cmd since.
  const rebuilt = isExternal(manifest) && (await readIfThere(join(folder, names.receipt)));
  if (rebuilt) return readBuiltElsewhere(folder, key, manifest);
  if (!manifest.binary) {
    const state = (await hasPrevious(folder)) ? 'unfinished' : 'failed';
    return { state, problem: 'has no binary: its build failed or is not over', manifest };
  }
  const problem = `is damaged: ${manifest.binary.file} ${binary ? 'was cut short or altered' : 'is gone'}`;
  return { state: 'damaged', problem, manifest };
}

export function readEntry(root: string, key: string, inside = ''): Promise<Stored | Unusable> {
  return read(join(entryFolder(root, key), inside), key).catch((error: unknown) => {
    if (!isSystemError(error)) throw error;
    return { state: 'unreadable', problem: `cannot be read: ${error.message}` };
  });
}

/**
 * The ways in which a manifest is not for this recipe, each of which completes "It was built ...". With
 * a `toolchain` at hand, any doubt is a miss, and so is the work of another compiler.
 */
export function differences(manifest: Manifest, recipe: Recipe, toolchain?: Toolchain): string[] {
  const contrast = (what: string, then: string, now: string): string[] =>
    then === now ? [] : [`${what} ${then || 'none'}, this is ${now || 'none'}`];
  const [then, now] = [manifest.target, recipe.target];
  const where =
    then && now
      ? [
          ...contrast('for platform', then.platform, now.platform),
          ...contrast('for device', then.device, now.device),
          ...contrast('for driver', then.driver, now.driver),
        ]
      : contrast('for board', manifest.board, recipe.board);
  const sameSource = manifest.sourceSha256 === recipe.sourceSha256;
  const header =
    sameSource && headerDifference(manifest.headers, recipe.headers.inclusions, !toolchain);
  return [
    ...where,
    ...contrast('with options', manifest.options, recipe.options),
    ...contrast('with variables', manifest.environment.join(' '), recipe.environment.join(' ')),
    ...(toolchain?.finishes
      ? contrast('by compiler', manifest.command ?? '', toolchain.command ?? '')
      : []),
    ...(sameSource ? [] : [`from other source (${manifest.name})`]),
    ...(header ? [`earlier, and ${header}`] : []),
  ];
}

function objections({ manifest, binary }: Stored, recipe: Recipe, toolchain?: Toolchain): string[] {
  if (!manifest) {
    const { board = '' } = intelIdentity(binary);
    return board === recipe.board ? [] : [`for board ${board}`];
  }
  const found = differences(manifest, recipe, toolchain);
  if (toolchain && !recipe.headers.certain) found.push('from headers that cannot be traced');
  if (toolchain && !isExternal(manifest) && !serves(manifest.twins, recipe.twins))
    found.push(manifest.twins ? 'with other checks' : 'by an earlier clhost, with fewer checks');
  return found;
}

function judge(entry: Stored | Unusable, recipe: Recipe, toolchain?: Toolchain): Stored | Unusable {
  const found = entry.state === 'built' ? objections(entry, recipe, toolchain) : [];
  if (found.length === 0) return entry;
  return { state: 'different', problem: `was built ${found.join('; ')}`, manifest: entry.manifest };
}

/** While a rebuild is not over, and after it was killed, the entry that it set aside still serves. */
export async function lookUp(
  root: string,
  recipe: Recipe,
  toolchain?: Toolchain,
): Promise<Stored | Unusable> {
  const entry = await readEntry(root, recipe.key);
  if (entry.state === 'built' || !(await hasPrevious(entryFolder(root, recipe.key))))
    return judge(entry, recipe, toolchain);
  const previous = judge(await readEntry(root, recipe.key, names.previous), recipe, toolchain);
  return previous.state === 'built' ? previous : entry;
}
