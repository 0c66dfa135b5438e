/** The steps "compile" and "store", which happen under the lock of the program's entry. */
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { debuglog } from 'node:util';
import { sha256 } from '../../base/checksum.js';
import { makeRoomFor } from '../library/cache.js';
import { lookUp, type Standard, type Stored } from '../library/entry.js';
import { binaryNames, entryFolder, isSystemError, names, writeFiles } from '../library/files.js';
import { copyHeaders } from '../../language/header-copy.js';
import { headerDifference, scanHeaders } from '../../language/headers.js';
import { lockEntry } from '../library/lock.js';
import type { Manifest } from '../library/manifest.js';
import type { Recipe } from '../library/recipe.js';
import { beginEntry, finishEntry, restoreEntry, setEntryAside } from '../library/store.js';
import type { Settings } from '../../settings/settings.js';
import { withHeadersOnDisk } from '../../language/embedded.js';
import type {
  Compiled,
  CompileRequest,
  CompileResult,
  Control,
  Toolchain,
} from '../../language/toolchain.js';
import { warnOnce } from '../../base/warning.js';

export interface Order {
  readonly request: CompileRequest;
  /** The source's file name. */
  readonly name: string;
  readonly recipe: Recipe;
  readonly toolchain: Toolchain;
  readonly settings: Settings;
  readonly standard: Standard;
  /** The checksums of stored binaries that the driver has refused. */
  readonly refused: ReadonlySet<string>;
}

const debug = debuglog('clhost');

/** A library that cannot be written to costs the caching, unless filling it is the whole purpose. */
async function orWarn<Result>(
  { libraryRoot, compilerMode }: Settings,
  write: () => Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await write();
  } catch (error) {
    if (!isSystemError(error) || compilerMode === 'offline-create-library') throw error;
    const root = String(libraryRoot);
    warnOnce(
      'CLHOST_LIBRARY',
      root,
      `Cannot store programs in ${root}, so they will be compiled again in each run: ${error.message}. Free some space, or set CLHOST_LIBRARY_ROOT.`,
    );
    return undefined;
  }
}

function manifestOf({ recipe, name, toolchain }: Order): Manifest {
  const headers = recipe.headers.inclusions;
  return {
    ...recipe,
    headers,
    state: 'building',
    name,
    command: toolchain.command,
    signatures: null,
    log: '',
    binary: null,
  };
}

async function begin(order: Order, folder: string): Promise<void> {
  const { request, recipe, toolchain } = order;
  const headers = copyHeaders(recipe.headers, [...request.includePaths, process.cwd()]);
  const inputs = {
    [names.source]: request.source,
    ...toolchain.scripts(request, headers.includePaths),
  };
  await beginEntry(folder, manifestOf(order), inputs, headers);
}

async function store(
  order: Order,
  folder: string,
  { binary, file, log, signatures }: Compiled,
): Promise<void> {
  const { recipe, request, toolchain } = order;
  const edited = headerDifference(
    recipe.headers.inclusions,
    (await scanHeaders(request)).inclusions,
    false,
  );
  if (edited) {
    debug('not stored, as %s since the build began', edited);
    return;
  }
  const stored = binary && { file: file ?? binaryNames[1], sha256: await sha256(binary) };
  const state = binary ? 'built' : 'recorded';
  const manifest = {
    ...manifestOf(order),
    state,
    signatures: signatures ?? null,
    log,
    binary: stored ?? null,
  } as const;
  // An external compiler has left its output in the folder. The driver's has touched nothing so far.
  const inMemory = binary && !toolchain.command;
  if (inMemory) await begin(order, folder);
  await finishEntry(
    folder,
    manifest,
    inMemory ? { [names.log]: log, [binaryNames[1]]: binary } : {},
  );
}

async function compile(
  { request, recipe, toolchain, name }: Order,
  control: Control,
): Promise<CompileResult> {
  debug('compiling %s as %s', name, recipe.key);
  const { inclusions, certain } = recipe.headers;
  const salt = !certain
    ? randomUUID()
    : inclusions.length
      ? await sha256(JSON.stringify(inclusions))
      : undefined;
  const compileIn = (folder?: string): Promise<CompileResult> =>
    withHeadersOnDisk(request, (plain) => toolchain.compile(plain, { ...control, salt, folder }));
  if (control.folder || !toolchain.command) return compileIn(control.folder);
  const folder = await mkdtemp(join(tmpdir(), 'clhost-'));
  try {
    await writeFiles(folder, { [names.source]: request.source });
    return await compileIn(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function compileInto(order: Order, folder: string, control: Control): Promise<CompileResult> {
  const result = await compile(order, { ...control, folder });
  if (!('status' in result)) await orWarn(order.settings, () => store(order, folder, result));
  return result;
}

/** An external compiler writes over the entry. If the entry was `sound`, a failure brings it back. */
async function compileInPlace(
  order: Order,
  folder: string,
  control: Control,
  sound: boolean,
): Promise<CompileResult> {
  let result: CompileResult | undefined;
  const prepare = async (): Promise<true> => {
    if (sound) await setEntryAside(folder);
    await begin(order, folder);
    return true;
  };
  try {
    if (!(await orWarn(order.settings, prepare))) return await compile(order, control);
    return (result = await compileInto(order, folder, control));
  } finally {
    if (!result || 'status' in result) await orWarn(order.settings, () => restoreEntry(folder));
  }
}

function warnOfUntraceableHeaders({ name, recipe }: Order): void {
  warnOnce(
    'CLHOST_HEADERS',
    recipe.key,
    `The headers of ${name} cannot be traced, so it is compiled in every run that can compile, and no other run notices a change to them. Name headers whole, and give their folders in includePaths.`,
  );
}

/** Call it with the entry's lock held. `sound`: the entry has a binary that is worth keeping. */
async function replaceEntry(
  order: Order,
  root: string,
  control: Control,
  sound: boolean,
): Promise<CompileResult> {
  const { recipe, toolchain, settings } = order;
  const folder = entryFolder(root, recipe.key);
  if (!recipe.headers.certain) warnOfUntraceableHeaders(order);
  try {
    if (!toolchain.command) return await compileInto(order, folder, control);
    return await compileInPlace(order, folder, control, sound);
  } finally {
    const { cacheLimit } = settings;
    if (cacheLimit !== undefined)
      await orWarn(settings, () => makeRoomFor(root, recipe.key, cacheLimit)).catch(
        () => undefined,
      );
  }
}

/** Gives the stored entry instead, if another process built it while this one waited for the lock. */
export async function compileAndStore(
  order: Order,
  control: Control & { readonly signal: AbortSignal },
): Promise<CompileResult | Stored> {
  const { recipe, settings, standard, refused } = order;
  const root = settings.libraryRoot;
  if (!root) return compile(order, control);
  const folder = entryFolder(root, recipe.key);
  const unlock = await orWarn(settings, () => lockEntry(folder, control.signal));
  if (!unlock) return compile(order, control);
  try {
    const entry = await lookUp(root, recipe, standard);
    if (entry.state === 'built' && !refused.has(entry.checksum)) return entry;
    if (entry.state === 'newer') return await compile(order, control);
    return await replaceEntry(order, root, control, entry.state === 'different');
  } finally {
    await unlock();
  }
}
