import { spawn } from 'node:child_process';
import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runNode, runScript } from '../../support/child.js';
import { writeFiles } from '../../support/folders.js';
import { projectWith } from '../../support/project.js';
import { build, command, files, printed, program, sources } from './support.js';

test('a module runs with no other file, by import and by require, and takes constants', async () => {
  const cwd = projectWith({ ...files, 'old/package.json': '{ "type": "commonjs" }' });
  expect(await build(cwd, ...sources, '--module', 'out/kernels.mjs')).toMatchObject({
    code: 0,
    stdout: 'Wrote out/kernels.mjs\n  kernels: move, weights\n  structs: Body, Step\n',
  });
  await build(cwd, ...sources, '--module', 'old/kernels.js', '--no-native');
  rmSync(join(cwd, 'kernels'), { recursive: true });
  expect(
    ['out/kernels.d.mts', 'old/kernels.d.ts'].every((file) => existsSync(join(cwd, file))),
  ).toBe(true);
  const imported = `import { createContext } from 'clhost'; import { load, Body } from './out/kernels.mjs';`;
  const env = { CLHOST_COMPILER_MODE: 'offline' };
  expect(await runScript(imported + program, { cwd, env })).toMatchObject({ stdout: printed });
  const required = `const { createContext } = require('clhost'), { load, Body } = require('./old/kernels.js');`;
  const scaled = program.replace('load(context)', 'load(context, { constants: { SCALE: 0 } })');
  expect((await runNode(['--eval', required + scaled], { cwd })).stdout).toContain('[1,2,3]');
});

test('--check follows the sources, the options and the module itself, and needs no device', async () => {
  const cwd = projectWith(files);
  const check = async (...more) => {
    const args = [command, 'build', ...sources, '--module', 'k.js', '--check', ...more];
    const { code, stdout, stderr } = await runNode(args, {
      cwd,
      env: { CLHOST_DEVICE: 'none such' },
    });
    return `${code} ${stdout}${stderr}`;
  };
  const edit = (file, change) =>
    writeFiles(cwd, { [file]: change(readFileSync(join(cwd, file), 'utf8')) });
  expect(await check()).toMatch(/^1 k.js: missing/);
  await build(cwd, ...sources, '--module', 'k.js');
  edit('kernels/types.h', (text) => text.replaceAll('\n', '\r\n'));
  edit('k.js', (text) => text.replaceAll('\n', '\r\n').replaceAll('"', "'"));
  expect(await check()).toBe('0 k.js: up to date\n');
  expect(await check('-D', 'SCALE=2')).toMatch(/^1 k.js: out of date/);
  edit('k.d.ts', (text) => text.replace('mass', 'mess'));
  expect(await check()).toMatch(/^1 k.js: out of date/);
  edit('k.d.ts', (text) => text.replace('mess', 'mass'));
  edit('kernels/types.h', (text) => text.replace('flags[2]', 'flags[3]'));
  expect(await check()).toMatch(/^1 k.js: out of date/);
});

test('--watch follows headers that appear, break and are replaced, and keeps the last good module', async () => {
  const cwd = projectWith({ 'k.cl': '#include "in/a.h"\nkernel void NAME(int a) {}' });
  const child = spawn(
    process.execPath,
    [command, 'build', 'k.cl', '--module', 'k.ts', '--watch', '--no-native'],
    { cwd },
  );
  onTestFinished(() => child.kill());
  let output = '';
  child.stderr.on('data', (text) => (output += text));
  const next = async (changes = {}) => {
    for (const [name, text] of Object.entries(changes)) {
      writeFiles(cwd, { [`${name}~`]: text });
      renameSync(join(cwd, `${name}~`), join(cwd, name));
    }
    await expect.poll(() => output, { timeout: 100_000 }).toContain('Watching for changes.');
    return [output, (output = '')][0];
  };
  const module = () => readFileSync(join(cwd, 'k.ts'), 'utf8');
  expect(await next()).toContain(`${join(cwd, 'k.cl')}:1:10: error:`);
  await next({ 'in/b.h': '#define NAME first', 'in/a.h': '#include "b.h"' });
  expect(module()).toContain('"first"');
  expect(await next({ 'in/b.h': '#define NAME second\nint f() { return oops; }' })).toContain(
    `${join(cwd, 'in/b.h')}:2:18: error: use of undeclared identifier 'oops'\n  2 | int f()`,
  );
  expect(module()).toContain('"first"');
  expect(await next({ 'in/c.h': '\n#if 1', 'in/b.h': '#include "c.h"' })).toContain(
    `${join(cwd, 'in/c.h')}:2:1: error: #if without #endif`,
  );
  await next({ 'in/c.h': '#define NAME second' });
  expect(module()).toContain('"second"');
});

test.each([
  [['k.cl', '--module', 'mine.ts'], /mine.ts was not written by/],
  [['k.cl', '--module', 'other.cl'], /such as kernels.ts/],
  [['k.cl', '--check'], /go with --module/],
  [['k.cl', '--module', 'k.ts', '--bundle', 'b'], /cannot be used with/],
  [['gone.cl', '--module', 'k.ts'], /gone.cl/],
  [['twins.cl', '--module', 'k.ts'], /'A' and 'struct A' are different types/],
  [['none.cl', '--module', 'k.ts'], /no kernel/],
  [['k.cl', 'same.cl', '--module', 'k.ts'], /same.cl:1:13: error: redefinition of 'f'/],
])('refuses %j, and writes nothing', async (args, message) => {
  const kernel = 'kernel void f(int a) {}';
  const cwd = projectWith({
    'k.cl': kernel,
    'same.cl': kernel,
    'none.cl': 'int f() { return 1; }',
    'twins.cl':
      'typedef struct { int i; } A; struct A { long l; }; kernel void f(A a, struct A b) {}',
    'mine.ts': '// mine',
  });
  expect(await build(cwd, ...args)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
  expect([readFileSync(join(cwd, 'mine.ts'), 'utf8'), existsSync(join(cwd, 'k.ts'))]).toEqual([
    '// mine',
    false,
  ]);
});

test('a reader that leaves early neither stops the command nor makes it fail', async () => {
  const cwd = projectWith({ 'k.cl': 'kernel void f(int a) {}' });
  const child = spawn(process.execPath, [command, 'build', 'k.cl', '--library', 'library'], {
    cwd,
  });
  child.stdout.destroy();
  expect(await new Promise((resolve) => child.on('exit', resolve))).toBe(0);
});
