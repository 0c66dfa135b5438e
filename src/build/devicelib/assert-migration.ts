/**
 * clhost 0.1 made the key of a program that asserts from its source with the additions in it. Where
 * nothing can be compiled, such an entry must still be found, so it is looked for by that source.
 */
import { join } from 'node:path';
import { readIfThere } from '../../base/files.js';
import { normalText } from '../../language/headers.js';
import type { CompileRequest } from '../../language/toolchain.js';
import type { Device } from '../../runtime/device/index.js';
import type { Settings } from '../../settings/index.js';
import { entryFolder, keysIn, recipeFor, searchedRoots, type Recipe } from '../library/index.js';
import { names } from '../toolchain/index.js';
import { assertLibrary } from './assert.js';

const additions = [
  'AND_PARAMETER',
  'ONLY_PARAMETER',
  'AND_ARGUMENT',
  'ONLY_ARGUMENT',
  'OWN_SYMBOL',
].map((name) => `CLHOST_${name}`);
const added = new RegExp(` (${additions.join('|')}) `, 'g');

/** A list that was `(void)` has lost that word. */
const plain = (source: string): string =>
  normalText(source)
    .replace(added, '')
    .replace(/\bvoid(?=\s*\))/g, '');

/** `current` is the recipe of `request`. It is kept unless only an entry of 0.1 has the program. */
export async function storedRecipe(
  device: Device,
  request: CompileRequest,
  current: Recipe,
  settings: Settings,
): Promise<Recipe> {
  const roots = searchedRoots(settings);
  const sourceIn = async (root: string, key: string): Promise<string | undefined> =>
    (
      await readIfThere(join(entryFolder(root, key), names.source)).catch(() => undefined)
    )?.toString();
  // The header was another, too. A binary needs nothing of it but the record, which is the same.
  const withoutHeader = ({ headers, ...recipe }: Recipe): Recipe => {
    const inclusions = headers.inclusions.filter(
      ({ name }) => name.slice(1, -1) !== assertLibrary.name,
    );
    return { ...recipe, headers: { ...headers, inclusions } };
  };
  for (const root of roots) if (await sourceIn(root, current.key)) return withoutHeader(current);
  const wanted = plain(request.source);
  const defines = [...request.defines, ...additions.map((name) => [name, ''] as const)];
  for (const root of roots) {
    for (const key of await keysIn(root)) {
      const stored = (await sourceIn(root, key)) ?? '';
      // For an external compiler, the device libraries follow the source.
      const end = stored.indexOf(`\n\n#line 1 "${request.libraries?.[0]?.name ?? '\0'}"\n`);
      const source = end < 0 ? stored : stored.slice(0, end);
      if (plain(source) !== wanted) continue;
      const earlier = await recipeFor(
        device,
        { ...request, source, defines },
        settings.compileCommand,
      );
      if (earlier.key === key) return withoutHeader(earlier);
    }
  }
  return current;
}
