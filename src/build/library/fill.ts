/** Writing an entry. The manifest goes last and has the binary's checksum, so a torn entry is a miss. */
import { copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { sha256 } from '../../base/checksum.js';
import { writeFiles } from '../../base/files.js';
import { warnOnce } from '../../base/warning.js';
import { copyHeaders, headerFolder } from '../../language/header-copy.js';
import { headerDifference, scanHeaders } from '../../language/headers.js';
import type {
  Compiled,
  CompileFailure,
  CompileRequest,
  CompileResult,
} from '../../language/toolchain.js';
import { binaryNames, names, type Toolchain } from '../toolchain/index.js';
import { builtOf, hasPrevious, lookUp, type Built } from './entry.js';
import type { Library } from './library.js';
import { lockEntry } from './lock.js';
import { manifestText, type Manifest } from './manifest.js';
import { entryFolder, orWarn } from './root.js';
import { makeRoomFor } from './upkeep.js';

/** Outputs are deleted before the manifest, since a binary without one would pass for an entry of Intel's. */
const outputs = [...binaryNames, names.receipt, names.stub];
const parts = [...outputs, headerFolder, names.script, names.stubScript, names.manifest];

async function remove(folder: string, list: readonly string[]): Promise<void> {
  for (const name of list) await rm(join(folder, name), { recursive: true, force: true });
}

/** The files that prove a binary whole are copied first, so it is valid wherever a kill leaves it. */
async function move(from: string, to: string): Promise<void> {
  const listed = await readdir(from);
  const proofs: string[] = [names.manifest, names.receipt];
  for (const name of new Set([...proofs, ...parts].filter((part) => listed.includes(part))))
    await (proofs.includes(name) ? copyFile : rename)(join(from, name), join(to, name));
}

/** A sound binary may have taken hours, so it is kept until a rebuild has given another. */
async function setAside(folder: string): Promise<void> {
  await remove(folder, [names.previous]);
  await mkdir(join(folder, names.previous));
  await move(folder, join(folder, names.previous));
}

/** Brings back what was set aside, if anything was. The failed build's log stays. */
async function restore(folder: string): Promise<void> {
  if (!(await hasPrevious(folder))) return;
  await remove(folder, parts);
  await move(join(folder, names.previous), folder);
  await remove(folder, [names.previous]);
}

/** The steps "compile" and "store" of one build. */
export class Filling {
  /** `compile` gets the entry's folder if it is to work there. */
  constructor(
    private readonly library: Omit<Library, 'fill'>,
    private readonly request: CompileRequest,
    private readonly toolchain: Toolchain,
    private readonly compile: (folder?: string) => Promise<CompileResult>,
  ) {}

  async run(signal?: AbortSignal): Promise<Built | CompileFailure> {
    const { settings, recipe, refused, file } = this.library;
    const { libraryRoot: root, cacheLimit } = settings;
    if (!root) return this.#built(await this.compile());
    const folder = entryFolder(root, recipe.key);
    // An external compiler may take hours, so waiting for another is better than starting a second.
    const waiting = { file, signal, givesUp: !this.toolchain.worksInFolder };
    const unlock = await orWarn(settings, () => lockEntry(folder, waiting));
    if (!unlock) return this.#built(await this.compile());
    try {
      const entry = await lookUp(root, recipe, this.toolchain);
      if (entry.state === 'built' && !refused.has(entry.checksum)) return builtOf(entry);
      if (entry.state === 'newer') return this.#built(await this.compile());
      if (!recipe.headers.certain && !recipe.headers.readsClock) {
        const message = `The headers of ${basename(file)} cannot be traced, so it is compiled in every run that can compile, and no other run notices a change to them. Name headers whole, and give their folders in includePaths.`;
        warnOnce('CLHOST_HEADERS', recipe.key, message);
      }
      const replacing = this.toolchain.worksInFolder
        ? this.#compileInPlace(folder, entry.state === 'different')
        : this.#compileAndStore(folder);
      return this.#built(await replacing.finally(() => this.#makeRoom(root, cacheLimit)));
    } finally {
      await unlock();
    }
  }

  #built(result: CompileResult): Built | CompileFailure {
    if ('status' in result) return result;
    return { ...result, origin: 'compiler', foreign: !this.toolchain.reportsSignatures };
  }

  async #makeRoom(root: string, limit: number | undefined): Promise<void> {
    const { settings, recipe } = this.library;
    if (limit !== undefined)
      await orWarn(settings, () => makeRoomFor(root, recipe.key, limit)).catch(() => undefined);
  }

  async #compileAndStore(folder: string): Promise<CompileResult> {
    const result = await this.compile(folder);
    // A driver may have no binary to give.
    if (!('status' in result) && result.binary?.length !== 0)
      await orWarn(this.library.settings, () => this.#store(folder, result));
    return result;
  }

  /** The compiler writes over the entry. If the entry was `sound`, a failure brings it back. */
  async #compileInPlace(folder: string, sound: boolean): Promise<CompileResult> {
    const { settings } = this.library;
    let result: CompileResult | undefined;
    try {
      const ready = await orWarn(settings, async () => {
        if (sound) await setAside(folder);
        await this.#writeInputs(folder);
        return true;
      });
      return ready ? (result = await this.#compileAndStore(folder)) : await this.compile();
    } finally {
      if (!result || 'status' in result) await orWarn(settings, () => restore(folder));
    }
  }

  async #writeManifest(folder: string, outcome?: Partial<Manifest>): Promise<void> {
    const { recipe, file } = this.library;
    const text = await manifestText({
      ...recipe,
      headers: recipe.headers.inclusions,
      state: 'building',
      name: basename(file),
      command: this.toolchain.command,
      signatures: null,
      log: '',
      binary: null,
      ...outcome,
    });
    await writeFiles(folder, { [names.manifest]: text });
  }

  /** It also clears the way for the output. */
  async #writeInputs(folder: string): Promise<void> {
    const { request, toolchain, library } = this;
    const headers = copyHeaders(library.recipe.headers, [...request.includePaths, process.cwd()]);
    const scripts = await toolchain.scripts(request, headers.includePaths);
    await this.#writeManifest(folder);
    await remove(folder, [...outputs, headerFolder, names.stubScript]);
    for (const path of headers.includePaths) await mkdir(join(folder, path), { recursive: true });
    await writeFiles(folder, { [names.source]: request.source, ...scripts, ...headers.files });
  }

  async #store(folder: string, { binary, file, log, signatures }: Compiled): Promise<void> {
    const { inclusions } = await scanHeaders(this.request);
    // A header that was edited during the build may or may not be in the binary.
    if (headerDifference(this.library.recipe.headers.inclusions, inclusions, false)) return;
    file ??= binaryNames[1];
    if (binary && !this.toolchain.worksInFolder) {
      await this.#writeInputs(folder);
      await writeFiles(folder, { [names.log]: log, [file]: binary });
    }
    await this.#writeManifest(folder, {
      state: binary ? 'built' : 'recorded',
      signatures: signatures ?? null,
      log,
      binary: binary ? { file, sha256: await sha256(binary) } : null,
    });
    if (binary) await remove(folder, [names.previous]);
  }
}
