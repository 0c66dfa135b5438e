/** The test driver stands in for Intel's runtime, and the tests make the containers. */
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { intelIdentity, intelSignatures } from '../../../src/format/intel/binary.js';
import { evaluate } from '../../support/child.js';
import { folderWith, writeFiles } from '../../support/folders.js';
import { argumentInfo, elf, recorded, recorder } from '../../support/libraries.js';
import { useTestIcd } from '../../support/test-icd/index.js';

const { run } = useTestIcd();
const [board, key] = ['a10_ref_small', '7128ac1c937694f5b54a12229f19e4ca3a494c16'];
const entry = `aocl_program_library/71/28/${key.slice(4)}`;

async function buildOnBoard({ createContext }, { folder, settings, options }) {
  process.chdir(folder);
  const context = await createContext(settings);
  try {
    const program = await context.build('kernel void foo(){}', options);
    return [program.origin, ...Object.keys(program.kernels)];
  } catch (error) {
    return error.message;
  }
}

const onBoard = (folder, settings, { options = {}, devices = ['accelerator no-compiler'] } = {}) =>
  run(buildOnBoard, {
    devices,
    intelDevice: `${board} : Reference board`,
    env: { CLHOST_LIBRARY_ROOT: undefined, PATH: `${folder}:${process.env.PATH}` },
    argument: { folder, settings, options },
  });

async function aocx(sections) {
  const script = `import { createContext } from 'clhost';
    const program = await (await createContext({ type: 'cpu' })).build('kernel void foo(){}');
    console.log(JSON.stringify([...(await program.binaries({ native: true }))[0]]));`;
  return elf({
    '.acl.board': board,
    '.acl.hash': key,
    '.acl.fpga.bin': await evaluate(script),
    ...sections,
  });
}

test('uses an aocl_program_library as it is, if board and hash match', async () => {
  const whole = await aocx();
  const folder = folderWith({ [`${entry}/kernels.aocx`]: whole });
  const use = { compilerMode: 'offline-use-library' };
  expect(await onBoard(folder, use)).toEqual(['library', 'foo']);
  expect(await onBoard(folder, {})).toMatch(/'offline' builds no source/);
  for (const [binary, message] of [
    [await aocx({ '.acl.board': 's5_net_small' }), /built for board s5_net_small/],
    [await aocx({ '.acl.hash': '0'.repeat(40) }), /is damaged/],
    [whole.subarray(0, -1), /is damaged/],
  ]) {
    writeFiles(folder, { [`${entry}/kernels.aocx`]: binary });
    expect(await onBoard(folder, use)).toMatch(message);
  }
});

test('runs aoc by default: its first stage to record, and all of it online', async () => {
  const folder = folderWith({
    aocx: await aocx(),
    aocr: elf({ '.acl.kernel_arg_info.xml': argumentInfo }),
  });
  const calls = join(folder, 'calls');
  const work = `case $1 in -rtl) cp ../../../../aocr kernels.aocr;; *) cp ../../../../aocx kernels.aocx;; esac`;
  writeFiles(folder, { aoc: `#!/bin/sh\n${recorder(calls, work)} "$@"` });
  execFileSync('chmod', ['+x', join(folder, 'aoc')]);
  expect(await onBoard(folder, { compilerMode: 1 })).toEqual(['compiler', 'f']);
  expect(existsSync(join(folder, entry, 'kernels.aocx'))).toBe(false);
  expect(await onBoard(folder, {}, { devices: ['accelerator'] })).toEqual(['compiler', 'foo']);
  const rest = [
    `-board=${board}`,
    `-hash=${key}`,
    `-initial-dir=${folder}`,
    join(folder, entry, 'kernels.cl'),
  ];
  expect(recorded(calls)).toEqual([
    [join(folder, entry), '-rtl', '-tidy', ...rest],
    [join(folder, entry), '-tidy', ...rest],
  ]);
  // As sha1sum gives for the board, "-O3  -DX", the source and a zero byte.
  await onBoard(folder, { compilerMode: 1 }, { options: { flags: '-O3  -DX ' } });
  expect(recorded(calls).at(-1)).toEqual(
    expect.arrayContaining(['-hash=555607ae203e27a7debb5f880c7b1ca66f79af3a', '-O3', '-DX']),
  );
});

test('reads signatures without the hidden parameters of printf', async () => {
  expect(await intelSignatures(elf({ '.acl.kernel_arg_info.xml': argumentInfo }))).toEqual([
    {
      name: 'f',
      parameters: [
        {
          name: 'o',
          addressSpace: 'global',
          typeName: 'int',
          readOnly: false,
          resolvedType: 'int',
          size: 4,
        },
      ],
    },
  ]);
});

test('never takes a cut container for whole, and never throws on a damaged one', async () => {
  const whole = elf({
    '.acl.board': board,
    '.acl.hash': key,
    '.acl.kernel_arg_info.xml': argumentInfo,
  });
  const place = fc.nat(whole.length - 1);
  const property = fc.asyncProperty(
    place,
    fc.array(fc.tuple(place, fc.nat(255))),
    async (length, changes) => {
      expect(intelIdentity(whole.subarray(0, length))).toEqual({});
      const damaged = changes.reduce((bytes, [at, value]) => bytes.with(at, value), whole);
      for (const { name } of (await intelSignatures(damaged)) ?? [])
        expect(name).toBeTypeOf('string');
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
