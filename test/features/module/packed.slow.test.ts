/** From the packed package to a typed, bundled and running program, as a new project goes. */
import { cpSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build as esbuild } from 'esbuild';
import { build as vite } from 'vite';
import { beforeAll, expect, test, vi } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { run } from '../../package/outside.js';
import { scratchFolder } from '../../scripts/setup/scratch.js';
import { root, runNode } from '../../support/child.js';
import { writeFiles } from '../../support/folders.js';
import { files, printed, program, sources } from './support.js';

vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

const folder = scratchFolder();
const [clone, cwd] = [join(folder, 'clone'), join(folder, 'my project')];

const uses = (module) => `
  import { createContext, type Context } from 'clhost';
  import { load, Body } from '${module}';
  ${program}
  export async function mistakes(context: Context, body: Body): Promise<number> {
    const { kernels } = await load(context);
    const [range, bodies] = [{ global: 1 }, context.allocate(Body, 1)];
    // @ts-expect-error There is no such kernel.
    kernels.mvoe(range);
    // @ts-expect-error A typedef in a header makes this a buffer of floats.
    kernels.weights(range, bodies, context.allocate('int', 1));
    // @ts-expect-error A field is missing.
    kernels.move(range, bodies, { time: 1 });
    // @ts-expect-error A field is misspelt.
    Body.encode({ position: [0, 0, 0], mas: 1 });
    return body.mass;
  }`;

const compilerOptions = {
  strict: true,
  declaration: true,
  isolatedDeclarations: true,
  verbatimModuleSyntax: true,
  noUnusedLocals: true,
  module: 'nodenext',
  target: 'es2022',
  rootDir: 'src',
  outDir: 'dist',
  types: ['node'],
  typeRoots: [join(root, 'node_modules/@types')],
};

beforeAll(async () => {
  // Without its scripts, packing leaves the build alone. test/package/ packs from a fresh clone.
  writeFiles(clone, { 'package.json': JSON.stringify({ ...manifest, scripts: {} }) });
  cpSync(join(root, 'dist'), join(clone, 'dist'), { recursive: true });
  await run(clone, 'npm', 'pack', '--pack-destination', folder);
  writeFiles(cwd, {
    ...files,
    'package.json': '{ "type": "module" }',
    'tsconfig.json': JSON.stringify({ compilerOptions, include: ['src'] }),
    'src/main.ts': uses('./kernels.js'),
    'src/declared.ts': uses('../plain/kernels.js'),
  });
  await run(
    cwd,
    'npm',
    'install',
    join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.tgz')),
    ),
  );
  for (const module of ['src/kernels.ts', 'plain/kernels.js'])
    await run(
      cwd,
      'npx',
      '--no',
      '--',
      'clhost',
      'build',
      ...sources,
      '--module',
      module,
      '--no-native',
    );
  rmSync(join(cwd, 'kernels'), { recursive: true });
});

test('tsc checks the launches of both kinds of module, and its output runs', async () => {
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  expect(await runNode([tsc], { cwd })).toMatchObject({ code: 0, stdout: '' });
  expect(existsSync(join(cwd, 'dist/kernels.d.ts'))).toBe(true);
  for (const file of ['dist/main.js', 'dist/declared.js'])
    expect(await runNode([file], { cwd })).toMatchObject({ stdout: printed });
});

test.each(['esm', 'cjs'])(
  'esbuild joins it and clhost into one minified file: %s',
  async (format) => {
    const outfile = join(cwd, format === 'esm' ? 'app.mjs' : 'app.cjs');
    const entryPoints = [join(cwd, 'src/main.ts')];
    await esbuild({
      entryPoints,
      outfile,
      format,
      bundle: true,
      minify: true,
      platform: 'node',
      external: ['koffi'],
      logLevel: 'error',
    });
    expect(await runNode([outfile], { cwd })).toMatchObject({ stdout: printed });
  },
);

test('Vite builds it for Node', async () => {
  await vite({
    root: cwd,
    configFile: false,
    logLevel: 'error',
    build: { ssr: 'src/main.ts', outDir: 'vite' },
  });
  expect(await runNode(['vite/main.js'], { cwd })).toMatchObject({ stdout: printed });
});
