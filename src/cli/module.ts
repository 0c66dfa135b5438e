/** `clhost build --module`, with `--check` and `--watch`. */
import { createHash } from 'node:crypto';
import { readFileSync, unwatchFile, watchFile, existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import {
  compileModule,
  readSources,
  replaceFile,
  SourceError,
  type ModuleSources,
} from '../features/module/index.js';
import type { Context } from '../index.js';
import { inputOptionsOf, type BundleFlags } from './bundle.js';
import { readSaved } from './declarations.js';
import { moduleText, type Dialect } from './module-text.js';

export interface ModuleFlags extends BundleFlags {
  readonly native: boolean;
  readonly check?: boolean;
  readonly watch?: boolean;
  readonly json?: boolean;
}

type Outputs = ReadonlyMap<string, Dialect>;
type OpenContexts = () => Promise<[Context, ...Context[]]>;

const heading = '// Written by `clhost build --module`. Run that again rather than edit this.';
const version = 1;
const pollMilliseconds = 200;

/** Node takes a `.js` file with `import` in it for a module, unless its package says otherwise. */
function isCommonJs(folder: string): boolean {
  const manifest = join(folder, 'package.json');
  if (existsSync(manifest)) return /"type"\s*:\s*"commonjs"/.test(readFileSync(manifest, 'utf8'));
  return dirname(folder) !== folder && isCommonJs(dirname(folder));
}

function outputsFor(path: string): Outputs {
  const [, stem, kind = '', language] = /^(.+)(?<!\.d)\.([cm]?)([jt])s$/.exec(path) ?? [];
  if (!stem)
    throw new Error(
      `--module takes the file to write, such as kernels.ts or kernels.js, and not '${path}'.`,
    );
  if (language === 't') return new Map([[path, 'typescript']]);
  const usesRequire = kind ? kind === 'c' : isCommonJs(dirname(resolve(path)));
  return new Map([
    [`${stem}.d.${kind}ts`, 'declarations'],
    [path, usesRequire ? 'commonjs' : 'module'],
  ]);
}

/** It ties a file's text to its sources. A formatter may change the layout and the punctuation. */
function stampOf({ checksum }: ModuleSources, text: string): string {
  const words = text.replace(/[^\w+/$]+/g, '');
  const hash = createHash('sha256')
    .update(checksum + words)
    .digest('hex');
  return `${heading}\n// Version ${version}, checksum ${hash.slice(0, 32)}\n`;
}

async function statusOf(
  outputs: Outputs,
  sources: ModuleSources,
): Promise<'up to date' | 'out of date' | 'missing'> {
  for (const path of outputs.keys()) {
    const saved = await readSaved(path);
    if (saved === undefined) return 'missing';
    const text = saved.replace(/^(.*\n){2}/, '');
    if (saved !== stampOf(sources, text) + text) return 'out of date';
  }
  return 'up to date';
}

class ModuleBuild {
  readonly #outputs: Outputs;

  constructor(
    private readonly path: string,
    private readonly files: readonly string[],
    private readonly flags: ModuleFlags,
  ) {
    this.#outputs = outputsFor(path);
  }

  read(): Promise<ModuleSources> {
    return readSources(this.files, inputOptionsOf(this.flags));
  }

  async check(): Promise<void> {
    const status = await statusOf(this.#outputs, await this.read());
    if (status === 'up to date' || this.flags.json)
      this.#report({ status }, `${this.path}: ${status}`);
    else console.error(`${this.path}: ${status}. Run this command without --check.`);
    if (status !== 'up to date') process.exitCode = 1;
  }

  async write(sources: ModuleSources, contexts: [Context, ...Context[]]): Promise<void> {
    for (const path of this.#outputs.keys()) {
      const saved = await readSaved(path);
      if (saved && !saved.includes(heading))
        throw new Error(
          `${path} was not written by \`clhost build --module\`. Move it away first.`,
        );
    }
    const compiled = await compileModule(sources, contexts, this.flags.native);
    if (compiled.warnings) console.error(compiled.warnings);
    for (const [path, dialect] of this.#outputs) {
      const text = `/* eslint-disable */\n${moduleText(compiled, dialect)}`;
      await replaceFile(path, stampOf(sources, text) + text);
    }
    const [kernels, structs] = [compiled.kernels, compiled.structs].map((list) =>
      list.map(({ name }) => name),
    ) as [string[], string[]];
    const lines = [
      `Wrote ${this.path}`,
      `  kernels: ${kernels.join(', ')}`,
      `  structs: ${structs.join(', ') || 'none'}`,
    ];
    this.#report({ status: 'written', kernels, structs }, lines.join('\n'));
  }

  /** Never ends. A failed build leaves the last good module in place. */
  async watch(contexts: [Context, ...Context[]]): Promise<never> {
    const watched = new Set<string>();
    let wake = (): void => undefined;
    let seen: string | undefined;
    for (let paths = this.files.map((file) => resolve(file)); ;) {
      const changed = new Promise<void>((done) => (wake = done));
      const outcome = await this.read().catch((error: unknown) => error as Error);
      if (!(outcome instanceof Error)) paths = [...outcome.paths];
      else if (outcome instanceof SourceError) paths = [...new Set([...paths, ...outcome.paths])];
      for (const path of watched)
        if (!paths.includes(path) && watched.delete(path)) unwatchFile(path);
      // Polling follows a path through an editor's renames, and before its folder exists.
      for (const path of paths.filter((path) => !watched.has(path))) {
        watchFile(path, { interval: pollMilliseconds }, () => wake());
        watched.add(path);
        // It may have changed between the reading and now.
        setTimeout(() => wake(), pollMilliseconds);
      }
      const state = outcome instanceof Error ? outcome.message : outcome.checksum;
      if (state !== seen) {
        seen = state;
        const written =
          outcome instanceof Error ? Promise.reject(outcome) : this.write(outcome, contexts);
        await written.catch((error: unknown) => console.error((error as Error).message));
        console.error('Watching for changes.');
      }
      await changed;
    }
  }

  #report(outcome: object, text: string): void {
    console.log(
      this.flags.json ? JSON.stringify({ module: this.path, ...outcome }, null, 2) : text,
    );
  }
}

export async function buildModule(
  path: string,
  files: readonly string[],
  flags: ModuleFlags,
  openContexts: OpenContexts,
): Promise<void> {
  const build = new ModuleBuild(path, files, flags);
  if (flags.check) return build.check();
  const contexts = await openContexts();
  await (flags.watch ? build.watch(contexts) : build.write(await build.read(), contexts));
  await Promise.all(contexts.map((context) => context.close()));
}
