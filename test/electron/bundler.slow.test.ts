import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { root, runNode } from '../support/child.js';
import { folderWith } from '../support/folders.js';

const koffi = join(root, 'node_modules/koffi');

// Building, and transfers of this size, each need a thread.
const program = `
  import { createContext } from 'clhost';
  (async () => {
    const context = await createContext();
    const { kernels } = await context.build('kernel void f(global int *x) { x[get_global_id(0)] += 2; }');
    const x = await context.upload(new Int32Array(1 << 22).fill(5));
    kernels.f({ global: x.length }, x);
    console.log((await x.read()).at(-1));
    await context.close();
  })();`;

/** Runs a bundle in a folder that has no packages but `installed`. */
async function runBundled(contents, file, options, installed = { koffi }) {
  const cwd = folderWith();
  mkdirSync(join(cwd, 'node_modules'));
  for (const [name, path] of Object.entries(installed))
    symlinkSync(path, join(cwd, 'node_modules', name));
  await build({
    stdin: { contents, resolveDir: root },
    outfile: join(cwd, file),
    bundle: true,
    platform: 'node',
    external: ['koffi'],
    logLevel: 'error',
    ...options,
  });
  return runNode([file], {
    cwd,
    env: { CLHOST_LIBRARY_ROOT: join(cwd, 'library'), FORCE_COLOR: '0', NODE_PATH: undefined },
  });
}

test.each([
  ['ES module', 'app.mjs', { format: 'esm' }],
  ['CommonJS', 'app.cjs', { format: 'cjs' }],
  ['minified', 'app.mjs', { format: 'esm', minify: true, keepNames: true }],
  ['down-levelled', 'app.cjs', { format: 'cjs', minify: true, keepNames: true, target: 'es2020' }],
])('a bundle starts its threads and launches a kernel: %s', async (_name, file, options) => {
  expect(await runBundled(program, file, options)).toMatchObject({
    code: 0,
    stdout: '7\n',
    stderr: '',
  });
});

const diagnosis = `
  import { diagnose } from 'clhost';
  diagnose().then(() => console.log('diagnosed'), (error) => console.log(error.message));`;

test.each([
  ['app.mjs', 'esm'],
  ['app.cjs', 'cjs'],
])(
  '%s starts child processes if the package is beside it, and else says what to do',
  async (file, format) => {
    const beside = await runBundled(diagnosis, file, { format }, { koffi, clhost: root });
    expect(beside.stdout).toBe('diagnosed\n');
    expect((await runBundled(diagnosis, file, { format })).stdout).toContain(
      'mark clhost as external',
    );
  },
);

test('a bundle has the packages that are loaded late', async () => {
  const contents = `
    import { parseBoardDescription } from 'clhost';
    (async () => parseBoardDescription('<a'))().catch((error) => console.log(error.message));`;
  expect((await runBundled(contents, 'app.cjs', { format: 'cjs' })).stdout).toContain('XML');
});
