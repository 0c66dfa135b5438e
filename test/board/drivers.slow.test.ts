/** Boards and built-in kernels on particular drivers. */
import { describe, expect, test } from 'vitest';
import { expectNeonOf, loadPng, runExample } from '../examples/run.js';
import { evaluate } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { needs, onDriver } from '../support/prerequisites.js';

describe("Intel's FPGA emulator", () => {
  needs('Intel FPGA emulator');

  test('runs the example pipeline, to the same pixels', async () => {
    const folder = folderWith();
    const { code, stdout, stderr } = await runExample(
      ['--out', folder],
      onDriver('Intel FPGA emulator'),
    );
    expect(code, stderr).toBe(0);
    expect(stdout).toContain('FPGA Emulation Device');
    expectNeonOf(loadPng(folder, 'scene.png'), loadPng(folder, 'scene-neon.png'));
  });
});

describe.each(['Intel FPGA emulator', 'Intel CPU'])('device globals on %s', (name) => {
  needs(name);

  test('are read and written in the order of the calls, within their bounds', async () => {
    const script = `import { createContext } from 'clhost';
      const context = await createContext();
      const program = await context.build(
        'global int table[4] = {1, 2, 3, 4}; kernel void f(int k) { table[0] = table[1] * k; }',
        { flags: '-cl-std=CL2.0' });
      const before = program.readGlobal('table', 'int', 4);
      const nine = Int32Array.of(9);
      program.writeGlobal('table', nine, { offset: 1 });
      nine[0] = 0;
      program.kernels.f({ global: 1 }, 2);
      const values = [...(await before), ...(await program.readGlobal('table', 'int', 4))];
      const codeOf = (...args) => program.readGlobal(...args).catch(({ code }) => code);
      console.log(JSON.stringify([values, await codeOf('nothing', 'int'), await codeOf('table', 'int', 5)]));`;
    expect(await evaluate(script, { env: onDriver(name) })).toEqual([
      [1, 2, 3, 4, 18, 9, 3, 4],
      'CL_INVALID_ARG_VALUE',
      'CL_INVALID_VALUE',
    ]);
  });
});

describe.each(['PoCL 3.1', 'PoCL 7.1'])('%s', (name) => {
  needs(name);

  test('lists pocl.add.i8 without having its code, which is a clear error', async () => {
    const script = `import { createContext } from 'clhost';
      const error = await (await createContext()).builtIn('pocl.add.i8').catch((error) => error);
      console.log(JSON.stringify(String(error)));`;
    expect(await evaluate(script, { env: onDriver(name) })).toMatch(
      /^BuildError: .*its driver cannot provide them/,
    );
  });
});
