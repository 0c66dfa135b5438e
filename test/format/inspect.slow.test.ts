import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createContext, inspectBinary } from 'clhost';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { evaluate, runNode } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { elf } from '../support/libraries.js';
import { needs, onDriver } from '../support/prerequisites.js';
import { boardSpec, damaged, hidden, intelFile, memories, resultOrRefusal } from './files.js';

const source = `
  kernel void scale(float a, global const float4 *x, local int *tile, constant uint *table) {}
  kernel void say(global int *out) { *out = 1; }`;
const spaces = { scale: ['private', 'global', 'local', 'constant'], say: ['global'] };
const names = { scale: ['a', 'x', 'tile', 'table'], say: ['out'] };

const each = ({ kernels }, key) =>
  Object.fromEntries(
    kernels.map(({ name, parameters }) => [name, parameters.map((item) => item[key])]),
  );
const read = (bytes) => resultOrRefusal('CL_INVALID_BINARY', () => inspectBinary(bytes));
const clhost = (...args) => runNode(['dist/src/cli/main.js', ...args]);

/** A cut that ends before `wholeFrom` must be refused. */
function survivesDamage(whole, wholeFrom = whole.length) {
  const property = fc.property(
    fc.noBias(fc.nat(wholeFrom - 1)),
    damaged(whole),
    (length, bytes) => {
      expect(read(whole.subarray(0, length))).toBeUndefined();
      for (const { name } of read(bytes)?.kernels ?? []) expect(name).toBeTypeOf('string');
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
}

describe("Intel's files", () => {
  test('may describe their kernels in up to 16 MiB', () => {
    const withText = (size) => {
      const xml = `<board><!--${'x'.repeat(size)}--><kernel name="late"/></board>`;
      return intelFile({ '.acl.kernel_arg_info.xml': xml });
    };
    expect(inspectBinary(withText(5 << 20)).kernels).toMatchObject([{ name: 'late' }]);
    expect(() => inspectBinary(withText(16 << 20))).toThrow(/over the limit of 16 MiB/);
  });

  test('tell their board, hash, compiler, memories and kernels', () => {
    const description = inspectBinary(intelFile());
    expect(description).toMatchObject({
      format: 'aocr',
      board: 'tést_board',
      hash: 'a'.repeat(40),
      randomHash: 'f'.repeat(40),
      compilerVersion: '2024.2.1',
      options: '-O3',
      target: 'fpga',
      memories,
      kernels: [{ hiddenParameters: [] }, { hiddenParameters: hidden }],
    });
    expect([each(description, 'name'), each(description, 'addressSpace')]).toEqual([names, spaces]);
    expect(description.sections.slice(1, 3)).toEqual([
      { name: '.acl.hash', size: 40 },
      { name: '.acl.board', size: 11 },
    ]);
    expect(inspectBinary(intelFile({ '.acl.fpga.bin': 'bits' })).format).toBe('aocx');
  });

  test.each([
    '.acl.autodiscovery',
    '.acl.kernel_arg_info.xml',
    '.acl.board_spec.xml',
    '.acl.board',
  ])('tell the same without %s', (section) => {
    const { board, memories, kernels } = inspectBinary(intelFile());
    expect(inspectBinary(intelFile({ [section]: undefined }))).toMatchObject({
      board,
      memories,
      kernels,
    });
  });

  test.each([
    [
      intelFile().subarray(0, 300),
      /cut short: it has 300 bytes, but its table of sections ends at/,
    ],
    [
      intelFile({ '.acl.autodiscovery': '23 9 hash' }),
      /section \.acl\.autodiscovery that ends before field 4/,
    ],
    [
      intelFile({ '.acl.kernel_arg_info.xml': '<board>' }),
      /kernel_arg_info\.xml that is not well-formed/,
    ],
    [
      intelFile({ '.acl.autodiscovery': '', '.acl.board_spec.xml': '<board/>' }),
      /not valid: name must.*; memories must/,
    ],
    [elf({ '.text': 'code' }), /none of the sections of Intel's FPGA compiler/],
  ])('are refused with the cause (%#)', (bytes, message) => {
    expect(() => inspectBinary(bytes)).toThrow(message);
  });

  test('are refused if cut, and give a description or a clear error if damaged', () => {
    survivesDamage(intelFile());
  });
});

test('takes any view of bytes, and refuses what is no binary', () => {
  const padded = Uint8Array.from([0, ...intelFile()]);
  expect(inspectBinary(new DataView(padded.buffer, 1))).toEqual(
    inspectBinary(padded.buffer.slice(1)),
  );
  expect(() => inspectBinary('a.aocx')).toThrow(/needs a file's bytes, but got 'a.aocx'/);
  expect(() => inspectBinary(new Uint8Array())).toThrow(/is empty/);
  expect(() => inspectBinary(Buffer.from(source))).toThrow(
    /starts with 0a2020.*no format that clhost reads/,
  );
});

test('the XML parser is loaded only when there is XML to read', async () => {
  const script = `import { createRequire } from 'node:module';
    import { parseBoardDescription } from 'clhost';
    const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes('fast-xml-parser'));
    const before = isLoaded();
    parseBoardDescription(${JSON.stringify(boardSpec)});
    console.log(JSON.stringify([before, isLoaded()]));`;
  expect(await evaluate(script)).toEqual([false, true]);
});

describe("clang's output", () => {
  needs('clang 15', 'llvm-spirv 15');
  const clang = (...flags) =>
    execFileSync('clang-15', ['-x', 'cl', '-cl-std=CL1.2', ...flags, '-', '-o', '-'], {
      input: source,
    });
  const bitcode = () => clang('-target', 'spir64', '-emit-llvm', '-c');
  const spirv = () => execFileSync('llvm-spirv-15', ['-o', '-'], { input: bitcode() });

  test('LLVM bitcode is recognised, bare and in its wrapper', () => {
    const wrapped = clang('-target', 'x86_64-apple-darwin', '-emit-llvm', '-c');
    expect(wrapped.toString('hex', 0, 4)).toBe('dec0170b');
    for (const bytes of [bitcode(), wrapped]) {
      expect(inspectBinary(bytes)).toEqual({ format: 'llvm-bitcode', kernels: [] });
      survivesDamage(bytes, bytes.length >> 1);
    }
  });

  test('SPIR-V tells its version and kernels', () => {
    const bytes = spirv();
    const description = inspectBinary(bytes);
    expect(description).toMatchObject({
      format: 'spirv',
      version: expect.stringMatching(/^1\.\d$/),
      imports: [],
    });
    expect(each(description, 'addressSpace')).toEqual(spaces);
    survivesDamage(bytes, bytes.length >> 1);
  });

  test('PTX tells its target and kernels', () => {
    const bytes = clang('-target', 'nvptx64-nvidia-nvcl', '-march=sm_70', '-S');
    const description = inspectBinary(bytes);
    expect(description).toMatchObject({ format: 'ptx', target: 'sm_70' });
    expect(each(description, 'addressSpace')).toEqual(spaces);
    expect(() => inspectBinary(bytes.subarray(0, bytes.lastIndexOf('}')))).toThrow(/cut short/);
    survivesDamage(bytes, bytes.indexOf('.target'));
  });

  test('a bundle tells its images, and the parameters that any of them knows', async () => {
    const folder = folderWith({ 'a.cl': source, 'a.spv': spirv() });
    const bundleOf = async (...files) => {
      const out = join(folder, 'out');
      const { stderr } = await clhost(
        'build',
        ...files.map((file) => join(folder, file)),
        '--bundle',
        out,
      );
      expect(stderr).toBe('');
      return readFileSync(out);
    };
    const bytes = await bundleOf('a.cl', 'a.spv');
    const description = inspectBinary(bytes);
    expect(description.format).toBe('bundle');
    expect(description.images.map(({ format }) => format)).toEqual(
      expect.arrayContaining(['source', 'spirv']),
    );
    expect(each(description, 'addressSpace')).toEqual(spaces);
    survivesDamage(bytes);
  });
});

describe.each(['PoCL 3.1', 'PoCL 7.1'])('a binary of %s', (driver) => {
  needs(driver);
  test('tells its kernels, and is refused if cut', async () => {
    const script = `import { createContext } from 'clhost';
      const program = await (await createContext()).build(${JSON.stringify(source)});
      console.log(JSON.stringify(Buffer.from((await program.binaries({ native: true }))[0]).toString('base64')));`;
    const bytes = Buffer.from(await evaluate(script, { env: onDriver(driver) }), 'base64');
    const description = inspectBinary(bytes);
    expect(description.format).toBe('pocl');
    expect([each(description, 'name'), each(description, 'addressSpace')]).toEqual([names, spaces]);
    expect(each(description, 'readOnly').scale).toEqual([false, true, false, true]);
    survivesDamage(bytes);
  });
});

test("clhost's own binary tells its device, options and kernels", async () => {
  await using context = await createContext();
  const text = `#include <clhost/assert.h>\n${source.replace('*out = 1', 'assert(*out)')}`;
  const program = await context.build(text, { flags: '-cl-mad-enable' });
  const [bytes] = await program.binaries();
  const description = inspectBinary(bytes);
  expect(description).toMatchObject({
    format: 'clhost',
    options: '-cl-mad-enable',
    target: expect.stringContaining(context.devices[0].name),
  });
  expect(each(description, 'name')).toEqual(names);
  expect(description.kernels.find(({ name }) => name === 'say').hiddenParameters).toEqual([
    'clhost_assert_record_v1',
  ]);
  survivesDamage(bytes);
});

test('clhost inspect prints a binary or a board, as text or JSON', async () => {
  const folder = folderWith({
    'é k.aocr': intelFile({ '.acl.version': '1\x1b[2J' }),
    'board.xml': `\ufeff${boardSpec}`,
    cut: intelFile().subarray(0, 60),
  });
  const inspect = (file, ...flags) => clhost('inspect', join(folder, file), ...flags);
  const [text, json, board, cut, help] = await Promise.all([
    inspect('é k.aocr'),
    inspect('é k.aocr', '--json'),
    inspect('board.xml'),
    inspect('cut'),
    clhost('inspect', '--help'),
  ]);
  const rows = [
    'Memory    DDR (8 GiB at 0x0, 2 banks)',
    'Memory    host (1 KiB at 0x1000000000000, 1 bank)',
  ];
  expect(text.stdout.trim().split('\n')).toEqual([
    'Format    aocr',
    'Board     tést_board',
    `Hash      ${'a'.repeat(40)}`,
    'Compiler  1\ufffd[2J',
    'Options   -O3',
    'Target    fpga',
    ...rows,
    'Kernel    scale(float a, global const float4 *x, local int *tile, constant uint *table)',
    `Kernel    say(global int *out)  hidden: ${hidden.join(', ')}`,
  ]);
  expect(JSON.parse(json.stdout)).toEqual(inspectBinary(readFileSync(join(folder, 'é k.aocr'))));
  expect(board.stdout.trim().split('\n')).toEqual(['Board     tést_board', ...rows]);
  expect(cut).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^clhost: The Intel FPGA binary is cut short/),
  });
  expect(help.stdout).toContain('--json');
});
