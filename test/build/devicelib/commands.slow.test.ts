import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shlex';
import { expect, test } from 'vitest';
import { assertLibrary } from '../../../src/build/devicelib/assert.js';
import { folderWith } from '../../support/folders.js';
import { buildAndRun, entriesIn, giving, nativeBinary } from '../../support/libraries.js';

const source = giving(
  'assert(o) ? scalbnf(3, 2) : 0',
  '#include <clhost/assert.h>\n#include <clhost/math.h>',
);

test("an entry's build.cmd builds a program that uses device libraries", async () => {
  const libraryRoot = folderWith({});
  await buildAndRun({ libraryRoot }, source);
  const entry = entriesIn(libraryRoot).find((folder) =>
    readFileSync(join(folder, 'kernels.cl'), 'utf8').includes('kernel void f'),
  );
  rmSync(join(entry, 'kernels.bin'));
  execFileSync('sh', [join(entry, 'build.cmd')]);
  const settings = { libraryRoot, compilerMode: 'offline-use-library' };
  expect(await buildAndRun(settings, source)).toEqual(['library', 12]);
});

test('under NDEBUG, an external compiler sees nothing of what assert adds', async () => {
  const folder = folderWith({ binary: await nativeBinary(giving(12)) });
  const [binary, seen] = [join(folder, 'binary'), join(folder, 'seen')];
  const compileCommand = `cc -E -P -x c {options} {source} >${quote(seen)} && cp ${quote(binary)} {output}`;
  await buildAndRun({ compileCommand }, source, { defines: { NDEBUG: true } });
  expect(readFileSync(seen, 'utf8')).toMatch(/kernel void f\(global int \*o\s*\)/);
});

test('without a compiler, the entry that clhost 0.1 made of a program that asserts is found', async () => {
  const libraryRoot = folderWith({});
  const text = (list) =>
    `#include <clhost/assert.h>\nkernel void f(global int *o${list}) { *o = assert(o); }`;
  const blanks = ['AND_PARAMETER', 'ONLY_PARAMETER', 'AND_ARGUMENT', 'ONLY_ARGUMENT', 'OWN_SYMBOL'];
  // These give the key and the manifest that it wrote.
  await buildAndRun({ libraryRoot }, text(' CLHOST_AND_PARAMETER '), {
    defines: {
      CLHOST_SOURCE_NAME: '"<source>"',
      ...Object.fromEntries(blanks.map((name) => [`CLHOST_${name}`, ''])),
    },
    headers: { 'clhost/assert.h': `${assertLibrary.header}/* as it was */` },
  });
  const settings = { libraryRoot, compilerMode: 'offline-use-library' };
  expect(await buildAndRun(settings, text(''))).toEqual(['library', 1]);
  await expect(buildAndRun(settings, text(', int more'))).rejects.toThrow(/is not in the library/);
});
