import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openLibrary } from 'clhost';
import { quote } from 'shlex';
import { expect, test } from 'vitest';
import { evaluate, runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { buildAndRun, buildAndRunScript, giving, nativeBinary } from '../../support/libraries.js';
import { needs } from '../../support/prerequisites.js';

needs('a POSIX system');

test('a process that is killed during an external rebuild leaves the earlier binary in use', async () => {
  const source = giving('N', '#include <n.h>');
  const folder = folderWith({
    'a/n.h': '#define N 1',
    'b/n.h': '#define N 2',
    'a/binary': await nativeBinary(giving(1)),
  });
  // With the second header, for which there is no binary, the compiler ends the process that ran it.
  const compileCommand = `for i in {options}; do :; done; cp "\${i#-I}/binary" {output} || { kill -9 "$BUILDER"; sleep 9; }`;
  const settings = { libraryRoot: join(folder, 'library'), compileCommand };
  const from = (name) => ({ includePaths: [join(folder, name)] });
  expect(await buildAndRun(settings, source, from('a'))).toEqual(['compiler', 1]);
  for (let kills = 0; kills < 2; kills++) {
    const victim = `process.env.BUILDER = process.pid; ${buildAndRunScript(settings, source, from('b'))}`;
    expect(await runScript(victim)).toMatchObject({ signal: 'SIGKILL' });
  }
  for (const compilerMode of ['offline-use-library', 'online'])
    expect(await buildAndRun({ ...settings, compilerMode }, source, from('a'))).toEqual([
      'library',
      1,
    ]);
  const reader = { ...settings, compilerMode: 'offline-use-library' };
  await expect(buildAndRun(reader, source, from('b'))).rejects.toThrow(/is not in the library/);
});

test("a process that only waited for an entry does not add it to the cache's ledger", async () => {
  const folder = folderWith({ binary: await nativeBinary(giving(1)), 'clhost/usage': '0\n' });
  // Contexts with other settings share no compilation, so the second waits for the lock as a process would.
  const script = `import { createContext } from 'clhost';
    const compileCommand = ${JSON.stringify(`sleep 1; cp ${quote(folder)}/binary {output}`)};
    const contexts = await Promise.all([true, false].map((profiling) => createContext({ compileCommand, profiling })));
    const programs = await Promise.all(contexts.map((context) => context.build(${JSON.stringify(giving(1))})));
    console.log(JSON.stringify(programs.map(({ origin }) => origin).sort()));`;
  const env = { CLHOST_LIBRARY_ROOT: undefined, XDG_CACHE_HOME: folder };
  expect(await evaluate(script, { env })).toEqual(['compiler', 'library']);
  const [{ bytes }] = await (await openLibrary(join(folder, 'clhost'))).list();
  expect(readFileSync(join(folder, 'clhost/usage'), 'utf8')).toBe(`0\n${bytes}\n`);
});
