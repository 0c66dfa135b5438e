import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createContext, getDevice } from 'clhost';
import { expect, onTestFinished, test } from 'vitest';
import { manifestText } from '../../../src/build/library/manifest.js';
import { runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { entriesIn } from '../../support/libraries.js';
import { needs } from '../../support/prerequisites.js';

async function open(options?) {
  const context = await createContext(options);
  onTestFinished(() => context.close());
  return context;
}

test("'notify' hears of a failed build and of a refused binary", async () => {
  const context = await open();
  const heard = [];
  context.on('notify', (message) => heard.push(message));
  const errors = [
    await context.build('kernel void f() { nonsense; }').catch((error) => error),
    await context.loadBinary(new Uint8Array(100).fill(7)).catch((error) => error),
  ];
  expect(errors.map(({ message }) => message)).toEqual([
    expect.stringContaining('nonsense'),
    expect.stringContaining('refused the binary'),
  ]);
  expect(heard).toEqual(expect.arrayContaining(errors.map(({ message }) => message)));
});

test('an entry from before image qualifiers were stored is rebuilt where there is a compiler', async () => {
  await needs('images');
  const libraryRoot = folderWith();
  const build = async (compilerMode) =>
    (await open({ libraryRoot, compilerMode })).build('kernel void f(write_only image2d_t out) {}');
  await build('online');
  const path = join(entriesIn(libraryRoot)[0], 'manifest.json');
  const dropped = ['version', 'checksum', 'twins', 'access'];
  const old = JSON.parse(readFileSync(path, 'utf8'), (key, value) =>
    dropped.includes(key) ? undefined : value,
  );
  writeFileSync(path, await manifestText(old));
  expect((await build('offline-use-library')).origin).toBe('library');
  const { origin, kernels } = await build('online');
  expect([origin, kernels.f.parameters[0].access]).toEqual(['compiler', 'write_only']);
  expect((await build('online')).origin).toBe('library');
});

test('an option that would have no effect is refused', async () => {
  const device = await getDevice();
  const devices = [device];
  const otherLoader = device.platform.loader === 'system' ? 'direct' : 'system';
  const cases = {
    loader: { devices, loader: otherLoader },
    type: { devices, type: 'custom' },
    servers: { devices, servers: [] },
    simulatedDevices: { offlineDevice: 'a10gx', simulatedDevices: 1 },
    cacheLimit: { libraryRoot: folderWith(), cacheLimit: 1 },
  };
  for (const [name, options] of Object.entries(cases))
    await expect(createContext(options as never)).rejects.toThrow(`${name} must be left out`);
  const agreeing = await open({ devices, loader: device.platform.loader, type: device.type });
  expect(agreeing.devices).toEqual(devices);
});

test('a program from the library runs without the code of boards, bundles and compilers', async () => {
  await needs("Node's module hooks");
  const hook = `export function load(url, context, next) {
    if (/parts\\/(board|bundle|driver|external|fill|upkeep)|shlex|child_process|xml-parser/.test(url)) throw new Error(url);
    return next(url, context);
  }`;
  const script = `const context = await (await import('clhost')).createContext({ libraryRoot: ${JSON.stringify(folderWith())} });
    await (await context.build('kernel void f(int a) {}')).kernels.f({ global: 1 }, 0);`;
  const guarded = `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});${script}`;
  expect((await runScript(guarded)).stderr, 'a miss needs the compiler').toMatch(
    /Error: (file.*parts|node:child_process)/,
  );
  await runScript(script);
  expect(await runScript(guarded)).toMatchObject({ code: 0, stderr: '' });
});
