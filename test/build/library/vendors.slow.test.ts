/** Building on drivers that no test machine has, by their stand-in. */
import { describe, expect, test } from 'vitest';
import { evaluate, runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { buildAndRunScript, giving } from '../../support/libraries.js';
import { needs } from '../../support/prerequisites.js';
import { standIn, standInNeeds } from '../../support/stand-in/index.js';

needs(...standInNeeds);

test.each(['no-binary', 'refuses-own-binary'] as const)(
  'a program from source runs on a driver with %s, in every run, under one warning',
  async (behaviour) => {
    const script = buildAndRunScript({ libraryRoot: folderWith() }, giving('N', '#include "n.h"'), {
      headers: { 'n.h': '#define N 7' },
    });
    for (const run of ['first', 'second']) {
      const { stdout, stderr } = await runScript(script, { env: standIn(behaviour) });
      expect([stdout, stderr.match(/CLHOST_BINARY/g)?.length], run + stderr).toEqual([
        '["compiler",7]\n',
        1,
      ]);
    }
  },
);

test("AMD's driver loads no code on the main thread", async () => {
  const script = buildAndRunScript({}, giving(7));
  expect(await runScript(script, { env: standIn('amd') })).toMatchObject({ code: 0, stderr: '' });
});

test('a refusal to compile is reported, though the query for its log fails too', async () => {
  const script = `const context = await (await import('clhost')).createContext();
    console.log(JSON.stringify(await context.compile('int f() { return 1; }').catch(({ code }) => code)));`;
  expect(await evaluate(script, { env: standIn('refuses-to-compile') })).toBe(
    'CL_COMPILER_NOT_AVAILABLE',
  );
});

test('rusticl is found by its name, and gets device libraries although it cannot link', async () => {
  const library = {
    name: 'cube.h',
    header: 'int cube(int x);',
    source: 'int cube(int x) { return x * x * x; }',
  };
  const script = `(await import('clhost')).registerDeviceLibrary(${JSON.stringify(library)});
    ${buildAndRunScript({}, giving('cube(3)', '#include <cube.h>'))}`;
  const env = { ...standIn('rusticl'), CLHOST_DEVICE: 'rusticl' };
  expect(await evaluate(script, { env })).toEqual(['compiler', 27]);
});

describe('a GPU of OpenCL 1.1', () => {
  const old = () => standIn('gpu', 'opencl-1.1');

  test('alone, is refused with what is needed, also by name', async () => {
    const script = `import { createContext, getDevices } from 'clhost';
      const devices = await getDevices({ includeUnavailable: true });
      const attempts = [{}, { type: 'gpu' }, { devices }].map((options) => createContext(options).catch(String));
      console.log(JSON.stringify([(await getDevices()).length, ...(await Promise.all(attempts))]));`;
    const refusal = expect.stringMatching(/needs OpenCL 1\.2 or later/);
    expect(await evaluate(script, { env: old() })).toEqual([0, refusal, refusal, refusal]);
  });

  test('loses to any newer device', async () => {
    const script = `import { getDevice } from 'clhost';
      console.log(JSON.stringify((await getDevice(undefined, { offlineDevice: '+a10gx' })).name));`;
    expect(await evaluate(script, { env: old() })).toBe('a10gx (offline)');
  });
});
