import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root, runNode } from '../../../support/child.js';
import { folderWith, writeFiles } from '../../../support/folders.js';
import { errorsIn } from './compiler.js';

const types = (cwd, ...args) =>
  runNode([join(root, 'dist/src/cli/main.js'), 'types', ...args], { cwd });
const fill = 'kernel void fill(global int *x) {}';

test('declares what macros, typedefs and headers hide, so that the compiler checks it', async () => {
  const cwd = folderWith({
    'include/real.h': 'typedef SCALAR real; typedef struct { int a; } Pair;',
    'mes noyaux/été.cl': `\uFEFF#include "real.h"\r
      #define KERNEL(name) kernel void name\r
      KERNEL(scale)(real in, global const real *x, local int *class, Pair p, global Pair *q) {}\r
      KERNEL(new)(void) {}`,
  });
  const file = join('mes noyaux', 'été.cl');
  expect(await types(cwd, file, '-I', 'include', '-D', 'SCALAR=float')).toMatchObject({
    code: 0,
    stdout: `${file}.d.ts: written\n`,
  });
  const uses = `
    import type { Kernels } from ${JSON.stringify(join(cwd, `${file}.js`))};
    import type { Program } from 'clhost';
    const { kernels } = await context.buildFile<Kernels>('');
    const program: Program = await context.loadBinary<Kernels>(new Uint8Array());
    const [floats, ints] = [context.allocate('float', 1), context.allocate('int', 1)];
    const [range, group] = [{ global: 1 }, local('int', 1)];
    kernels.new(range);
    kernels.scale(range, 2, floats, group, Int32Array.of(1), ints);
    kernels.scale(range, 2, ints, group, Int32Array.of(1), ints);
    kernels.new(range, 1);
    kernels.old(range);`;
  expect(errorsIn(uses)).toEqual([
    expect.stringMatching(/Int32Array.*not assignable.*Float32Array/),
    expect.stringContaining('Expected 1 arguments, but got 2'),
    expect.stringContaining("'old' does not exist"),
  ]);
});

test('--check fails until the declarations match the kernels, and writes nothing', async () => {
  const cwd = folderWith({ 'a.cl': fill });
  const failure = (status) => ({
    code: 1,
    stderr: `a.cl.d.ts: ${status}. Run this command without --check.\n`,
  });
  expect(await types(cwd, 'a.cl', '--check')).toMatchObject(failure('missing'));
  expect(existsSync(join(cwd, 'a.cl.d.ts'))).toBe(false);

  await types(cwd, 'a.cl');
  const written = readFileSync(join(cwd, 'a.cl.d.ts'), 'utf8');
  const resaved = `\uFEFF${written.trim().replaceAll('\n', '\r\n')}`;
  writeFiles(cwd, { 'a.cl.d.ts': resaved, 'a.cl': fill.replace('{}', '{ *x = 1; }') });
  expect(await types(cwd, 'a.cl', '--check')).toMatchObject({ code: 0 });

  writeFiles(cwd, { 'a.cl': fill.replace('int', 'uint') });
  expect(await types(cwd, 'a.cl', '--check')).toMatchObject(failure('out of date'));
  expect(readFileSync(join(cwd, 'a.cl.d.ts'), 'utf8')).toBe(resaved);
});

test('reports each file that fails, does the others, and replaces no file of yours', async () => {
  const cwd = folderWith({
    'bad.cl': 'kernel f(',
    'own.cl': fill,
    'own.cl.d.ts': 'mine',
    'a.cl': fill,
  });
  const { code, stdout } = await types(cwd, 'bad.cl', 'absent.cl', 'own.cl', 'a.cl', '--json');
  expect(code).toBe(1);
  expect(JSON.parse(stdout).files).toMatchObject([
    { error: expect.stringContaining('bad.cl did not build') },
    { error: expect.stringContaining('absent.cl') },
    { error: expect.stringContaining('Move it away') },
    { file: 'a.cl', declarations: 'a.cl.d.ts', status: 'written' },
  ]);
  expect(readFileSync(join(cwd, 'own.cl.d.ts'), 'utf8')).toBe('mine');
});
