/** The error for a program that must come from a library, and is in none. */
import { basename, isAbsolute, join as joinPath } from 'node:path';
import { join, quote } from 'shlex';
import { CL, OpenCLError } from '../../../ffi/index.js';
import { LibraryMiss } from '../../language/build-error.js';
import type { CompileRequest } from '../../language/toolchain.js';
import type { Device } from '../../runtime/device/index.js';
import { names } from '../toolchain/index.js';
import { differences, type Unusable } from './entry.js';
import { isExternal, readManifest } from './manifest.js';
import type { Recipe } from './recipe.js';
import { entryFolder, keysIn } from './root.js';

export interface Miss extends Unusable {
  readonly root: string;
}

/** The same source counts for most, then the same file name, then the fewest differences. */
async function nearestEntry(
  roots: readonly string[],
  recipe: Recipe,
  name: string,
): Promise<string | undefined> {
  let best: { distance: number; text: string } | undefined;
  for (const root of roots) {
    for (const key of await keysIn(root)) {
      const folder = entryFolder(root, key);
      const manifest = await readManifest(folder).catch(() => 'unreadable');
      if (typeof manifest === 'string' || key === recipe.key) continue;
      const found = differences(manifest, recipe);
      const otherSource = manifest.sourceSha256 !== recipe.sourceSha256;
      const distance = found.length + (otherSource ? (manifest.name === name ? 10 : 20) : 0);
      if (best && best.distance <= distance) continue;
      best = { distance, text: `The nearest entry, ${folder}, was built ${found.join('; ')}.` };
    }
  }
  return best?.text;
}

interface Source {
  readonly file: string;
  readonly request: CompileRequest;
  readonly device: Device;
}

function commandThatBuilds({ file, request, device }: Source, root: string): string {
  if (!isAbsolute(file) || request.output || request.constants) {
    const variables = `CLHOST_COMPILER_MODE=offline-create-library CLHOST_LIBRARY_ROOT=${quote(root)}`;
    return `${variables} ${join(['node', ...process.argv.slice(1)])}\nIf the program passes compilerMode or libraryRoot as options, change those instead.`;
  }
  const flags = request.options ? [`--flags=${request.options}`] : [];
  // A sub-device's id holds only in its own process, and it shares its parent's entries.
  const id = device.id.replace(/(\.\d+)+$/, '');
  return join(['npx', 'clhost', 'build', file, ...flags, '--device', id, '--library', root]);
}

export async function missError(
  misses: readonly Miss[],
  recipe: Recipe,
  source: Source,
): Promise<OpenCLError> {
  const roots = misses.map(({ root }) => root);
  // An entry that is there, but of no use, says more than one that is missing.
  const worst = misses.find(({ state }) => state !== 'missing') ?? misses[0];
  if (!worst) {
    const message = `${source.device.name} has no compiler. Set compileCommand, or use a library or loadBinary`;
    return new OpenCLError('CL_COMPILER_NOT_AVAILABLE', message);
  }
  const { root, state, manifest } = worst;
  const hasScript = manifest ? isExternal(manifest) : state === 'unfinished';
  const command =
    hasScript && state !== 'different'
      ? join(['sh', joinPath(entryFolder(root, recipe.key), names.script)])
      : commandThatBuilds(source, root);
  const details = [
    ...misses.map((miss) => `The entry ${entryFolder(miss.root, recipe.key)} ${miss.problem}.`),
    state === 'missing' &&
      ((await nearestEntry(roots, recipe, basename(source.file))) ?? 'No other entry is near it.'),
    `To make it, run this where there is a compiler for the device:\n  ${command}`,
  ];
  const text = details.filter(Boolean).join('\n');
  return new LibraryMiss(
    CL.BUILD_PROGRAM_FAILURE,
    `${source.file} is not in the library, and this context does not compile`,
    text,
  );
}
