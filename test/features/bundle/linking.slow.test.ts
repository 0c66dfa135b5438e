/** On the default device, with no SPIR-V tools. */
import { join } from 'node:path';
import { createContext, openLibrary, registerDeviceLibrary } from 'clhost';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  registerDeviceLibrary as registerInSource,
  withDeviceLibraries,
} from '../../../src/build/program/device-library.js';
import { runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { giving } from '../../support/libraries.js';
import { bundleOf, failureOf, newContext, valueOf } from './support.js';

const context = await createContext();
const [device] = context.devices;
afterAll(() => context.close());

const main = giving('twice(20) + one()', 'int twice(int); int one(void);');
const [twice, one] = ['int twice(int x) { return 2 * x; }', 'int one(void) { return 1; }'];
const compileAll = (where, ...sources) =>
  Promise.all(sources.map((source) => where.compile(source)));

describe('compile and link', () => {
  test('make a program of objects and libraries, and keep each step in the library', async () => {
    const own = await newContext({ libraryRoot: folderWith() });
    for (const origin of ['compiler', 'library']) {
      const [first, ...rest] = await compileAll(own, main, twice, one);
      const library = await own.linkLibrary(rest);
      const program = await own.link([first, library], { flags: '-cl-no-signed-zeros' });
      expect([first, library, program].map(({ builds }) => builds)).toMatchObject(
        ['object', 'library', 'executable'].map((binaryType) => [{ device, origin, binaryType }]),
      );
      expect(await valueOf(own, program.kernels.f)).toBe(41);
    }
  });

  test('keep the types of parameters, with a typedef as its own object has it', async () => {
    const [a, b] = await compileAll(
      context,
      'typedef float T; int one(void); kernel void a(global T *x) { x[0] = one(); }',
      `typedef short T; kernel void b(global T *y) {} ${one}`,
    );
    const { kernels } = await context.link([a, await context.linkLibrary([b])]);
    expect([kernels.a.parameters, kernels.b.parameters]).toMatchObject([
      [{ name: 'x', resolvedType: 'float' }],
      [{ name: 'y', resolvedType: 'short' }],
    ]);
  });

  test('find embedded headers before files, and report lines in them', async () => {
    const folder = folderWith({
      'k.cl': giving('N', '#include "lib/a.h"'),
      'lib/a.h': '#error file',
    });
    const headers = { 'lib/a.h': '#include "b.h"', 'lib/b.h': '#define N 6\n#warning careful' };
    const object = await context.compileFile(join(folder, 'k.cl'), { headers });
    expect(object.diagnostics).toMatchObject([{ file: 'lib/b.h', line: 2, severity: 'warning' }]);
    expect(await valueOf(context, (await context.link([object])).kernels.f)).toBe(6);
  });

  test('fail with a log for each device', async () => {
    expect(await failureOf(context.compile(giving('nothing')))).toMatchObject({
      name: 'BuildError',
      diagnostics: [{ file: '<source>', line: 2 }],
      builds: [{ device, log: expect.stringContaining('nothing') }],
    });
  });

  test.each([
    ['not at all', [main, twice]],
    ['twice', [main, twice, one, `${one} `]],
  ])('fail when a function is defined %s', async (_how, sources) => {
    const error = await failureOf(context.link(await compileAll(context, ...sources)));
    expect(error).toMatchObject({
      name: 'BuildError',
      message: expect.stringMatching(/\bone\b|defined/),
    });
  });

  test('refuse what is no object', async () => {
    const object = await context.compile(giving(1));
    await expect(context.link([])).rejects.toThrow(/at least one object/);
    await expect(context.link([context.compile(one)])).rejects.toThrow(/`await` missing/);
    await expect(context.link([object], { flags: '-create-library' })).rejects.toThrow(
      /linkLibrary/,
    );
  });
});

test('constants are defines for source, of names that it uses', async () => {
  const source = giving('N + FLAG', '#include "a.h"\n// TYPO');
  const options = { headers: { 'a.h': '#define N (10 - M)' }, constants: { M: -2, FLAG: true } };
  expect(await valueOf(context, (await context.build(source, options)).kernels.f)).toBe(13);
  await expect(context.build(source, { ...options, constants: { TYPO: 1 } })).rejects.toThrow(
    /no specialization constant 'TYPO'/,
  );
  await expect(context.build(source, { constants: { M: '1' } })).rejects.toThrow(
    /a number, a bigint/,
  );
});

describe('a device library', () => {
  const acme = { name: 'acme/twice.h', header: 'int twice(int);', source: twice };
  const user = giving('twice(4)', '#include <acme/twice.h>');
  const ownVersion = `${user} int twice(int x) { return -1; }`;
  const register = (library) => {
    const registration = registerDeviceLibrary(library);
    onTestFinished(registration.unregister);
    return registration;
  };
  const built = async (source, where = context) =>
    valueOf(where, (await where.build(source)).kernels.f);

  test('is linked into builds, bundles and linked programs, with the libraries that it includes', async () => {
    register(acme);
    register({
      name: 'acme/four.h',
      header: 'int four(int);',
      source: '#include <acme/twice.h>\nint four(int x) { return twice(twice(x)); }',
    });
    const source =
      'typedef int T;\n#include "acme/four.h"\nkernel void f(global T *o) { o[0] = four(3); }';
    const objects = await compileAll(
      context,
      source,
      '#include <acme/twice.h>\nint other(void) { return twice(1); }',
    );
    const kernels = [
      (await context.build(source)).kernels.f,
      await (await bundleOf({ code: source })).kernel(context, 'f'),
      (await context.link([await context.linkLibrary(objects)])).kernels.f,
    ];
    for (const kernel of kernels) {
      expect(kernel.parameters).toMatchObject([{ name: 'o', resolvedType: 'int' }]);
      expect(await valueOf(context, kernel)).toBe(12);
    }
  });

  test('is compiled once for a context, and only if a program uses it', async () => {
    const script = `import { createContext, registerDeviceLibrary } from 'clhost';
      const context = await createContext();
      registerDeviceLibrary(${JSON.stringify(acme)});
      registerDeviceLibrary({ name: 'unused.h', header: '', source: 'broken' });
      const build = (N) => context.build(${JSON.stringify(user)}, { defines: { N } });
      await Promise.all([build(1), build(2)]);
      await build(3);`;
    const { code, stderr } = await runScript(script, { env: { NODE_DEBUG: 'clhost' } });
    expect([code, stderr.match(/(?<=: compiling )\S+/g).sort()]).toEqual([
      0,
      ['<source>', '<source>', '<source>', 'acme/twice.h'],
    ]);
  });

  test('is left out where the device has its own, unless that is inhibited', async () => {
    const [extension] = device.info.extensions;
    register({ ...acme, extension });
    expect(await built(ownVersion)).toBe(-1);
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('CLHOST_DEVICELIB_INHIBIT_NATIVE', `cl_other,${extension}`);
    expect(await built(user)).toBe(8);
  });

  test('is left out where the device lacks what it requires', async () => {
    register({ ...acme, requires: ['cl_acme_magic'] });
    expect(await built(ownVersion)).toBe(-1);
  });

  test('is linked if one of several devices lacks its own, and left out if one lacks what it requires', async () => {
    const registration = registerInSource({ ...acme, extension: 'own', requires: ['fp64'] });
    onTestFinished(() => registration.unregister());
    const isLinked = async (...lists) => {
      const devices = lists.map((list) => ({ info: { extensions: list.split(' ') } }));
      const request = await withDeviceLibraries(
        { includePaths: [] },
        [{ name: `<${acme.name}>` }],
        devices,
      );
      return 'libraries' in request;
    };
    expect([
      await isLinked('own fp64', 'own fp64'),
      await isLinked('own fp64', 'fp64'),
      await isLinked('fp64', ''),
    ]).toEqual([false, true, false]);
  });

  test('is part of the key of what it is linked into, and is gone once unregistered', async () => {
    const libraryRoot = folderWith();
    const own = await newContext({ libraryRoot });
    const first = register(acme);
    expect(() => registerDeviceLibrary(acme)).toThrow(/registered already/);
    expect(await built(user, own)).toBe(8);
    expect(
      await built(user, await newContext({ libraryRoot, compilerMode: 'offline-use-library' })),
    ).toBe(8);
    first.unregister();
    await expect(own.build(user)).rejects.toThrow(/acme\/twice.h/);
    register({ ...acme, source: 'int twice(int x) { return x + x + 1; }' });
    expect(await built(user, own)).toBe(9);
    expect((await (await openLibrary(libraryRoot)).verify()).map(({ state }) => state)).toEqual(
      Array(4).fill('built'),
    );
  });

  test('joins the source of an external compiler', async () => {
    register(acme);
    const external = await newContext({
      compileCommand:
        'cat {source}; for option in {options}; do cat "${option#-I}/acme/twice.h"; done; false',
    });
    const { log } = await failureOf(external.build(user));
    expect(log).toContain(twice);
    expect(log).toContain(acme.header);
  });

  test('names itself when it does not compile', async () => {
    register({ ...acme, source: '\nint twice(int x) { return y; }' });
    expect((await failureOf(context.build(user))).diagnostics[0]).toMatchObject({
      file: acme.name,
      line: 2,
    });
  });

  test.each(['clhost/mine.h', '../a.h', ''])("cannot be called '%s'", (name) => {
    expect(() => registerDeviceLibrary({ ...acme, name })).toThrow(
      /a relative path outside clhost\//,
    );
  });
});
