/** The compile modes, the library, the command and the example, on a board of Intel's runtime. */
import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runNode } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { aocx, sectionsOf } from '../../support/fpga/images.js';
import { onEachRuntime } from '../../support/fpga/index.js';
import { cli, elf, entriesIn } from '../../support/libraries.js';

const source = 'kernel void add(global int *x, int k) { x[get_global_id(0)] += k; }';
/** The entry that Intel's runtime makes for that source with `-DX`. */
const key = 'dcb28699697244ef7c3deac5419cda57cf9eb202';

/** A library, and the variables that put a compiler on the path. It makes the same image of any source. */
function workplace() {
  const placeholder = 'H'.repeat(40);
  const whole = { ...sectionsOf(['add']), '.acl.hash': placeholder, '.acl.compileoptions': '-DX' };
  const folder = folderWith({
    aocx: elf(whole),
    aocr: elf({ ...whole, '.acl.fpga.bin': '' }),
    aoc: `#!/bin/sh
      kind=aocx
      for word; do case $word in -rtl) kind=aocr;; -hash=*) hash=\${word#*=};; esac; done
      LC_ALL=C sed "s/${placeholder}/$hash/" "$(dirname "$0")/$kind" > kernels.$kind`,
  });
  chmodSync(join(folder, 'aoc'), 0o755);
  const library = join(folder, 'library');
  const env = {
    PATH: `${folder}:${process.env.PATH}`,
    CL_CONTEXT_PROGRAM_EXE_LIBRARY_ROOT_INTELFPGA: library,
  };
  return { library, env };
}

async function buildAndAdd({ open, board, valuesOf }, source) {
  const { context, upload } = await open();
  try {
    const [program, x] = [await context.build(source, { flags: '-DX' }), await upload(1)];
    program.kernels.add({ global: 1 }, x, 2);
    return [program.origin, ...(await valuesOf(x)), board.history()];
  } catch ({ code }) {
    return code;
  }
}

/** Has the runtime itself build the source, through the C API. */
async function buildInRuntime({ discover, ffi: { CL } }, source) {
  const [{ cl, devices }] = (await discover()).platforms;
  const context = cl.clCreateContext(null, 1, BigUint64Array.of(devices[0].handle), null, null);
  const program = cl.clCreateProgramWithSource(context, 1, [source], null);
  cl.clBuildProgram(program, 0, null, '-DX', null, null);
  return cl.clCreateKernel(program, 'add') !== CL.NONE;
}

onEachRuntime(({ run, variables, pathOf, isReal }) => {
  const inMode = (mode, scenario, env) =>
    run(scenario, { argument: source, env: { ...env, CL_CONTEXT_COMPILER_MODE_INTELFPGA: mode } });

  test('records a program, and runs it from the library once it is compiled', async () => {
    const { library, env } = workplace();
    expect(await inMode(0, buildAndAdd, env)).toBe('CL_COMPILER_NOT_AVAILABLE');
    expect(await inMode(1, buildAndAdd, env)).toEqual(['compiler', 1, '']);
    expect(await inMode(2, buildAndAdd, env)).toBe('CL_BUILD_PROGRAM_FAILURE');
    const [cwd] = entriesIn(library);
    execFileSync('sh', ['build.cmd'], { cwd, env: { ...process.env, ...env } });
    expect(await inMode(2, buildAndAdd, env)).toEqual(['library', 3, 'add']);
  });

  test("compiles online, into the entry that Intel's runtime looks for", async () => {
    const { library, env } = workplace();
    expect(await inMode(4, buildAndAdd, env)).toEqual(['compiler', 3, 'add']);
    expect(entriesIn(library)).toEqual([
      join(library, key.slice(0, 2), key.slice(2, 4), key.slice(4)),
    ]);
  });

  // The stand-in keeps no library.
  if (isReal) {
    test('shares a library with the runtime, in both directions', async () => {
      const [ours, theirs] = [workplace(), workplace()];
      await inMode(4, buildAndAdd, ours.env);
      expect(await inMode(2, buildInRuntime, ours.env)).toBe(true);
      await inMode(4, buildInRuntime, theirs.env);
      expect(entriesIn(theirs.library)[0].replaceAll('/', '').slice(-40)).toBe(key);
      expect(await inMode(2, buildAndAdd, theirs.env)).toEqual(['library', 3, 'add']);
    });
  }

  test('uses the image that the board holds in the mode preloaded, and no other', async () => {
    const result = await run(
      async ({ open, board, outcome, valuesOf }) => {
        const { context, load, upload, heard } = await open({ compilerMode: 'preloaded' });
        const [built, x] = [await context.build('ignored'), await upload(1)];
        built.kernels.add({ global: 1 }, x, Int32Array.of(2));
        (await load('add')).kernels.add({ global: 1 }, x, 4);
        const refusals = [
          await outcome(load('triple')),
          await outcome(() => built.hostPipe('numbers', 'int', { host: 'write' })),
        ];
        return [await valuesOf(x), refusals, board.history(), heard];
      },
      { holding: ['add'] },
    );
    expect(result).toEqual([
      [7],
      ['CL_INVALID_PROGRAM_EXECUTABLE', 'CL_INVALID_OPERATION'],
      '',
      [],
    ]);
  });

  test.each([true, false])(
    'runs split kernels, with preloading %s',
    async (preloadSplitBinaries) => {
      const libraryRoot = folderWith({
        'kernel_add.aocx': aocx(['add']),
        'kernel_triple.aocx': aocx(['triple']),
      });
      const result = await run(
        async ({ open, board, valuesOf }, options) => {
          const { context, upload } = await open({ compilerMode: 'split-kernel', ...options });
          const [program, x] = [await context.loadBinary(Uint8Array.of(0)), await upload(1)];
          const [add, triple] = [
            await program.loadKernel('add'),
            await program.loadKernel('triple'),
          ];
          for (const kernel of [add, triple, add]) kernel({ global: 1 }, x, 1);
          const values = await valuesOf(x);
          await context.close();
          return [values, board.history()];
        },
        { argument: { libraryRoot, preloadSplitBinaries } },
      );
      expect(result).toEqual([[8], 'add triple add']);
    },
  );

  test('lists an offline board alone, or once beside the real one', async () => {
    const listing = (name) =>
      run(async ({ getDevices }) => (await getDevices()).map(({ name }) => name), {
        env: { CL_CONTEXT_OFFLINE_DEVICE_INTELFPGA: name },
      });
    expect(await listing('a10_ref_small')).toEqual(['a10_ref_small (offline)']);
    expect(await listing('+a10_ref_small')).toEqual([
      'a10gx : Mock board 0',
      'a10_ref_small (offline)',
    ]);
  });

  test('is shown by the commands devices, doctor and inspect', async () => {
    const env = variables({ env: { CLHOST_PROBE_DRIVERS: '1' } });
    for (const [args, expected] of [
      [['devices'], /intelfpga:0.*a10gx : Mock board 0/s],
      [['doctor'], /a10gx : Mock board 0/],
      [['inspect', pathOf('both')], /a10gx.*add\(.*triple\(/s],
    ]) {
      const { code, stdout, stderr } = await cli(args, { env });
      expect([code, stdout], stderr).toEqual([0, expect.stringMatching(expected)]);
    }
  });

  test('says why a board that does not open is missing', async () => {
    const { stdout } = await cli(['doctor'], { env: variables({ env: { MOCK_BUSY: '1' } }) });
    expect(stdout).toMatch(/another process/);
  });

  test('runs the example', async () => {
    const args = [
      '--import',
      'tsx',
      'examples/fpga-board/main.ts',
      pathOf('add'),
      pathOf('triple'),
    ];
    const { stdout, stderr } = await runNode(args, { env: variables() });
    expect(stdout.split('\n'), stderr).toEqual([
      'a10gx : Mock board 0 now holds add.',
      'a10gx : Mock board 0 now holds triple.',
      'The buffer holds 34, 37, 40, 43.',
      'The board is at 41 °C.',
      '',
    ]);
  });
});
