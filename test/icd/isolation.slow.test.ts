import { readdirSync, readFileSync } from 'node:fs';
import { BuildError, createContext } from 'clhost';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { isRunning, machineWith, needsBadIcds } from '../support/bad-icd/index.js';
import { runScript } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { buildAndRun, buildAndRunScript, giving } from '../support/libraries.js';
import { needs, onDriver } from '../support/prerequisites.js';

const isolated = { isolateCompiler: true };

const children = () =>
  readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid))
    .filter((pid) => {
      try {
        return readFileSync(`/proc/${pid}/status`, 'utf8').includes(`\nPPid:\t${process.pid}\n`);
      } catch {
        return false;
      }
    });

describe('with isolateCompiler', async () => {
  const context = await createContext(isolated);
  afterAll(() => context.close());

  test('a program with headers and defines builds, runs and is stored as any other', async () => {
    const folder = folderWith({ 'mes en-têtes/n.h': '#define N 40' });
    const source = giving('N + M', '#include "n.h"');
    const options = { includePaths: [`${folder}/mes en-têtes`], defines: { M: 2 } };
    const libraryRoot = folderWith();
    expect(await buildAndRun({ ...isolated, libraryRoot }, source, options)).toEqual([
      'compiler',
      42,
    ]);
    expect(await buildAndRun({ libraryRoot }, source, options)).toEqual(['library', 42]);
  });

  test('a mistake in the source has its diagnostics', async () => {
    const error = await context.build('kernel void f(int a) { a = b; }').catch((error) => error);
    expect(error).toBeInstanceOf(BuildError);
    expect(error.diagnostics[0]).toMatchObject({ line: 1, severity: 'error' });
  });

  describe('a cancelled build', () => {
    needs('Linux');

    test('really stops', async () => {
      // The preprocessor takes 2^40 steps, in constant memory.
      const source = `#if __INCLUDE_LEVEL__ < 40\n#include "again.h"\n#include "again.h"\n#endif\n`;
      const includePaths = [folderWith({ 'again.h': source })];
      const controller = new AbortController();
      const own = await createContext(isolated);
      const build = own.build(source, { includePaths, signal: controller.signal });
      const compiling = () =>
        children().filter((pid) =>
          /clang|nvvm|nvidia/i.test(readFileSync(`/proc/${pid}/maps`, 'utf8')),
        );
      await vi.waitUntil(() => compiling().length > 0, { timeout: 60_000 });
      const [pid] = children();
      controller.abort(new Error('enough'));
      await expect(build).rejects.toThrow('enough');
      await own.close();
      expect(isRunning(pid)).toBe(false);
    });
  });
});

describe('a compiler that crashes', () => {
  needs('PoCL 3.1');
  const source = giving(1, '#pragma clang __debug crash');
  const script = `import { createContext } from 'clhost';
    const context = await createContext();
    const error = await context.build(${JSON.stringify(source)}).catch((error) => error);
    const { kernels } = await context.build('kernel void after() {}');
    console.log(error.name, error.message, Object.keys(kernels));`;

  test('ends the process by default', async () => {
    expect((await runScript(script, { env: onDriver('PoCL 3.1') })).signal).toMatch(
      /^SIG(ILL|TRAP)$/,
    );
  });

  test('is a BuildError with CLHOST_ISOLATE_COMPILER, and the context goes on', async () => {
    const TMPDIR = folderWith();
    const env = { ...onDriver('PoCL 3.1'), CLHOST_ISOLATE_COMPILER: '1', TMPDIR };
    const { code, stdout } = await runScript(script, { env });
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/^BuildError .*compiler crashes \(SIG(ILL|TRAP)\).*after/s),
    ]);
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});

describe("the compiler's process", () => {
  needsBadIcds();

  test("loads its device's driver alone, with that driver's parameters", async () => {
    const machine = machineWith({ other: 'none' });
    const names = await machine.run(async ({ configureDrivers, createContext, getDevice }) => {
      configureDrivers({ parameters: { pocl: { POCL_DEVICES: 'basic basic' } } });
      const context = await createContext({
        devices: [await getDevice('pocl:1')],
        isolateCompiler: true,
      });
      return Object.keys((await context.build('kernel void f() {}')).kernels);
    });
    expect(names).toEqual(['f']);
    expect(machine.loads()).toHaveLength(1);
  });

  test('that cannot start is an error where it was asked for, and a warning where it was a precaution', async () => {
    const env = { ...machineWith().env, CLHOST_NO_CHILD: '1' };
    const asked = await runScript(buildAndRunScript(isolated, giving(1)), { env });
    expect([asked.code, asked.stderr]).toEqual([
      1,
      expect.stringContaining('cannot start a child process'),
    ]);
    const longName = giving(1, `void ${'g'.repeat(250)}(void) {}`);
    expect(await runScript(buildAndRunScript({}, longName), { env })).toMatchObject({
      stdout: '["compiler",1]\n',
      stderr: expect.stringContaining('CLHOST_NO_CHILD'),
    });
  });
});

test('an integer division by zero in a kernel leaves Node running', async () => {
  await needs('a driver that survives a division by zero');
  const script = `import { createContext } from 'clhost';
    const context = await createContext();
    const { kernels } = await context.build('kernel void f(global int *x) { x[1] = x[1] / x[0]; x[2] = 7; }');
    const x = await context.upload(Int32Array.of(0, 5, 0));
    kernels.f({ global: 1 }, x);
    console.log((await x.read())[2]);`;
  expect(await runScript(script)).toMatchObject({ code: 0, stdout: '7\n' });
});

describe('on Oclgrind, whose calls go through a lock', () => {
  needs('Oclgrind');

  test('isolateCompiler asks for a child too', async () => {
    const { stdout } = await runScript(
      `import { createContext } from 'clhost';
      const context = await createContext({ isolateCompiler: true });
      await context.build('kernel void first() {}');
      process.env.CLHOST_NO_CHILD = '1';
      await context.build('kernel void second() {}').catch(({ message }) => console.log(message));`,
      { env: onDriver('Oclgrind') },
    );
    expect(stdout).toMatch(/cannot start a child process/);
  });
});
