import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shlex';
import { expect, test } from 'vitest';
import { folderWith } from '../support/folders.js';
import { buildAndRun, entriesIn, giving, nativeBinary } from '../support/libraries.js';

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
