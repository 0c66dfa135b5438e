/**
 * Every stored format, as release 0.1.0 wrote it. The JSON file has those bytes by path, in base64, and
 * must never be written again. The binaries are Oclgrind's, which are the same on every processor.
 */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspectBinary, openLibrary } from 'clhost';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { slotFor } from '../../../icd/verdicts.js';
import { evaluate } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { needs, onDriver } from '../../support/prerequisites.js';

const stored = Object.fromEntries(
  Object.entries<string>(
    JSON.parse(readFileSync(new URL('stored-by-0.1.0.json', import.meta.url), 'utf8')),
  ).map(([path, text]) => [path, Buffer.from(text, 'base64')]),
);

/** `load` is the text of an expression that gives the program. */
function run(folder, settings, load, env = {}) {
  const script = `import { readFileSync } from 'node:fs';
    import { createContext, registerBundle } from 'clhost';
    process.chdir(${JSON.stringify(folder)});
    const context = await createContext(${JSON.stringify(settings)});
    const program = await ${load};
    const x = await context.upload(Int32Array.of(2));
    program.kernels.scale({ global: 1 }, x, new Uint8Array(Int32Array.of(2, 0).buffer));
    console.log(JSON.stringify([program.origin, ...(await x.read())]));
    await context.close();`;
  const driver = { ...onDriver('Oclgrind'), CLHOST_DRIVER_VERSION_OVERRIDE: '1' };
  return evaluate(script, { env: { ...driver, ...env } });
}

const build = "context.buildFile('scale.cl', { defines: { OFFSET: 1 } })";

describe('on the driver that it was made for', () => {
  needs('Oclgrind');

  test('a library serves where nothing is compiled, unchanged', async () => {
    const folder = folderWith(stored);
    const settings = { compilerMode: 'offline-use-library', libraryRoot: 'library' };
    expect(await run(folder, settings, build)).toEqual(['library', 14]);
    for (const [path, bytes] of Object.entries(stored))
      expect(readFileSync(join(folder, path)), path).toEqual(bytes);
  });

  test("beside a compiler, its entry is built once more, with today's checks", async () => {
    const folder = folderWith(stored);
    for (const origin of ['compiler', 'library'])
      expect(await run(folder, { libraryRoot: 'library' }, build)).toEqual([origin, 14]);
    expect(await (await openLibrary(join(folder, 'library'))).verify()).toMatchObject([
      { state: 'built' },
    ]);
  });

  test('a binary loads, with its signatures', async () => {
    const load = "context.loadBinary(readFileSync('scale.binary'))";
    expect(await run(folderWith(stored), {}, load)).toEqual(['binary', 14]);
    expect(inspectBinary(stored['scale.binary']).kernels[0].parameters).toMatchObject([
      { name: 'x', addressSpace: 'global' },
      { typeName: 'Pair', size: 8 },
    ]);
  });

  test('a bundle gives its native image, and to another driver its source', async () => {
    const folder = folderWith({ 'scale.bundle': stored['scale.bundle'] });
    const load = "(await registerBundle('scale.bundle')).program(context, 'scale')";
    expect(await run(folder, { guard: false }, load)).toEqual(['binary', 14]);
    expect(await run(folder, {}, load, { CLHOST_DRIVER_VERSION_OVERRIDE: '2' })).toEqual([
      'compiler',
      14,
    ]);
  });

  test('a trace still has the version, and each kind of event, that its readers know', async () => {
    const folder = folderWith({ 'scale.cl': stored['scale.cl'], 'pair.h': stored['pair.h'] });
    await run(folder, { libraryRoot: 'library' }, build, {
      CLHOST_TRACE: join(folder, 'trace.json'),
    });
    const fieldsIn = (bytes) => {
      const { otherData, traceEvents } = JSON.parse(bytes.toString());
      const fields = traceEvents
        .filter(({ name }) => name !== 'eager programming')
        .flatMap(({ args, ...event }) =>
          Object.keys({ ...event, ...args }).map((field) => `${event.ph} ${event.cat} ${field}`),
        );
      return [`${otherData.format} ${otherData.version}`, ...new Set(fields)];
    };
    const now = fieldsIn(readFileSync(join(folder, 'trace.json')));
    expect(now).toEqual(expect.arrayContaining(fieldsIn(stored['trace.json'])));
  });
});

test("a probe's verdict is recalled", async () => {
  await needs("Linux's files and variables");
  const cache = folderWith();
  vi.stubEnv('XDG_CACHE_HOME', cache);
  onTestFinished(() => void vi.unstubAllEnvs());
  const slot = await slotFor({
    library: 'libabsent.so',
    loader: 'direct',
    parameters: {},
  } as never);
  // The file's name depends on the machine.
  await slot.remember({ cause: null, timeout: 1 });
  const folder = join(cache, 'clhost/drivers');
  writeFileSync(join(folder, readdirSync(folder)[0]), stored['verdict.json']);
  expect(await slot.recall()).toMatchObject({ cause: 'SIGSEGV', timeout: 5000 });
});
