/**
 * Writes the JavaScript of `dist/`; `tsc` adds the declarations. Node takes a millisecond or two to
 * import a file, so all that `import 'clhost'` needs is joined into one. What is imported dynamically
 * stays apart.
 */
import { readdirSync, rmSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { build, type BuildOptions, type OutputOptions } from 'rolldown';
import manifest from '../package.json' with { type: 'json' };
import { forJest, licencesOf } from './build/jest.js';
import { pointerToTracedFile, writeTracedFile } from './build/tracers.js';
import { inCheckout } from './setup/checkout.js';

const sourceOf = (output: string): string => output.replace(/^(\.\/)?dist\/(.*)js$/, '$2ts');

const { './service/page': page, './service/preload': preload, ...forNode } = manifest.exports;
const published = Object.values(forNode).flatMap((entry) =>
  typeof entry === 'string' ? [] : [entry.default],
);
/** What a child process or a thread is started with. */
const startedIn = (folder: string): string[] =>
  readdirSync(inCheckout(folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => /-(process|thread)\.ts$/.test(file))
    .map((file) => join(folder, file));

/** Each source keeps its path. Sources that are built together share their modules' state. */
function together(sources: readonly string[], output: OutputOptions): BuildOptions {
  return {
    cwd: inCheckout('.'),
    input: Object.fromEntries(sources.map((file) => [file.replace(/\.c?ts$/, ''), file])),
    platform: 'node',
    external: (id, importer) => importer !== undefined && /^[\w@#]/.test(id) && !isAbsolute(id),
    transform: { target: 'node20' },
    moduleTypes: { '.cl': 'text' },
    output: {
      dir: 'dist',
      keepNames: true,
      comments: false,
      minifyInternalExports: false,
      ...output,
    },
  };
}

const scripts = { runtime: startedIn('src'), light: startedIn('icd') };

rmSync(inCheckout('dist'), { recursive: true, force: true });
await build([
  together([...[...published, manifest.bin.clhost].map(sourceOf), ...scripts.runtime], {
    chunkFileNames: 'parts/[name].js',
    // Not in the core, which starts sooner without Node's child processes.
    postFooter: ({ name }) => (name === 'child' ? pointerToTracedFile : ''),
    codeSplitting: { groups: [{ name: 'core', test: inCheckout('src/index.ts') }] },
  }),
  // These start sooner without the runtime.
  together(scripts.light, { chunkFileNames: 'icd/parts/[name].js' }),
  // A page can import this without a bundler, so it has the one package that it needs inside.
  {
    ...together([sourceOf(page.default)], {
      postFooter: ({ moduleIds }) => licencesOf(moduleIds),
    }),
    platform: 'browser',
    external: [],
  },
  ...[...Object.values(manifest.imports), preload].map((output) =>
    together([sourceOf(output)], { format: 'cjs', entryFileNames: '[name].cjs' }),
  ),
  forJest(together(published.map(sourceOf), {})),
]);
writeTracedFile([...scripts.runtime, ...scripts.light]);
