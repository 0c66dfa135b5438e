import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as esbuild from 'esbuild';
import * as vite from 'vite';
import { expect, test, vi } from 'vitest';
import { runNode } from '../support/child.js';
import { needs } from '../support/prerequisites.js';
import {
  appTools,
  deploy,
  firstRun,
  imports,
  projectWith,
  requires,
  tool,
  work,
  worked,
} from './project.js';

needs(appTools);
// webpack's minifier is slow on a busy machine.
vi.setConfig({ testTimeout: 400_000 });

const main = `${work}
  work({ isolateCompiler: !!process.env.ISOLATE }).then(console.log, ({ message }) => console.log(message));`;
const app = () => projectWith({ 'app.mjs': imports + main, 'app.cjs': requires + main });
const koffi = ['node_modules/koffi', 'node_modules/@koromix'];

const withEsbuild =
  (options, entry = 'app.mjs') =>
  async (project, file) => {
    const outfile = join(project, file);
    const usual = { bundle: true, platform: 'node', minify: true, keepNames: true, outfile };
    const { warnings } = await esbuild.build({
      entryPoints: [join(project, entry)],
      ...usual,
      ...options,
    });
    expect(warnings).toEqual([]);
  };

const withWebpack = (options) => async (project, file) => {
  const webpack = promisify(createRequire(import.meta.url)(tool('webpack')));
  const module = file.endsWith('.mjs');
  const stats = await webpack({
    mode: 'production',
    target: 'node20',
    context: project,
    entry: './app.mjs',
    experiments: { outputModule: module },
    output: { path: project, filename: file, chunkFilename: file.replace('main', '[id]'), module },
    ...options,
  });
  expect(stats.toString('errors-warnings')).toMatch(/^webpack compiled successfully/);
};

const withVite = (root, file) =>
  vite.build({
    root,
    configFile: false,
    logLevel: 'error',
    ssr: { noExternal: true },
    build: {
      ssr: 'app.mjs',
      outDir: 'out',
      rollupOptions: { output: { entryFileNames: file.replace('out/', '') } },
    },
  });

const run = (cwd, file, env = {}) => runNode([file], { cwd, env: { ...firstRun(), ...env } });
const success = { code: 0, stdout: `${worked}\n`, stderr: '' };

test.each([
  ['esbuild, to an ES module', 'mjs', withEsbuild({ format: 'esm' })],
  ['esbuild, from CommonJS to an old one', 'cjs', withEsbuild({ target: 'es2020' }, 'app.cjs')],
  ['webpack', 'cjs', withWebpack()],
  ['webpack, to an ES module', 'mjs', withWebpack({ optimization: { minimize: false } })],
  ['Vite', 'mjs', withVite],
])('a bundle by %s needs no setting, and runs with koffi beside it', async (_by, type, bundle) => {
  const [project, file] = [app(), `out/main.${type}`];
  await bundle(project, file);
  expect(await run(deploy(project, ['out', ...koffi]), file)).toMatchObject(success);
});

test('a bundle starts child processes if the package is beside it, and says what it lacks', async () => {
  const [project, file] = [app(), 'out/main.cjs'];
  await withWebpack({
    externals: { koffi: 'commonjs koffi' },
    optimization: { minimize: false },
  })(project, file);
  const cwd = deploy(project, ['out', 'node_modules']);
  expect(await run(cwd, file, { ISOLATE: '1' })).toMatchObject(success);
  rmSync(join(cwd, 'node_modules/clhost'), { recursive: true });
  expect((await run(cwd, file, { ISOLATE: '1' })).stdout).toContain('mark clhost as external');
  rmSync(join(cwd, 'node_modules'), { recursive: true });
  expect((await run(cwd, file)).stderr).toContain('Ship node_modules/koffi and');
});

test('a bundle finds koffi where only clhost leads to it, as under pnpm', async () => {
  const project = app();
  await withEsbuild()(project, 'out/main.cjs');
  const cwd = deploy(project, ['out', 'node_modules']);
  mkdirSync(join(cwd, 'store'));
  renameSync(join(cwd, 'node_modules'), join(cwd, 'store/node_modules'));
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync('../store/node_modules/clhost', join(cwd, 'node_modules/clhost'));
  expect(await run(cwd, 'out/main.cjs')).toMatchObject(success);
});

test('a single-executable application runs with koffi beside it', async () => {
  const cwd = projectWith({
    'app.mjs': imports + main,
    'sea.json': '{ "main": "main.cjs", "output": "blob", "disableExperimentalSEAWarning": true }',
  });
  await withEsbuild()(cwd, 'main.cjs');
  copyFileSync(process.execPath, join(cwd, 'app'));
  const fuse = ['--sentinel-fuse', 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2'];
  for (const args of [
    ['--experimental-sea-config', 'sea.json'],
    [tool('postject/dist/cli.js'), 'app', 'NODE_SEA_BLOB', 'blob', ...fuse],
  ])
    expect(await runNode(args, { cwd })).toMatchObject({ code: 0 });
  const executable = join(deploy(cwd, ['app', ...koffi]), 'app');
  const env = { ...process.env, ...firstRun() };
  expect(execFileSync(executable, { env, encoding: 'utf8', timeout: 60_000 })).toBe(`${worked}\n`);
});
