import { readFileSync, renameSync, rmSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { createContext } from 'clhost';
import { afterEach, expect, test, vi } from 'vitest';
import { libraryKey } from '../../../src/build/library/recipe.js';
import { evaluate, root } from '../../support/child.js';
import { folderWith, writeFiles } from '../../support/folders.js';
import { buildAndRun, buildAndRunScript, entriesIn, giving } from '../../support/libraries.js';

afterEach(() => vi.unstubAllEnvs());

/** A project, and a way to build its `main.cl` with `first` and `second` on the include path. */
function project(files, options = {}) {
  const folder = folderWith(files);
  const build = (settings = {}, at = folder) =>
    buildAndRun({ libraryRoot: join(at, 'library'), ...settings }, join(at, 'src/main.cl'), {
      includePaths: [join(at, 'first'), join(at, 'second')],
      ...options,
    });
  return { folder, build, change: (changes) => writeFiles(folder, changes) };
}

test.each([
  ['a10_ref_small', '7128ac1c937694f5b54a12229f19e4ca3a494c16'],
  ['s5_net_small', '71d5f16a4278ecbb06af25aaebe7d8abf4fe0b29'],
])('has the key of Intel’s runtime for %s', async (board, key) => {
  expect(await libraryKey(board, '', 'kernel void foo(){}')).toBe(key);
  expect(await libraryKey(board, '  ', 'kernel void foo(){}')).toBe(key);
});

test('a hit has the checks and the warnings of the build', async () => {
  const context = await createContext({ libraryRoot: folderWith() });
  const source = `#warning careful\ntypedef short small; kernel void f${process.hrtime.bigint()}(small s) {}`;
  const [first, second] = [await context.build(source), await context.build(source)];
  expect([first.origin, second.origin]).toEqual(['compiler', 'library']);
  expect(second.diagnostics).toMatchObject([{ line: 1, severity: 'warning' }]);
  expect(() => Object.values(second.kernels)[0]({ global: 1 }, 40_000)).toThrow(RangeError);
  await context.close();
});

test('other options or another driver rebuild; another spelling does not', async () => {
  const settings = { libraryRoot: folderWith() };
  const build = (options, source = giving('A + B')) => buildAndRun(settings, source, options);
  expect(await build({ defines: { A: 1, B: 2 } })).toEqual(['compiler', 3]);
  expect(await build({ flags: '-D B=2 -DA -I /nowhere  ' })).toEqual(['library', 3]);
  expect(
    await build({ flags: '-DA -DB=2' }, `\uFEFF${giving('A + B').replaceAll('\n', '\r\n')}`),
  ).toEqual(['library', 3]);
  expect(await build({ defines: { A: 2, B: 2 } })).toEqual(['compiler', 4]);
  expect(await build({ flags: '-DA -DB=2 -cl-mad-enable' })).toEqual(['compiler', 3]);
  vi.stubEnv('POCL_EXTRA_BUILD_FLAGS', '-cl-mad-enable');
  expect(await build({ defines: { A: 2, B: 2 } })).toEqual(['compiler', 4]);
  vi.unstubAllEnvs();
  vi.stubEnv('CLHOST_DRIVER_VERSION_OVERRIDE', '999');
  expect(await build({ defines: { A: 1, B: 2 } })).toEqual(['compiler', 3]);
});

test('tells apart two programs whose options and source run together into one key', async () => {
  const settings = { libraryRoot: folderWith() };
  const source = giving('A');
  expect(await buildAndRun(settings, source, { flags: '-DA=12' })).toEqual(['compiler', 12]);
  await expect(buildAndRun(settings, `2${source}`, { flags: '-DA=1' })).rejects.toThrow(
    /did not build/,
  );
  expect(await buildAndRun(settings, source, { flags: '-DA=12' })).toEqual(['library', 12]);
});

test('rebuilds when a nested header is changed, shadowed, uncovered or deleted', async () => {
  const { folder, build, change } = project({
    'src/main.cl': giving('N', '#include "outer.h"'),
    'src/outer.h': '# /* spaced */ include \\\n <inner.h>',
    'second/inner.h': '#define N 1',
  });
  expect([await build(), await build()]).toEqual([
    ['compiler', 1],
    ['library', 1],
  ]);
  change({ 'second/inner.h': '#define N 2' });
  expect(await build()).toEqual(['compiler', 2]);
  change({ 'first/inner.h': '#define N 3' });
  expect(await build()).toEqual(['compiler', 3]);
  rmSync(join(folder, 'first/inner.h'));
  expect(await build()).toEqual(['compiler', 2]);
  rmSync(join(folder, 'second/inner.h'));
  await expect(build()).rejects.toThrow(/inner.h/);
});

test('rebuilds when a header appears that the source asks about', async () => {
  const head = '#if __has_include("extra.h")\n#define N 2\n#else\n#define N 1\n#endif';
  const { build, change } = project({ 'src/main.cl': giving('N', head) });
  expect([await build(), await build()]).toEqual([
    ['compiler', 1],
    ['library', 1],
  ]);
  change({ 'first/extra.h': '' });
  expect(await build()).toEqual(['compiler', 2]);
});

test.each([
  ['a define', '#include NAME', { NAME: '"n.h"' }],
  ['a macro of another header', '#include "names.h"\n#include ALIAS', {}],
  ['pasted tokens', '#define S(x) #x\n#define H(a) S(a.h)\n#include H(n)', {}],
  [
    "a macro that depends on one of the driver's",
    '#ifdef cl_no_such_extension\n#define H "other.h"\n#else\n#define H "n.h"\n#endif\n#include H',
    {},
  ],
  [
    'a branch that only the driver can choose',
    '#if __OPENCL_VERSION__ > 100\n#include "n.h"\n#endif',
    {},
  ],
  ['a line after a warning with /*', '#warning see kernels/*.cl\n#include "n.h"', {}],
])('rebuilds when a header that is named by %s changes', async (_name, head, defines) => {
  const files = {
    'src/names.h': '#define REAL <n.h>\n#define ALIAS REAL',
    'first/n.h': '#define N 1',
  };
  const { build, change } = project({ 'src/main.cl': giving('N', head), ...files }, { defines });
  expect([await build(), await build()]).toEqual([
    ['compiler', 1],
    ['library', 1],
  ]);
  change({ 'first/n.h': '#define N 2' });
  expect(await build()).toEqual(['compiler', 2]);
});

test('takes the header beside a file over one in the working directory', async () => {
  const { folder } = project({
    'src/main.cl': giving('N', '#include "n.h"'),
    'src/n.h': '#define N 1',
    'n.h': '#define N 2',
  });
  const script = buildAndRunScript({}, 'src/main.cl').replace(
    'const [',
    `process.chdir(${JSON.stringify(folder)}); const [`,
  );
  expect(await evaluate(script, { cwd: root })).toEqual(['compiler', 1]);
});

test('a moved library hits with its headers elsewhere, with other line ends, or without them', async () => {
  const { folder, build } = project({
    'src/main.cl': giving('N', '#include <n.h>'),
    'first/n.h': '#define N 4\n',
  });
  await build();
  const moved = join(folderWith(), 'déjà vu');
  await cp(folder, moved, { recursive: true });
  rmSync(folder, { recursive: true });
  renameSync(join(moved, 'first'), join(moved, 'second'));
  writeFiles(moved, { 'second/n.h': '\uFEFF#define N 4\r\n' });
  expect(await build({}, moved)).toEqual(['library', 4]);
  const offline = { compilerMode: 'offline-use-library' };
  writeFiles(moved, { 'second/n.h': '#define N 5' });
  await expect(build(offline, moved)).rejects.toThrow(/the header <n.h> has changed/);
  rmSync(join(moved, 'second'), { recursive: true });
  expect(await build(offline, moved)).toEqual(['library', 4]);
});

test('a shipped library is searched first and never written to', async () => {
  const [shipped, cache] = [folderWith(), folderWith()];
  await buildAndRun({ libraryRoot: shipped }, giving(1));
  const settings = { shippedLibraries: [shipped], libraryRoot: cache };
  expect(await buildAndRun(settings, giving(1))).toEqual(['library', 1]);
  expect(await buildAndRun(settings, giving(2))).toEqual(['compiler', 2]);
  const [entry] = entriesIn(shipped);
  writeFiles(entry, { 'kernels.bin': 'spoilt' });
  expect([await buildAndRun(settings, giving(1)), await buildAndRun(settings, giving(1))]).toEqual([
    ['compiler', 1],
    ['library', 1],
  ]);
  expect([entriesIn(shipped).length, entriesIn(cache).length]).toEqual([1, 2]);
  expect(readFileSync(join(entry, 'kernels.bin'), 'utf8')).toBe('spoilt');
});

test('hits whatever lies in the working directory, or is shadowed', async () => {
  const { folder, build, change } = project({
    'src/main.cl': giving('N', '#include <n.h>'),
    'first/n.h': '#define N 1',
  });
  await build();
  change({ 'second/n.h': '#define N 2', 'n.h': '#define N 3' });
  expect(await build()).toEqual(['library', 1]);
  const script = (settings) =>
    buildAndRunScript({ libraryRoot: 'library', ...settings }, 'src/main.cl', {
      includePaths: ['first'],
    }).replace('const [', `process.chdir(${JSON.stringify(folder)}); const [`);
  expect(await evaluate(script({}))).toEqual(['library', 1]);
  rmSync(join(folder, 'first'), { recursive: true });
  expect(await evaluate(script({ compilerMode: 'offline-use-library' }))).toEqual(['library', 1]);
});

test('rebuilds when a header that include_next reaches changes', async () => {
  const { build, change } = project({
    'src/main.cl': giving('N', '#include <n.h>'),
    'first/n.h': '#include_next <n.h>',
    'second/n.h': '#define N 1',
  });
  expect([await build(), await build()]).toEqual([
    ['compiler', 1],
    ['library', 1],
  ]);
  change({ 'second/n.h': '#define N 2' });
  expect(await build()).toEqual(['compiler', 2]);
});

test('takes Latin-1 in a comment, and refuses it where it would change the program', async () => {
  const { build, change } = project({ 'src/main.cl': Buffer.from(giving(1, '// été'), 'latin1') });
  expect(await build()).toEqual(['compiler', 1]);
  change({ 'src/main.cl': Buffer.from(giving('"é"[0]'), 'latin1') });
  await expect(build()).rejects.toThrow(/Save it as UTF-8/);
});

test('rebuilds when a header appears that a macro asks about', async () => {
  const head =
    '#define HAS(x) __has_include(x)\n#if HAS("x.h")\n#define N 2\n#else\n#define N 1\n#endif';
  const { build, change } = project({ 'src/main.cl': giving('N', head) });
  expect(await build()).toEqual(['compiler', 1]);
  change({ 'first/x.h': '' });
  expect(await build()).toEqual(['compiler', 2]);
});

test('tells apart equal headers in several folders, which each include their neighbour', async () => {
  const folders = ['a', 'b', 'c'];
  const head = folders.map((name) => `#undef N\n#include "${name}/all.h"`).join('\n');
  const { build, change } = project({
    'src/main.cl': giving('N', head),
    ...Object.fromEntries(
      folders.flatMap((name, index) => [
        [`src/${name}/all.h`, '#include "n.h"'],
        [`src/${name}/n.h`, `#define N ${1 + (index % 2)}`],
      ]),
    ),
  });
  expect(await build()).toEqual(['compiler', 1]);
  change({ 'src/c/n.h': '#define N 2' });
  expect(await build()).toEqual(['compiler', 2]);
});

test('never reuses a program that has the time of its compilation', async () => {
  const { build } = project({ 'src/main.cl': giving('NOW[2]', '#define NOW __TIME__') });
  expect([await build(), await build()]).toEqual(Array(2).fill(['compiler', ':'.charCodeAt(0)]));
});

test('a header in the working directory does not shadow one that another header includes', async () => {
  const { folder } = project({
    'src/main.cl': giving('N', '#include "outer.h"'),
    'src/outer.h': '#include "n.h"',
    'first/n.h': '#define N 1',
    'n.h': '#define N 2',
  });
  const script = buildAndRunScript({}, 'src/main.cl', { includePaths: ['first'] }).replace(
    'const [',
    `process.chdir(${JSON.stringify(folder)}); const [`,
  );
  expect(await evaluate(script)).toEqual(['compiler', 1]);
});
