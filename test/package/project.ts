/** A user's project, with clhost installed as npm would leave it, and the tools within reach. */
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { modulesOf } from '../../scripts/setup/npm.js';
import { root } from '../support/child.js';
import { folderWith, writeFiles } from '../support/folders.js';

export const appTools = 'the tools that apps are built with';
export const tool = (path) => join(realpathSync(modulesOf('app-tools')), path);

const { packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
const dependencies = Object.keys(packages).filter((path) => {
  const { dev, devOptional, os = [process.platform], cpu = [process.arch] } = packages[path];
  return (
    path && !dev && !devOptional && os.includes(process.platform) && cpu.includes(process.arch)
  );
});

function copy(paths, from, to) {
  for (const path of paths)
    cpSync(join(from, path), join(to, path), { recursive: true, verbatimSymlinks: true });
}

/** Copies, since tools treat what is behind a link as the project's own source. */
export function installInto(folder) {
  copy(['package.json', 'dist'], root, join(folder, 'node_modules/clhost'));
  copy(dependencies, root, folder);
  return folder;
}

export function projectWith(files) {
  const folder = mkdtempSync(join(dirname(tool('.')), 'project-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, { 'package.json': '{}', ...files });
  return installInto(folder);
}

/** Takes some of a project's files to another machine, where the project is not. */
export function deploy(project, paths) {
  const folder = folderWith();
  copy(paths, project, folder);
  rmSync(project, { recursive: true });
  return folder;
}

/** The variables of a first run: nothing is cached, and new drivers are probed. */
export const firstRun = () => ({
  XDG_CACHE_HOME: folderWith(),
  CLHOST_LIBRARY_ROOT: undefined,
  CLHOST_PROBE_DRIVERS: undefined,
  NODE_OPTIONS: undefined,
  NODE_PATH: undefined,
  FORCE_COLOR: '0',
});

/**
 * The function `work`, which gives `worked`. It needs each kind of thread, the library, and the parts
 * and packages that are loaded late. With `isolateCompiler` it needs a child process too.
 */
export const work = `
  async function work(options) {
    const context = await clhost.createContext(options);
    const { kernels } = await context.build('kernel void f(global int *x) { x[get_global_id(0)] += 2; }');
    const x = await context.upload(new Int32Array(1 << 22).fill(5));
    kernels.f({ global: x.length }, x);
    const last = (await x.read()).at(-1);
    const total = await algorithms.sum(await context.upload(Int32Array.of(1, 2, 3)));
    await context.close();
    const xml = await (async () => clhost.parseBoardDescription('<a'))().catch(({ message }) => message);
    return [last, total, xml.includes('XML')].join();
  }`;
export const worked = '7,6,true';

export const imports = `import * as clhost from 'clhost';
  import * as algorithms from 'clhost/algorithms';`;
export const requires = `const clhost = require('clhost');
  const algorithms = require('clhost/algorithms');`;
