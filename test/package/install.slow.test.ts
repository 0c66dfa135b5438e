import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { getDevice } from 'clhost';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { writePng } from '../../examples/image-pipeline/png.js';
import { samplePicture } from '../examples/reference.js';
import { expectNeonOf, loadPng } from '../examples/run.js';
import { scratchFolder } from '../scripts/setup/scratch.js';
import { root, runNode } from '../support/child.js';
import { run, snapshot } from './outside.js';

vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

const folder = scratchFolder();
const clone = join(folder, 'fresh clone');

const saxpy = `
  const context = await createContext();
  const { kernels } = await context.build(\`
    kernel void saxpy(float a, global const float *x, global float *y) {
      size_t i = get_global_id(0);
      y[i] += a * x[i];
    }\`);
  const x = await context.upload(new Float32Array([1, 2, 3]));
  const y = await context.upload(new Float32Array([4, 5, 6]));
  kernels.saxpy({ global: x.length }, 2, x, y);
  console.log(await y.read());`;
const close = 'await context.close();';
const imported = (body) => `import { createContext } from 'clhost';\n${body}`;
const required = (body) =>
  `const { createContext } = require('clhost');\n(async () => {${body}})();`;

beforeAll(() => snapshot(clone));

test('npm start works in a fresh clone, from a subfolder, and changes no tracked file', async () => {
  const original = samplePicture(21, 13);
  await writePng(join(clone, 'examples', 'mon été.png'), original);
  await run(join(clone, 'examples'), 'npm', 'start', 'mon été.png');
  expectNeonOf(original, loadPng(clone, 'out', 'mon été-neon.png'));
  expect(await run(clone, 'git', 'status', '--porcelain', '--', ':!examples/*.png')).toBe('');
});

async function makeTarball() {
  await run(clone, 'npm', 'install', '--include=dev', '--ignore-scripts');
  await run(clone, 'npm', 'pack', '--pack-destination', folder);
  return join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.tgz')),
  );
}

let tarball;
const pack = () => (tarball ??= makeTarball());

const check = async (tool, ...flags) =>
  run(root, join(root, 'node_modules/.bin', tool), await pack(), ...flags);

test('publint finds no fault in the packed package', async () => {
  expect(await check('publint', '--strict')).toContain('All good!');
});

// .attw.json allows `require` of an ES module, which every supported Node can do.
test('attw finds the types of the packed package, however it is imported', async () => {
  expect(await check('attw', '--format', 'ascii')).toMatch(/"clhost"\s+(.*: 🟢.*\n){3}/);
});

test('the packed package has the API reference', async () => {
  expect(await run(folder, 'tar', '-tzf', await pack())).toContain('package/docs/api/clhost.md');
});

describe.each([
  ['npm pack', pack],
  ['a git URL', () => `git+${pathToFileURL(clone)}`],
])('installed from %s', (source, locate) => {
  const project = join(folder, source);

  beforeAll(async () => {
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), '{}');
    await run(project, 'npm', 'install', '--prefer-offline', await locate());
  });

  test.each([
    ['import, with close', 'a.mjs', imported(saxpy + close)],
    ['import, without close', 'b.mjs', imported(saxpy)],
    ['require, with close', 'c.cjs', required(saxpy + close)],
    ['require, without close', 'd.cjs', required(saxpy)],
  ])('runs saxpy by %s, and exits by itself', async (_way, file, script) => {
    writeFileSync(join(project, file), script);
    const result = await runNode([file], { cwd: project, env: { FORCE_COLOR: '0' } });
    expect(result).toMatchObject({ code: 0, stdout: 'Float32Array(3) [ 6, 9, 12 ]\n' });
  });

  test('npx clhost devices lists the device', async () => {
    const listing = await run(project, 'npx', '--no', 'clhost', 'devices');
    expect(listing).toContain((await getDevice()).name);
  });

  test('npx clhost install-driver finds that there is one', async () => {
    const answer = await run(project, 'npx', '--no', 'clhost', 'install-driver');
    expect(answer).toContain((await getDevice()).name);
  });

  test("brings no install script, and none of the clone's scripts", () => {
    const installed = join(project, 'node_modules/clhost');
    const { scripts } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
    expect(Object.keys(scripts).filter((name) => name.endsWith('install'))).toEqual([]);
    expect(readdirSync(installed)).not.toContain('scripts');
  });

  test('type-checks in a strict project, by import and by require', async () => {
    const uses = `
      export async function main() {
        ${saxpy}
        const values: Float32Array = await y.read();
        // @ts-expect-error The element type flows through.
        await y.write(new Int32Array(values));
        // @ts-expect-error So do the kernel's parameters.
        kernels.saxpy({ global: 1 }, 2, x, y.as('int'));
        return { kernels, saxpy: kernels.saxpy };
      }
      export * as icd from 'clhost/icd';
      export * as ffi from 'clhost/ffi';`;
    const files = ['typed.mts', 'typed.cts'];
    for (const file of files) writeFileSync(join(project, file), imported(uses));
    const compilerOptions = {
      strict: true,
      noEmit: true,
      // Inferred types must have names that the package exports.
      declaration: true,
      module: 'nodenext',
      target: 'es2022',
      lib: ['es2022'],
      types: [],
      typeRoots: [join(root, 'node_modules/@types')],
    };
    writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
    const tsc = join(root, 'node_modules/typescript/bin/tsc');
    expect(await runNode([tsc], { cwd: project })).toMatchObject({ code: 0, stdout: '' });
  });
});
