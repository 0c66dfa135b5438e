import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createContext, simulatedBoard } from 'clhost';
import { afterEach, expect, test, vi } from 'vitest';
import { runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { buildAndRun, giving } from '../../support/libraries.js';

afterEach(() => vi.unstubAllEnvs());

async function settingsWith(env, options = {}) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const context = await createContext(options);
  await context.close();
  return context.settings;
}

/** Intel's variables apply to boards only. */
const onBoard = { devices: [await simulatedBoard()] };

const modes = [
  'offline',
  'offline-create-library',
  'offline-use-library',
  'preloaded',
  'online',
  'split-kernel',
];

test.each(modes)('takes the mode %s by name and number, as option and variable', async (name) => {
  const [libraryRoot, number] = [folderWith(), modes.indexOf(name)];
  for (const [env, compilerMode] of [
    [{}, name],
    [{}, number],
    [{ CL_CONTEXT_COMPILER_MODE_INTELFPGA: `${number}` }],
    [{ CLHOST_COMPILER_MODE: ` ${name.toUpperCase()}\r` }],
  ]) {
    expect((await settingsWith(env, { ...onBoard, libraryRoot, compilerMode })).compilerMode).toBe(
      name,
    );
    vi.unstubAllEnvs();
  }
});

test('prefers an option to our variable, and that to Intel’s; an empty one is unset', async () => {
  const intel = {
    CL_CONTEXT_COMPILER_MODE_INTELFPGA: '3',
    CL_CONTEXT_PROGRAM_EXE_LIBRARY_ROOT_INTELFPGA: 'theirs',
    CL_CONTEXT_COMPILE_COMMAND_INTELFPGA: 'aoc',
  };
  const ours = {
    CLHOST_COMPILER_MODE: '0',
    CLHOST_LIBRARY_ROOT: 'ours',
    CLHOST_COMPILE_COMMAND: 'cc',
  };
  const empty = { CLHOST_COMPILER_MODE: '', CLHOST_LIBRARY_ROOT: '', CLHOST_COMPILE_COMMAND: '' };
  const options = { compilerMode: 'online', libraryRoot: false, compileCommand: 'clang' };
  expect(await settingsWith({ ...intel, ...ours }, options)).toMatchObject(options);
  expect(await settingsWith({}, onBoard)).toMatchObject({
    compilerMode: 'offline',
    libraryRoot: resolve('ours'),
    compileCommand: 'cc',
  });
  expect(await settingsWith(empty)).toMatchObject({
    compilerMode: 'online',
    libraryRoot: expect.not.stringContaining('theirs'),
    compileCommand: undefined,
  });
  expect(await settingsWith({}, onBoard)).toMatchObject({
    compilerMode: 'preloaded',
    libraryRoot: resolve('theirs'),
    compileCommand: 'aoc',
  });
  expect(existsSync('ours') || existsSync('theirs')).toBe(false);
});

test.each([
  ['0', false],
  ['2', true],
  ['no', true],
])('reads AOCL_EAGERLY_LOAD_FIRST_BINARY=%s as %s', async (value, eagerProgramming) => {
  expect(await settingsWith({ AOCL_EAGERLY_LOAD_FIRST_BINARY: value })).toMatchObject({
    eagerProgramming,
  });
});

test.each([
  [
    { CLHOST_COMPILER_MODE: '6' },
    {},
    /CLHOST_COMPILER_MODE must be one of offline \(0\), .*split-kernel \(5\)/,
  ],
  [{}, { compilerMode: 1.5 }, /compilerMode must be one of/],
  [{ CLHOST_CACHE_LIMIT: 'big' }, {}, /number of bytes/],
  [{}, { libraryRoot: 'package.json' }, /package.json cannot be a folder/],
  [{}, { libraryRoot: false, compilerMode: 'offline-use-library' }, /needs a library/],
])('refuses %j with %j', async (env, options, message) => {
  await expect(settingsWith(env, options)).rejects.toMatchObject({
    code: 'CL_INVALID_VALUE',
    message: expect.stringMatching(message),
  });
});

test('takes the _ALTERA spelling with one warning', async () => {
  const script = `import { createContext, simulatedBoard } from 'clhost';
    const devices = [await simulatedBoard()];
    await createContext({ devices }); console.log((await createContext({ devices })).settings.compilerMode);`;
  const { stdout, stderr } = await runScript(script, {
    env: { CL_CONTEXT_COMPILER_MODE_ALTERA: '0' },
  });
  expect([stdout, stderr.match(/is deprecated/g).length]).toEqual(['offline\n', 1]);
});

test.each(['offline', 'split-kernel'])('%s builds no source', async (compilerMode) => {
  await expect(
    buildAndRun({ compilerMode, libraryRoot: folderWith() }, giving(1)),
  ).rejects.toMatchObject({ code: 'CL_COMPILER_NOT_AVAILABLE' });
});

test('preloaded compiles nothing, and sources are captured in any mode without overwriting', async () => {
  const captureSources = folderWith({ 'source.1.cl': 'earlier' });
  const context = await createContext({ compilerMode: 'preloaded', captureSources });
  const program = await context.build('not OpenCL at all');
  expect(context.devices[0].info.builtInKernels).toEqual(
    expect.arrayContaining(Object.keys(program.kernels)),
  );
  await context.build(['a', 'b']);
  await context.close();
  const texts = readdirSync(captureSources)
    .sort()
    .map((name) => readFileSync(join(captureSources, name), 'utf8'));
  expect(texts).toEqual(['earlier', 'not OpenCL at all', 'ab']);
});
