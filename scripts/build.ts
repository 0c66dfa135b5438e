/**
 * Writes the JavaScript of `dist/`; `tsc` adds the declarations. Node takes about half a millisecond to
 * import a file, so the modules are joined into a few. What is imported dynamically stays apart.
 */
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { inCheckout } from './setup/checkout.js';

const sourceOf = (output: string): string => output.replace(/^(\.\/)?dist\/(.*)js$/, '$2ts');

const published = Object.values(manifest.exports).flatMap((entry) =>
  typeof entry === 'string' ? [] : [entry.default],
);
/** What a child process or a thread is started with. */
const started = ['icd', 'src'].flatMap((folder) =>
  readdirSync(inCheckout(folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => /-(process|thread)\.ts$/.test(file))
    .map((file) => join(folder, file)),
);

const common: BuildOptions = {
  absWorkingDir: inCheckout('.'),
  outbase: '.',
  outdir: 'dist',
  platform: 'node',
  target: 'node20',
};

rmSync(inCheckout('dist'), { recursive: true, force: true });
await build({
  ...common,
  entryPoints: [...[...published, manifest.bin.clhost].map(sourceOf), ...started],
  bundle: true,
  splitting: true,
  format: 'esm',
  packages: 'external',
  external: Object.keys(manifest.imports),
  chunkNames: 'parts/[name]-[hash]',
});
await build({
  ...common,
  entryPoints: Object.values(manifest.imports).map(sourceOf),
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
});
