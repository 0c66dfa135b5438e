/** Real drivers, and a stand-in for Intel's runtime of real boards. */
import { describe, expect, test } from 'vitest';
import { expectNeonOf, loadPng, runExample } from '../example/run.js';
import { evaluate } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { needs, onDriver } from '../support/prerequisites.js';
import { useTestIcd } from '../support/test-icd/index.js';
import { aocx, sourceOf } from './support.js';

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

describe("a stand-in for Intel's runtime", () => {
  const { run } = useTestIcd();
  const onBoard = (scenario, argument?, env?) =>
    run(scenario, {
      devices: ['accelerator no-compiler'],
      intelDevice: 'a10 : Reference board',
      argument,
      env: { TMPDIR: folderWith(), ...env },
    });

  test('programs in one call, is never programmed twice, and sees no binary of another board', async () => {
    const [bitstream] = await run(
      async ({ createContext }, source) => {
        const program = await (await createContext()).build(source);
        return (await program.binaries({ native: true })).map((bytes) =>
          Buffer.from(bytes).toString('base64'),
        );
      },
      { argument: sourceOf('add') },
    );
    const files = Object.fromEntries(
      ['a10', 's10'].map((board) => [board, aocx(board, Buffer.from(bitstream, 'base64'))]),
    );
    const result = await onBoard(async ({ createContext, driver, errorOf }, folder) => {
      const { readFileSync } = process.getBuiltinModule('node:fs');
      const [ours, theirs] = ['a10', 's10'].map((name) => readFileSync(`${folder}/${name}`));
      const context = await createContext({ eagerProgramming: true });
      const refusal = await errorOf(context.loadBinary(theirs));
      const { programs } = driver.ledger().created;
      const ready = await (await context.loadBinary(ours)).ready;
      const before = driver.intel().programmings;
      const { kernels } = await context.loadBinary(ours, { program: true });
      const x = await context.upload(Int32Array.of(1));
      kernels.add({ global: 1 }, x, Int32Array.of(2));
      const [value] = await x.read();
      const { buffers } = driver.ledger().created;
      return {
        refusal: refusal.message,
        programs,
        ready,
        before,
        after: driver.intel().programmings,
        value,
        buffers,
      };
    }, folderWith(files));
    const refusal = expect.stringMatching(/board s10, but this is a10/);
    expect(result).toEqual({ refusal, ready: [], before: 0, after: 1, value: 3, buffers: 1 });
  });

  test('is told whether to program, is locked, and has its exceptions heard', async () => {
    const result = await onBoard(async ({ createContext, driver, outcome, inWorker }) => {
      const modes = [];
      let context;
      for (const compilerMode of ['preloaded', 'offline']) {
        await context?.close();
        context = await createContext({ compilerMode });
        modes.push(driver.intel().mode);
      }
      const heard = Promise.all([
        new Promise((resolve) =>
          context.onException({ kinds: ['ecc-uncorrectable'] }, ({ kind }) => resolve(kind)),
        ),
        new Promise((resolve) => context.on('notify', resolve)),
      ]);
      const other = inWorker(({ createContext, outcome }) => outcome(createContext()));
      const locks = [
        await outcome(createContext({ compilerMode: 'preloaded', loader: 'direct' })),
        await other.result,
      ];
      driver.raise(1);
      driver.raise(2);
      const result = { modes, locks, heard: await heard };
      await other.terminate();
      return result;
    });
    expect(result).toEqual({
      modes: [3, 0],
      locks: ['CL_INVALID_VALUE', 'CL_OUT_OF_RESOURCES'],
      heard: ['ecc-uncorrectable', 'a10 : Reference board raised the exception ecc-correctable'],
    });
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
