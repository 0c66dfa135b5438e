/** Builds that others hold up, or that never end. */
import { once } from 'node:events';
import { createContext } from 'clhost';
import { expect, onTestFinished, test } from 'vitest';
import { lockEntry, tryLockEntry } from '../../../src/build/library/lock.js';
import { folderWith } from '../../support/folders.js';
import { buildAndRun, entriesIn, giving } from '../../support/libraries.js';
import { rmSync } from 'node:fs';
import { join } from 'node:path';

async function lockWarning() {
  for (;;) {
    const [warning] = await once(process, 'warning');
    if (warning.code === 'CLHOST_LOCK') return warning.message;
  }
}

test('a build goes on without an entry whose lock is never given up, and names the holder', async () => {
  const settings = { libraryRoot: folderWith() };
  await buildAndRun(settings, giving(1));
  const [entry] = entriesIn(settings.libraryRoot);
  rmSync(join(entry, 'kernels.bin'));
  onTestFinished(await tryLockEntry(entry));
  const warning = lockWarning();
  expect(await buildAndRun(settings, giving(1))).toEqual(['compiler', 1]);
  expect(await warning).toContain(`by process ${process.pid} on`);
});

test('a wait for an external compiler names the holder, and lasts until that is done', async () => {
  const entry = join(folderWith(), 'ab/cd/entry');
  const unlock = await tryLockEntry(entry);
  const warning = lockWarning();
  const waiting = lockEntry(entry, { file: 'k.cl', givesUp: false, patience: 0 });
  expect(await warning).toMatch(
    new RegExp(`^k.cl is being built .* process ${process.pid} .* waits for it`),
  );
  await unlock();
  const second = await waiting;
  expect(await tryLockEntry(entry)).toBeUndefined();
  await second();
});

test('closing ends a compiler that would never end', async () => {
  const context = await createContext({ compileCommand: 'sleep 1000; true' });
  const build = context.build(giving(1)).catch(String);
  await context.close();
  expect(await build).toMatch(/closed during the build/);
});
