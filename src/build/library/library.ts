/** The libraries of a context, as one build uses them. Writing and upkeep load when they are needed. */
import { randomUUID } from 'node:crypto';
import { utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { debuglog } from 'node:util';
import { sha256 } from '../../base/checksum.js';
import { BuildError } from '../../language/build-error.js';
import type { CompileFailure, CompileRequest, CompileResult } from '../../language/toolchain.js';
import type { Device } from '../../runtime/device/index.js';
import { traced, type Settings } from '../../settings/index.js';
import { names, type Compilation, type Toolchain } from '../toolchain/index.js';
import { builtOf, lookUp, type Built } from './entry.js';
import type { Miss } from './miss.js';
import type { Recipe } from './recipe.js';
import { entryFolder, searchedRoots } from './root.js';
import type { ProgramLibrary } from './upkeep.js';

export type { LibraryEntry, ProgramLibrary, PruneOptions, VerifiedEntry } from './upkeep.js';

export type Compile = (compilation: Compilation) => Promise<CompileResult>;

const debug = debuglog('clhost');

export class Library {
  /** The checksums of the stored binaries that the driver has refused. */
  readonly refused = new Set<string>();
  readonly #misses: Miss[] = [];

  /** `file` is what messages call the source. There is no `toolchain` if the build may not compile. */
  constructor(
    readonly settings: Settings,
    readonly recipe: Recipe,
    readonly file: string,
    readonly toolchain: Toolchain | undefined,
  ) {}

  /** Searches each library in turn. An entry counts as found only once `load` has taken it. */
  async find<Result>(load: (built: Built) => Promise<Result>): Promise<Result | undefined> {
    const { file, recipe } = this;
    for (const root of searchedRoots(this.settings)) {
      const found = await traced(
        'library',
        'library look-up',
        () => this.#findIn(root, load),
        (hit) => ({ name: `library ${hit ? 'hit' : 'miss'}`, file, root, key: recipe.key }),
      );
      if (found) return found;
    }
    return undefined;
  }

  /** Compiles and stores, unless another process has done so by the time that the entry is free. */
  async fill(
    request: CompileRequest,
    toolchain: Toolchain,
    compile: Compile,
    { signal, onLog }: Compilation,
  ): Promise<Built | CompileFailure> {
    const [{ Filling }, salt] = await Promise.all([import('./fill.js'), this.salt()]);
    return new Filling(this, request, toolchain, (folder) => {
      debug('compiling %s as %s', this.file, this.recipe.key);
      return compile({ signal, onLog, salt, folder });
    }).run(signal);
  }

  /** Differs whenever the headers may, since a driver's own cache does not look at them. */
  async salt(): Promise<string | undefined> {
    const { inclusions, certain } = this.recipe.headers;
    if (!certain) return randomUUID();
    return inclusions.length > 0 ? sha256(JSON.stringify(inclusions)) : undefined;
  }

  /** Why the program is in no library, and what would put it there. */
  async missError(request: CompileRequest, device: Device): Promise<Error> {
    const { missError } = await import('./miss.js');
    return missError(this.#misses, this.recipe, { file: this.file, request, device });
  }

  async #findIn<Result>(
    root: string,
    load: (built: Built) => Promise<Result>,
  ): Promise<Result | undefined> {
    const { key } = this.recipe;
    const entry = await lookUp(root, this.recipe, this.toolchain);
    debug('%s: %s in %s %s', this.file, key, root, 'problem' in entry ? entry.problem : 'is there');
    if (entry.state !== 'built') return void this.#misses.push({ ...entry, root });
    // The time of an entry's manifest is that of its last use.
    const [manifest, now] = [join(entryFolder(root, key), names.manifest), new Date()];
    const ours = !!this.toolchain && root === this.settings.libraryRoot;
    const noted = ours && utimes(manifest, now, now).catch(() => undefined);
    try {
      return (await Promise.all([load(builtOf(entry)), noted]))[0];
    } catch (error) {
      if (!(error instanceof BuildError)) throw error;
      this.refused.add(entry.checksum);
      const problem = `was refused by the driver (${error.code})`;
      return void this.#misses.push({ root, state: 'damaged', problem });
    }
  }
}

/** The library at `root`; by default the one that a context for an ordinary device would use. */
export async function openLibrary(root?: string | URL): Promise<ProgramLibrary> {
  return (await import('./upkeep.js')).openForUpkeep(root);
}
