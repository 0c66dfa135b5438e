/** Finds the files of installed packages, also from inside a bundle. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

// Imported in the usual way, webpack would replace its results with look-ups of its own modules.
const { createRequire } = process.getBuiltinModule('node:module');

function commonJsFile(): string | undefined {
  // webpack takes `typeof __filename` for 'string', also where there is none.
  try {
    return __filename;
  } catch {
    return undefined;
  }
}

const url = (import.meta as Partial<ImportMeta>).url;

/**
 * Where this code may be, the likeliest first. A CommonJS bundle has no `import.meta`, and webpack
 * writes the path that the source had on the machine that built it. That leaves the main script.
 */
export const whereabouts = [
  url && existsSync(new URL(url)) ? url : undefined,
  ...[commonJsFile(), process.argv[1]].map((path) => path && resolve(path)),
].filter((place): place is string => !!place);

/** As `require.resolve`, from the first of `places` that has it. */
export function findInstalled(specifier: string, places = whereabouts): string | undefined {
  for (const place of places) {
    try {
      return createRequire(place).resolve(specifier);
    } catch {
      continue;
    }
  }
  return undefined;
}

/** A `require` that no bundler follows. */
export const loadInstalled = (file: string): unknown => createRequire(file)(file);
