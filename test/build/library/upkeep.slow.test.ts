import { existsSync, readdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { getDevices, openLibrary } from 'clhost';
import { afterEach, expect, test, vi } from 'vitest';
import { folderWith, writeFiles } from '../../support/folders.js';
import { buildAndRun, cli, entriesIn, giving } from '../../support/libraries.js';
import { needs } from '../../support/prerequisites.js';

afterEach(() => vi.unstubAllEnvs());

// PoCL must have settled on its own cache folder before these tests move the user's.
await getDevices();

function useCache() {
  const home = folderWith();
  for (const name of ['XDG_CACHE_HOME', 'LOCALAPPDATA']) vi.stubEnv(name, home);
  vi.stubEnv('CLHOST_LIBRARY_ROOT', '');
  return home;
}

test('with no settings, programs are kept in the user’s cache, unless it is turned off', async () => {
  const home = useCache();
  expect(await buildAndRun({ libraryRoot: false }, giving(1))).toEqual(['compiler', 1]);
  expect(readdirSync(home)).not.toContain('clhost');
  expect([await buildAndRun({}, giving(1)), await buildAndRun({}, giving(1))]).toEqual([
    ['compiler', 1],
    ['library', 1],
  ]);
  expect(entriesIn(join(home, 'clhost', process.platform === 'win32' ? 'Cache' : ''))).toHaveLength(
    1,
  );
});

test('the cache drops the least recently used; a named library drops nothing', async () => {
  useCache();
  // The comment makes each entry a little over a megabyte, whatever the size of its binary.
  const source = (n) => giving(n, `// ${'x'.repeat(1e6)}`);
  const cacheLimit = 3.99e6;
  vi.stubEnv('CLHOST_CACHE_LIMIT', String(cacheLimit));
  const named = { libraryRoot: folderWith() };
  for (const settings of [{ cacheLimit }, named])
    for (const n of [1, 2, 3, 1, 4]) await buildAndRun(settings, source(n));
  const kept = (await (await openLibrary()).list()).map(
    ({ folder }) => /= (\d)/.exec(readFileSync(join(folder, 'kernels.cl'), 'utf8'))[1],
  );
  expect(kept.join('')).toMatch(/^3?14$/);
  expect(entriesIn(named.libraryRoot)).toHaveLength(4);
});

test('pruning deletes nothing but entries', async () => {
  await needs('a POSIX system');
  const [hex, outside] = [
    'a'.repeat(36),
    folderWith({ [`bb/${'a'.repeat(36)}/kernels.cl`]: 'mine' }),
  ];
  const strangers = [
    'notes.txt',
    'aa/notes.txt',
    `aa/bb/${hex}/photo.jpg`,
    'aa/bb/short/kernels.cl',
  ];
  const libraryRoot = folderWith(Object.fromEntries(strangers.map((path) => [path, 'mine'])));
  await buildAndRun({ libraryRoot }, giving(1));
  const [entry] = entriesIn(libraryRoot).filter((path) => !path.endsWith('short'));
  symlinkSync(outside, join(libraryRoot, 'cc'));
  symlinkSync(outside, join(entry, 'link'));
  expect(await (await openLibrary(libraryRoot)).prune({ maxBytes: 0 })).toMatchObject([
    { folder: entry },
  ]);
  expect(existsSync(entry)).toBe(false);
  expect(strangers.filter((path) => !existsSync(join(libraryRoot, path)))).toEqual([]);
  expect(readdirSync(join(outside, 'bb', hex))).toEqual(['kernels.cl']);
});

test('clhost build fills a library, and clhost library lists, verifies and prunes it', async () => {
  const cwd = folderWith({
    'good é.cl': giving('N + M', '#include <n.h>'),
    'other.cl': giving(2),
    'bad.cl': giving('nothing'),
    'inc dir/n.h': '#define N 1',
  });
  const clhost = (...args) => cli([...args, '--library', 'lib'], { cwd });
  const build = await clhost(
    'build',
    'bad.cl',
    'good é.cl',
    'other.cl',
    'absent.cl',
    '-DM=2',
    '-I',
    'inc dir',
  );
  expect(build.code).toBe(1);
  expect(build.stdout).toMatch(/\[2\/4\] good é.cl\n +compiled in [\d.]+ s: f\n/);
  expect(build.stderr).toContain(
    `${join(cwd, 'bad.cl')}:2:39: error: use of undeclared identifier 'nothing'`,
  );
  expect(build.stderr).toMatch(/ENOENT.*absent.cl/);
  const offline = { libraryRoot: join(cwd, 'lib'), compilerMode: 'offline-use-library' };
  expect(await buildAndRun(offline, join(cwd, 'good é.cl'), { defines: { M: 2 } })).toEqual([
    'library',
    3,
  ]);
  expect(
    JSON.parse((await clhost('build', 'other.cl', '-D', 'M=2', '--json')).stdout).files,
  ).toMatchObject([{ origin: 'library' }]);

  const { entries } = JSON.parse((await clhost('library', 'list', '--json')).stdout);
  expect(entries).toMatchObject([{ name: 'good é.cl', options: '-DM=2' }, { name: 'other.cl' }]);
  expect(await clhost('library', 'verify')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 entries'),
  });
  writeFiles(entries[0].folder, { 'kernels.bin': '' });
  expect(await clhost('library', 'verify')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`${entries[0].folder} is damaged`),
  });
  expect((await clhost('library', 'prune', '--all', '--dry-run')).stdout).toMatch(
    /Would delete 2 entries/,
  );
  expect(
    (await clhost('library', 'prune', '--older-than', '5', '--max-size', '1G')).stdout,
  ).toMatch(/Deleted 1 entry/);
  utimesSync(join(entries[1].folder, 'manifest.json'), 0, 0);
  expect((await clhost('library', 'prune', '--older-than', '5')).stdout).toMatch(
    /other.cl[^]*Deleted 1 entry/,
  );
  expect(readdirSync(join(cwd, 'lib'))).toEqual([]);
});

test.each([
  [['library', 'list', '--library', 'nowhere'], /no library at .*nowhere/],
  [['library', 'prune', '--max-size', 'big'], /size such as 500M/],
  [['build', 'a.cl', '--device', 'abacus'], /no OpenCL device for 'abacus'. Choose from/],
])('clhost %j fails with a reason', async (args, message) => {
  expect(await cli(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});
