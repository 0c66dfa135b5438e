import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getDevice, openLibrary, partitionDevice } from 'clhost';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { buildAndRun, buildAndRunScript, entriesIn, giving } from '../../support/libraries.js';
import { needs } from '../../support/prerequisites.js';

afterEach(() => vi.unstubAllEnvs());

const source = giving(7);
const sha256 = (data) => createHash('sha256').update(data).digest('hex');

async function filledLibrary() {
  const libraryRoot = folderWith();
  await buildAndRun({ libraryRoot }, source);
  const [entry] = entriesIn(libraryRoot);
  const rewriteManifest = (change) => {
    const fields = {
      ...JSON.parse(readFileSync(join(entry, 'manifest.json'))),
      ...change,
      checksum: undefined,
    };
    writeFileSync(
      join(entry, 'manifest.json'),
      JSON.stringify({ ...fields, checksum: sha256(JSON.stringify(fields)) }),
    );
  };
  return {
    entry,
    rewriteManifest,
    online: { libraryRoot },
    offline: { libraryRoot, compilerMode: 'offline-use-library' },
  };
}

test('a file that was cut, altered or deleted is named offline and rebuilt online', async () => {
  const { entry, online, offline } = await filledLibrary();
  const library = await openLibrary(online.libraryRoot);
  const harms = {
    empty: (path) => writeFileSync(path, ''),
    cut: (path, bytes, at) => writeFileSync(path, bytes.subarray(0, at)),
    alter: (path, bytes, at) => writeFileSync(path, bytes.with(at, bytes[at] ^ 0x41)),
    remove: (path) => rmSync(path),
  };
  const file = fc.constantFrom('kernels.bin', 'manifest.json');
  const property = fc.asyncProperty(
    file,
    fc.constantFrom(...Object.values(harms)),
    fc.nat(),
    async (name, harm, n) => {
      const bytes = readFileSync(join(entry, name));
      harm(join(entry, name), bytes, n % (bytes.length - 1));
      await expect(buildAndRun(offline, source)).rejects.toThrow(`The entry ${entry} is damaged`);
      expect(await library.verify()).toMatchObject([{ state: 'damaged' }]);
      expect(await buildAndRun(online, source)).toEqual(['compiler', 7]);
      expect(await library.verify()).toMatchObject([{ state: 'built' }]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test('a binary that the driver rejects is rebuilt', async () => {
  const { entry, rewriteManifest, online, offline } = await filledLibrary();
  const junk = 'whole, but of no use to any driver';
  writeFileSync(join(entry, 'kernels.bin'), junk);
  rewriteManifest({ binary: { file: 'kernels.bin', sha256: sha256(junk) } });
  await expect(buildAndRun(offline, source)).rejects.toThrow(/was refused by the driver/);
  expect([await buildAndRun(online, source), await buildAndRun(offline, source)]).toEqual([
    ['compiler', 7],
    ['library', 7],
  ]);
});

test('an entry of a later format is left as it is', async () => {
  const { entry, rewriteManifest, online, offline } = await filledLibrary();
  rewriteManifest({ version: 2 });
  const before = readFileSync(join(entry, 'manifest.json'));
  await expect(buildAndRun(offline, source)).rejects.toThrow(/Upgrade clhost/);
  expect(await buildAndRun(online, source)).toEqual(['compiler', 7]);
  expect(await (await openLibrary(online.libraryRoot)).prune()).toEqual([]);
  expect(readFileSync(join(entry, 'manifest.json'))).toEqual(before);
});

test('a miss names the entry, the nearest one and the command that makes it', async () => {
  const folder = folderWith({ 'my kernel.cl': giving('A') });
  const [file, libraryRoot, options] = [
    join(folder, 'my kernel.cl'),
    join(folder, 'lib'),
    { defines: { A: 1 } },
  ];
  vi.stubEnv('CLHOST_DRIVER_VERSION_OVERRIDE', '550');
  await buildAndRun({ libraryRoot }, file, options);
  const [nearest] = entriesIn(libraryRoot);
  vi.stubEnv('CLHOST_DRIVER_VERSION_OVERRIDE', '580');
  await buildAndRun({ libraryRoot }, source, options);
  const error = await buildAndRun({ libraryRoot, compilerMode: 2 }, file, options).catch(
    (error) => error,
  );
  expect(error).toMatchObject({ name: 'BuildError', code: 'CL_BUILD_PROGRAM_FAILURE' });
  expect(error.message).toMatch(/The entry \S+lib.\w\w.\w\w.\w{36} is missing/);
  expect(error.message).toContain(
    `The nearest entry, ${nearest}, was built for driver 550, this is 580.`,
  );
  expect(error.message).toContain(`npx clhost build '${file}' --flags=-DA=1 --device`);
});

const twice = (settings) =>
  `${buildAndRunScript(settings, source)}; await context.build(${JSON.stringify(giving(8))});`;

test('a full disk costs one warning and not the build', async () => {
  await needs("Linux's files and variables");
  const { entry, online } = await filledLibrary();
  await buildAndRun(online, giving(8));
  for (const folder of entriesIn(online.libraryRoot)) {
    rmSync(join(folder, 'kernels.bin'));
    symlinkSync('/dev/full', join(folder, '.kernels.bin.tmp'));
  }
  const { code, stdout, stderr } = await runScript(twice(online));
  expect([code, stdout, stderr.match(/CLHOST_LIBRARY\].*ENOSPC/g)?.length], entry + stderr).toEqual(
    [0, '["compiler",7]\n', 1],
  );
});

test('a read-only library serves its hits, and its misses cost one warning', async () => {
  await needs('a POSIX system');
  const { online } = await filledLibrary();
  chmodSync(online.libraryRoot, 0o555);
  const cache = folderWith();
  chmodSync(cache, 0o777);
  // Permissions do not bind root.
  const script = `import { createContext } from 'clhost';
    if (process.getuid() === 0) process.setuid(65534);
    const context = await createContext(${JSON.stringify(online)});
    for (const text of ${JSON.stringify([source, giving(8), giving(9)])}) console.log((await context.build(text)).origin);`;
  const { stdout, stderr } = await runScript(script, { env: { POCL_CACHE_DIR: cache } });
  chmodSync(online.libraryRoot, 0o755);
  expect([stdout, stderr.match(/CLHOST_LIBRARY\].*EACCES/g)?.length], stderr).toEqual([
    'library\ncompiler\ncompiler\n',
    1,
  ]);
});

test('pruning spares an entry that it cannot read', async () => {
  await needs('a POSIX system');
  const { entry, online } = await filledLibrary();
  rmSync(join(entry, 'kernels.bin'));
  symlinkSync('kernels.bin', join(entry, 'kernels.bin'));
  const library = await openLibrary(online.libraryRoot);
  expect([await library.verify(), await library.prune()]).toMatchObject([
    [{ state: 'unreadable' }],
    [],
  ]);
});

test('the command for a miss on a sub-device names its parent', async () => {
  const device = await getDevice();
  await needs('a CPU');
  const devices = await partitionDevice(device, { byCounts: [1] });
  const file = join(folderWith({ 'a.cl': source }), 'a.cl');
  const settings = { devices, libraryRoot: folderWith(), compilerMode: 'offline-use-library' };
  await expect(buildAndRun(settings, file)).rejects.toThrow(`--device ${device.id} --library`);
});
