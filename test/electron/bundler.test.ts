import { mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { root, runNode } from '../support/child.js';
import { folderWith } from '../support/folders.js';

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

/** Runs a bundle in a folder that has koffi, and nothing else of clhost's. */
async function runBundled(contents, file, options) {
  const cwd = folderWith();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(
    realpathSync(join(root, 'node_modules/koffi')),
    join(cwd, 'node_modules/koffi'),
    'junction',
  );
  await build({
    stdin: { contents, resolveDir: root },
    outfile: join(cwd, file),
    bundle: true,
    platform: 'node',
    external: ['koffi'],
    logLevel: 'error',
    ...options,
  });
  return runNode([file], { cwd, env: { FORCE_COLOR: '0', NODE_PATH: undefined } });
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
