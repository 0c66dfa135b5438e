import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** A file of `dist/`. It is found through the package, since a bundler may have moved this module. */
export function packageFile(path: string): string {
  const here = (import.meta as Partial<ImportMeta>).url ?? __filename; // None in a CommonJS bundle.
  const manifest = createRequire(here).resolve('clhost/package.json');
  return join(dirname(manifest), 'dist', path);
}
