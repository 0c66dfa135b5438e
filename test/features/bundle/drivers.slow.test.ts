/** What needs SPIR-V tools, or a driver by name. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createBundle } from 'clhost';
import { describe, expect, test } from 'vitest';
import { readSpirv } from '../../../src/format/spirv.js';
import { evaluate } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { cli, giving } from '../../support/libraries.js';
import { needs, onDriver } from '../../support/prerequisites.js';
import { scaleImages, scaleSource, scaleSpirv, toBitcode, toSpirv, withBundle } from './support.js';

describe('the reader', () => {
  needs('clang 15', 'llvm-spirv 15');
  const source = `
    typedef struct { char a; float4 b; int c[3]; } S;
    typedef struct __attribute__((packed)) { char a; int b; } P;
    double elsewhere(int);
    kernel void f(global uint *o, global const float4 *x, uchar c, short d, S s, local float *l,
      constant P *p, global void *v, write_only image2d_array_t i, sampler_t t) { o[0] = elsewhere(x->y); }`;

  test('is tested on the module that the tools make', () => {
    expect(toSpirv(scaleSource, ['-DSPIRV'])).toEqual(scaleSpirv);
  });

  test('gives the types, sizes, imports and needs of a module', () => {
    const { signatures, imports, extensions } = readSpirv(toSpirv(source));
    expect([imports, extensions]).toEqual([['elsewhere'], ['cl_khr_fp64']]);
    expect(signatures[0].parameters).toMatchObject([
      { addressSpace: 'global', resolvedType: 'int', signless: true, readOnly: false },
      { addressSpace: 'global', resolvedType: 'float4', readOnly: true },
      { addressSpace: 'private', resolvedType: 'uchar' },
      { addressSpace: 'private', resolvedType: 'short' },
      { addressSpace: 'private', size: 48 },
      { addressSpace: 'local', resolvedType: 'float' },
      { addressSpace: 'constant', size: 5 },
      { addressSpace: 'global', resolvedType: 'void' },
      { typeName: 'image2d_array_t', resolvedType: 'image', access: 'write_only' },
      { resolvedType: 'sampler' },
    ]);
  });

  test('gives the declared names and types, where the tools kept them', () => {
    const module = toSpirv(
      source,
      ['-fno-discard-value-names'],
      ['--preserve-ocl-kernel-arg-type-metadata-through-string'],
    );
    const [o, , , , s] = readSpirv(module).signatures[0].parameters;
    expect([o, s]).toMatchObject([
      { name: 'o', resolvedType: 'uint' },
      { name: 's', typeName: 'S', size: 48 },
    ]);
    expect(o.signless).toBeUndefined();
  });
});

describe('one bundle', () => {
  needs('PoCL 3.1', 'PoCL 7.1', 'Intel CPU');

  test('gives the same results on every driver, from the best image for each', async () => {
    const cwd = folderWith({ 'scale.cl': scaleSource, 'scale.spv': scaleSpirv });
    const line =
      'build scale.cl scale.spv --constant OFFSET=0 --constant FACTOR=1 --bundle k.bundle';
    expect(await cli(line.split(' '), { cwd, env: onDriver('PoCL 3.1') })).toMatchObject({
      code: 0,
    });
    const script = withBundle(
      join(cwd, 'k.bundle'),
      `return [
        await scaled(),
        await scaled({ constants: { FACTOR: 6, OFFSET: -1 } }),
        await scaled({ constants: { FACTOR: 1 } }),
        bundle.explain(context, 'scale')[0].others.find(({ image }) => image.format === 'spirv')?.reason ?? '',
      ];`,
      { libraryRoot: join(cwd, 'library') },
    );
    const expected = (plain, specialized, reason) => [
      [plain, 2, 3, 5],
      [specialized, 2, 5, 11],
      [specialized, 1.5, 2, 3],
      reason,
    ];
    const on = (driver) => evaluate(script, { env: onDriver(driver) });
    expect(await on('PoCL 3.1')).toEqual(
      expected('native', 'source', 'the device takes no SPIR-V'),
    );
    // The second run has all three from the library.
    for (let run = 0; run < 2; run++)
      expect(await on('PoCL 7.1')).toEqual(expected('spirv', 'spirv', ''));
    expect(await on('Intel CPU')).toEqual(
      expected('source', 'source', 'the device takes SPIR-V 1.0, not 1.1'),
    );
  });

  test('runs the module of CLHOST_USE_KERNEL_SPV under its own names for the constants', async () => {
    const source = { code: 'kernel void scale(global float *x) { x[0] = OFFSET; }' };
    const folder = folderWith({
      'k.spv': scaleSpirv,
      bundle: await createBundle([source, scaleImages[1]]),
    });
    const env = { ...onDriver('PoCL 7.1'), CLHOST_USE_KERNEL_SPV: join(folder, 'k.spv') };
    const script = withBundle(
      join(folder, 'bundle'),
      'return [bundle.images.length, await scaled({ constants: { OFFSET: 0 } })];',
    );
    expect(await evaluate(script, { env })).toEqual([1, ['spirv', 1, 2, 4]]);
  });
});

describe('a context of two devices', () => {
  needs('PoCL 3.1');

  test('has an image, an object and a log for each', async () => {
    const script = `import { createBundle, createContext, registerBundle } from 'clhost';
      const context = await createContext({ type: 'all' });
      const [first, second] = context.devices;
      const code = '#warning here\\nkernel void f(int n) {}';
      const [binary] = await (await context.build(code, { devices: [first] })).binaries();
      const bundle = await registerBundle(await createBundle([{ code: binary }, { code }]));
      const [both, one] = [await context.compile(code), await context.compile(code, { devices: [second] })];
      console.log(JSON.stringify([
        (await bundle.program(context, 'f')).builds.map(({ origin }) => origin),
        both.builds.map(({ log }) => log.includes('here')),
        (await context.link([both])).devices.length,
        await context.link([one]).catch(({ code }) => code),
      ]));`;
    const env = { ...onDriver('PoCL 3.1'), POCL_DEVICES: 'pthread basic' };
    expect(await evaluate(script, { env })).toEqual([
      ['binary', 'compiler'],
      [true, true],
      2,
      'CL_INVALID_OPERATION',
    ]);
  });
});

describe.each(['PoCL 7.1', 'Intel CPU'])('on %s', (driver) => {
  needs(driver, 'clang 15', 'llvm-spirv 15');

  function run(files, body) {
    const script = `import { readFileSync } from 'node:fs';
      import { createBundle, createContext, registerBundle, registerDeviceLibrary } from 'clhost';
      const context = await createContext();
      const valueOf = async (kernel, Type = Int32Array, ...args) => {
        const out = context.allocate(Type, 1);
        kernel({ global: 1 }, out, ...args);
        return (await out.read())[0];
      };
      console.log(JSON.stringify(await (async () => { ${body} })()));`;
    const folder = folderWith(files);
    return evaluate(script.replaceAll('FOLDER', folder), { env: onDriver(driver) });
  }

  test('SPIR-V has its arguments checked, with either sign for its integers', async () => {
    const module = toSpirv('kernel void f(global uint *o, uint n) { o[0] = n; }');
    const body = `const { kernels: { f } } = await context.loadBinary(readFileSync('FOLDER/k.spv'));
      const declared = await context.loadBinary(readFileSync('FOLDER/k.spv'), { signatures: { f: ['global uint *o', 'uint n'] } });
      return [
        await valueOf(f, Uint32Array, 2 ** 32 - 1),
        await valueOf(f, Int32Array, -5),
        await valueOf(declared.kernels.f, Uint32Array, 1),
        await valueOf(f, Float32Array, 1).catch(({ name }) => name),
      ];`;
    expect(await run({ 'k.spv': module }, body)).toEqual([2 ** 32 - 1, -5, 1, 'TypeError']);
  });

  test('SPIR-V links with objects of source, and with the device library that it imports from', async () => {
    const body = `const objects = [await context.compileFile('FOLDER/k.spv'), await context.compile('int twice(int x) { return x + x; }')];
      const { f } = (await context.link(objects)).kernels;
      registerDeviceLibrary({ name: 'twice.h', header: 'int twice(int);', source: 'int twice(int x) { return 3 * x; }' });
      const bundle = await registerBundle(await createBundle([{ file: 'FOLDER/k.spv' }]));
      return [f.parameters[0].resolvedType, await valueOf(f), await valueOf(await bundle.kernel(context, 'f'))];`;
    expect(await run({ 'k.spv': toSpirv(giving('twice(4)', 'int twice(int);')) }, body)).toEqual([
      'int',
      8,
      12,
    ]);
  });

  test('a link fails with flags that the linker does not know', async () => {
    const body = `const object = await context.compile('kernel void f(int n) {}');
      return context.link([object], { flags: '-cl-no-such-option' }).catch(({ code }) => code);`;
    expect(await run({}, body)).toBe('CL_INVALID_LINKER_OPTIONS');
  });

  test('a module with a sound structure and no sense is refused, and the source takes over', async () => {
    const module = toSpirv(giving(1));
    // OpStore, whose pointer becomes an id that nothing defines.
    const words = new Uint32Array(new Uint8Array(module).buffer);
    words[words.findLastIndex((word) => (word & 0xffff) === 62) + 1] = words[3] + 9;
    const body = `const bundle = await registerBundle(await createBundle([{ file: 'FOLDER/k.spv' }, { code: ${JSON.stringify(giving(2))} }]));
      return [
        await valueOf(await bundle.kernel(context, 'f')),
        bundle.explain(context, 'f')[0].others[0].image.format,
        await context.loadBinary(readFileSync('FOLDER/k.spv')).catch(({ name }) => name),
      ];`;
    expect(await run({ 'k.spv': words }, body)).toEqual([2, 'spirv', 'BuildError']);
  });
});

describe('Oclgrind', () => {
  needs('Oclgrind');

  test('outlives many builds at once', async () => {
    const script = `import { createContext } from 'clhost';
      const context = await createContext();
      const builds = Array.from({ length: 60 }, (_, n) => context.build('kernel void f' + n + '(int x) {}'));
      console.log((await Promise.all(builds)).length);`;
    expect(await evaluate(script, { env: onDriver('Oclgrind') })).toBe(60);
  });
});

describe('LLVM bitcode', () => {
  needs('PoCL 3.1', 'clang 15');

  test('comes before source on a device with cl_khr_spir', async () => {
    const path = join(folderWith(), 'bundle');
    const signatures = { scale: ['global float *x'] };
    writeFileSync(
      path,
      await createBundle([scaleImages[0], { code: toBitcode(scaleSource), signatures }]),
    );
    expect(
      await evaluate(withBundle(path, 'return scaled();'), { env: onDriver('PoCL 3.1') }),
    ).toEqual(['llvm', 2, 3, 5]);
  });
});
