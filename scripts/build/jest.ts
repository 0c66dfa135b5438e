/**
 * Jest has a `require` of its own, which cannot load an ES module, so it gets a CommonJS build. No
 * other program does, since one that both imports and requires clhost would have two copies. In the
 * package's `exports`, bundlers lack the condition `node-addons`, and Node has `module-sync` too.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import type { BuildOptions } from 'rolldown';
import manifest from '../../package.json' with { type: 'json' };
import { inCheckout } from '../setup/checkout.js';

/** The licences of the packages that these modules are from, as a comment. */
export function licencesOf(modules: readonly string[]): string {
  const folders = modules.flatMap(
    (id) => /.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(id)?.[0] ?? [],
  );
  const files = [...new Set(folders)].flatMap((folder) =>
    readdirSync(folder)
      .filter((file) => /^licen[cs]e/i.test(file))
      .map((file) => join(folder, file)),
  );
  return files.map((file) => `/*!\n${readFileSync(file, 'utf8')}*/`).join('\n');
}

/** It takes the dependencies in, as several are ES modules too. */
export function forJest(options: BuildOptions): BuildOptions {
  return {
    ...options,
    external: (id) => isBuiltin(id) || id.startsWith('#') || id in manifest.peerDependencies,
    output: {
      ...options.output,
      dir: 'dist/commonjs',
      format: 'cjs',
      dynamicImportInCjs: false,
      entryFileNames: '[name].cjs',
      chunkFileNames: 'parts/[name].cjs',
      postFooter: ({ moduleIds }) => licencesOf(moduleIds),
      codeSplitting: { groups: [{ name: 'core', test: inCheckout('src/index.ts') }] },
    },
  };
}
