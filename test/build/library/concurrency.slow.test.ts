import { join } from 'node:path';
import { createContext } from 'clhost';
import { quote } from 'shlex';
import { expect, test } from 'vitest';
import { runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import {
  buildAndRunScript,
  giving,
  nativeBinary,
  recorded,
  recorder,
} from '../../support/libraries.js';
import { needs } from '../../support/prerequisites.js';

test.for([true, false])('builds in one process share a compilation (library: %s)', async (used) => {
  await needs('a POSIX system');
  const folder = folderWith({ binary: await nativeBinary(giving(5)) });
  const calls = join(folder, 'calls');
  const compileCommand = recorder(calls, `cp ${quote(folder)}/binary kernels.bin`);
  const contexts = await Promise.all(
    [1, 2].map(() => createContext({ libraryRoot: used && join(folder, 'lib'), compileCommand })),
  );
  const programs = await Promise.all(
    Array.from({ length: 40 }, (_, i) => contexts[i % 2].build(giving(5))),
  );
  expect(recorded(calls)).toHaveLength(1);
  expect(new Set(programs.map(({ kernels }) => kernels.f.name))).toEqual(new Set(['f']));
  await Promise.all(contexts.map((context) => context.close()));
});

test('16 processes compile a cold program once, and all get right results', async () => {
  const value = Date.now() % 1e9;
  const script = buildAndRunScript({ libraryRoot: folderWith() }, giving(value));
  const runs = await Promise.all(
    Array.from({ length: 16 }, () => runScript(script, { env: { NODE_DEBUG: 'clhost' } })),
  );
  expect(runs.map(({ stdout }) => stdout).sort()).toEqual([
    `["compiler",${value}]\n`,
    ...Array(15).fill(`["library",${value}]\n`),
  ]);
  expect(runs.filter(({ stderr }) => stderr.includes('compiling'))).toHaveLength(1);
});
