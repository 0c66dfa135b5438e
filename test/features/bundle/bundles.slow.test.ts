/** On the default device, with no SPIR-V tools. */
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createBundle, createContext, registerBundle, struct } from 'clhost';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { giving } from '../../support/libraries.js';
import {
  bundleOf,
  failureOf,
  newContext,
  scaleImages,
  scaleSource,
  scaleSpirv,
  valueOf,
  withBundle,
} from './support.js';

const context = await createContext();
const [device] = context.devices;
const takesSpirv = !!device.info.ilVersion?.includes('SPIR-V_1.1');
const [seven] = await (await context.build(giving(7))).binaries();
afterAll(() => context.close());

const run = async (bundle, options?, name = 'f') =>
  valueOf(context, await bundle.kernel(context, name, options));

function setVariable(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe('registering', () => {
  test('takes a path, a URL or bytes, which the caller may then reuse', async () => {
    const bytes = await createBundle([{ code: seven }]);
    const path = join(folderWith({ 'é k.bundle': bytes }), 'é k.bundle');
    const pending = [path, pathToFileURL(path), bytes, bytes.slice().buffer].map((input) =>
      registerBundle(input),
    );
    bytes.fill(0);
    for (const bundle of await Promise.all(pending)) expect(await run(bundle)).toBe(7);
  });

  test('lets two bundles use one kernel name', async () => {
    const [a, b] = [await bundleOf({ code: seven }), await bundleOf({ code: giving(8) })];
    expect([await run(a), await run(b)]).toEqual([7, 8]);
  });

  test('finds the kernels of a source, and refuses an unknown name', async () => {
    const bundle = await bundleOf({
      code: `// kernel void no(){}
        __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void a(int x) { printf("kernel void b("); }
        void helper(int kernel_size);
        kernel void __attribute__((vec_type_hint(int)))
        c() {}`,
    });
    expect(bundle.kernels).toEqual(['a', 'c']);
    expect(await failureOf(bundle.kernel(context, 'b'))).toMatchObject({
      code: 'CL_INVALID_KERNEL_NAME',
      message: expect.stringContaining("no kernel 'b'. Kernels: a, c"),
    });
  });

  test('gives a name that no image lists to the image that lists none', async () => {
    const others = `${giving(1)} kernel void g(global int *o) { o[0] = 2; }`;
    const bundle = await bundleOf({ code: others, kernels: [] }, { code: seven });
    expect([await run(bundle), await run(bundle, undefined, 'g')]).toEqual([7, 2]);
    expect((await failureOf(bundle.kernel(context, 'h'))).code).toBe('CL_INVALID_KERNEL_NAME');
  });

  test('ends with unregister, after which kernels that were given out still run', async () => {
    const bundle = await bundleOf({ code: seven });
    const pending = bundle.kernel(context, 'f');
    bundle.unregister();
    bundle.unregister();
    await expect(bundle.kernel(context, 'f')).rejects.toThrow(/was unregistered/);
    expect(await valueOf(context, await pending)).toBe(7);
  });

  test.each([
    [
      [
        { code: 'x', kernels: ['a', 'b'] },
        { code: 'y', kernels: ['b', 'c'] },
      ],
      /kernel b in image 1 \(source\) and in image 2/,
    ],
    [
      [scaleImages[1], { code: scaleSpirv, constants: { OFFSET: 1 } }],
      /OFFSET the id 0 in scale.spv, and 1 in image 2/,
    ],
    [
      [
        { name: 'k', code: giving(1) },
        { name: 'k', code: giving(2) },
      ],
      /two versions of k/,
    ],
    [[{ code: new Uint8Array() }], /image 1 is empty/],
    [[], /at least one image/],
    [[{}], /either 'file' or 'code'/],
    [[{ code: 'x', format: 'ptx' }], /one of native, spirv, llvm, source/],
    [[{ code: 'x', format: 'spirv' }], /not valid SPIR-V/],
    [[{ code: 'x', headers: { '../a.h': '' } }], /a relative path/],
    [[{ code: 'x', requires: { extension: [] } }], /no option 'extension'/],
    [[{ code: '#include "/usr/a.h"' }], /cannot be embedded/],
  ])('is not possible for images that make no sense (%#)', async (images, message) => {
    await expect(createBundle(images)).rejects.toThrow(message);
  });

  test('refuses wrong arguments', async () => {
    const bundle = await bundleOf({ code: seven });
    await expect(registerBundle(7)).rejects.toThrow(/a path, a file URL or bytes/);
    await expect(registerBundle(folderWith())).rejects.toThrow(/is not a file/);
    await expect(context.loadBinary(await createBundle([{ code: seven }]))).rejects.toThrow(
      /Give it to registerBundle/,
    );
    await expect(bundle.kernel('f')).rejects.toThrow(/needs a context/);
    await expect(bundle.kernel(context, 'f', { constant: {} })).rejects.toThrow(/no option/);
    const closed = await createContext();
    await bundle.kernel(closed, 'f');
    await closed.close();
    await expect(bundle.kernel(closed, 'f')).rejects.toThrow(/context is closed/);
  });
});

describe('a source image', () => {
  test('has its headers, however they nest, and its options', async () => {
    const folder = folderWith({
      'src/k.cl': `\uFEFF${giving('A + B + C + D', '#include "parts/a.h"\r\n#include <c.h>')}`,
      'src/parts/a.h': '#include "../../shared é/b.h"\n#define A 1',
      'shared é/b.h': '#define B 20',
      'include/c.h': '#define C 300',
    });
    const bundle = await bundleOf({
      file: join(folder, 'src/k.cl'),
      includePaths: [join(folder, 'include')],
      defines: { D: '(2000 + 2000)' },
    });
    rmSync(folder, { recursive: true });
    expect(await run(bundle)).toBe(4321);
    expect(await run(bundle, { defines: { D: 0 } })).toBe(321);
  });

  test('goes through the library, which notices another header', async () => {
    const own = await newContext({ libraryRoot: folderWith() });
    const outcomes = [];
    for (const n of [1, 1, 2]) {
      const bundle = await bundleOf({
        code: giving('N', '#include "n.h"'),
        headers: { 'n.h': `#define N ${n}` },
      });
      const program = await bundle.program(own, 'f');
      outcomes.push([program.origin, await valueOf(own, program.kernels.f)]);
    }
    expect(outcomes).toEqual([
      ['compiler', 1],
      ['library', 1],
      ['compiler', 2],
    ]);
  });

  test('takes structs', async () => {
    const Pair = struct('Pair', { a: 'int', b: 'int' });
    const bundle = await bundleOf({
      code: `${Pair.declaration} kernel void f(global int *o, Pair p) { o[0] = p.a - p.b; }`,
    });
    const kernel = await bundle.kernel(context, 'f', { structs: [Pair] });
    expect(await valueOf(context, kernel, { a: 5, b: 3 })).toBe(2);
  });
});

describe('selection', () => {
  test('gives the same results from native code, from SPIR-V if the device takes it, and from source', async () => {
    const [binary] = await (await context.build(scaleSource)).binaries();
    const elsewhere = { code: binary, requires: { target: 'Other | Device | 1' } };
    const results = [];
    for (const images of [
      [...scaleImages, { code: binary }],
      [elsewhere, ...scaleImages],
      [scaleImages[0]],
    ]) {
      const bundle = await bundleOf(...images);
      const x = await context.upload(Float32Array.of(2, 4, 8));
      (await bundle.kernel(context, 'scale'))({ global: 3 }, x);
      results.push([bundle.explain(context, 'scale')[0].chosen.format, ...(await x.read())]);
    }
    expect(results).toEqual(
      ['native', takesSpirv ? 'spirv' : 'source', 'source'].map((format) => [format, 2, 3, 5]),
    );
  });

  test('tries the next image when the driver rejects one, and then says so', async () => {
    const bundle = await bundleOf(
      { name: 'junk', code: Buffer.alloc(64, 'junk'), kernels: ['f'] },
      { name: 'broken', code: giving('nothing') },
      { name: 'sound', code: giving(3) },
      { name: 'spare', code: giving(4) },
    );
    expect(bundle.explain(context, 'f')[0].chosen.name).toBe('junk');
    expect(await run(bundle)).toBe(3);
    expect(bundle.explain(context, 'f')).toMatchObject([
      {
        device,
        chosen: { name: 'sound' },
        others: [
          { image: { name: 'junk' }, reason: expect.stringContaining('refused the binary') },
          { image: { name: 'broken' }, reason: expect.stringContaining('nothing') },
          { image: { name: 'spare' }, reason: 'a better image fits' },
        ],
      },
    ]);
  });

  test('fails with each image and why it did not fit', async () => {
    const bundle = await bundleOf(
      { name: 'a.bin', code: seven, requires: { target: 'P | D | 1' } },
      { name: 'b.bin', code: seven, requires: { device: 'Abacus' } },
      { name: 'c.cl', code: giving(1), requires: { extensions: ['cl_acme_magic'] } },
      { name: 'd.cl', code: giving('N', '#include "n.h"'), headers: { 'n.h': '\nint bad = ;' } },
    );
    const error = await failureOf(bundle.kernel(context, 'f'));
    expect(error).toMatchObject({ name: 'BuildError', code: 'CL_BUILD_PROGRAM_FAILURE' });
    expect(error.diagnostics[0]).toMatchObject({ file: 'n.h', line: 2 });
    expect(error.message).toMatch(
      /- a.bin \(native\): it is for P \| D \| 1, and this is .*\n- b.bin \(native\): it is for Abacus.*\n- c.cl \(source\): the device lacks cl_acme_magic\n- d.cl \(source\): d.cl did not build[^]*2 \| int bad = ;/,
    );
  });

  test('leaves source out in a mode that builds none', async () => {
    const offline = await newContext({ compilerMode: 'offline' });
    const both = await bundleOf({ code: giving(1) }, { code: seven });
    expect(await valueOf(offline, await both.kernel(offline, 'f'))).toBe(7);
    expect(
      await failureOf((await bundleOf({ code: giving(1) })).kernel(offline, 'f')),
    ).toMatchObject({
      code: 'CL_INVALID_BINARY',
      message: expect.stringContaining("compile mode 'offline' builds no source"),
    });
  });

  test('looks in a library again after a miss', async () => {
    const libraryRoot = folderWith();
    const reader = await newContext({ libraryRoot, compilerMode: 'offline-use-library' });
    const bundle = await bundleOf({ code: giving(9) });
    await expect(bundle.kernel(reader, 'f')).rejects.toThrow(/is not in the library/);
    await bundle.kernel(await newContext({ libraryRoot }), 'f');
    expect(await valueOf(reader, await bundle.kernel(reader, 'f'))).toBe(9);
  });
});

describe('one build', () => {
  async function compilations(images, body) {
    const path = join(folderWith({ bundle: await createBundle(images) }), 'bundle');
    const { stdout, stderr } = await runScript(withBundle(path, body), {
      env: { NODE_DEBUG: 'clhost' },
    });
    return [stderr.match(/: compiling /g)?.length ?? 0, JSON.parse(stdout)];
  }

  test('serves 1,000 concurrent requests', async () => {
    const body = `const kernels = await Promise.all(Array.from({ length: 1000 }, () => bundle.kernel(context, 'scale')));
      return [new Set([...kernels, await bundle.kernel(context, 'scale', { constants: {} })]).size, await scaled()];`;
    expect(await compilations([scaleImages[0]], body)).toEqual([1, [1, ['source', 2, 3, 5]]]);
  });

  test('does not happen when 10,000 kernels are registered, or explained', async () => {
    const images = Array.from({ length: 10_000 }, (_, n) => ({ code: `kernel void k${n}() {}` }));
    const body = `return [bundle.kernels.length, bundle.explain(context, 'k9999')[0].chosen.name];`;
    expect(await compilations(images, body)).toEqual([0, [10_000, 'image 10000']]);
  });

  test('is remembered when it fails to compile', async () => {
    const body = `const ask = () => bundle.kernel(context, 'f').catch((error) => error);
      const errors = [...(await Promise.all([ask(), ask()])), await ask()];
      return [new Set(errors).size, errors[0].name];`;
    expect(await compilations([{ code: giving('nothing') }], body)).toEqual([1, [1, 'BuildError']]);
  });

  test('is for one context, and one choice of options and constants', async () => {
    const bundle = await bundleOf({ code: giving('A * 10 + B'), defines: { A: 1, B: 2 } });
    const ask = (options?, where = context) => bundle.kernel(where, 'f', options);
    const first = await ask({ constants: { A: 3, B: 4 } });
    expect(await ask({ constants: { B: 4n, A: 3 }, devices: [device] })).toBe(first);
    expect(await ask({ constants: { A: 3, B: 4 } }, await newContext())).not.toBe(first);
    expect([
      await valueOf(context, first),
      await run(bundle, { constants: { B: -5 } }),
      await run(bundle),
    ]).toEqual([34, 5, 12]);
  });

  test('goes on for the others when one caller cancels, and starts anew when all did', async () => {
    const bundle = await bundleOf({ code: giving('N') });
    for (const [N, cancelling] of [
      [1, 1],
      [2, 2],
    ]) {
      const controllers = [new AbortController(), new AbortController()];
      const waiters = controllers.map(({ signal }) =>
        run(bundle, { constants: { N }, signal }).catch((error) => error),
      );
      controllers.slice(0, cancelling).forEach((controller) => controller.abort('enough'));
      expect(await Promise.all(waiters)).toEqual(['enough', cancelling === 2 ? 'enough' : N]);
      expect(await run(bundle, { constants: { N } })).toBe(N);
    }
  });

  test("outlives its first caller's scope, and is repeated if its program was disposed", async () => {
    const bundle = await bundleOf({ code: seven });
    let kernel;
    await context.scope(async () => void (kernel = await bundle.kernel(context, 'f')));
    expect(await valueOf(context, kernel)).toBe(7);
    (await bundle.program(context, 'f')).dispose();
    expect(await run(bundle)).toBe(7);
  });
});

describe('specialization constants', () => {
  test('pass over native code, and have the type in source that SPIR-V gives them', async () => {
    const [binary] = await (await context.build(scaleSource)).binaries();
    const spirv = { ...scaleImages[1], requires: { extensions: ['cl_acme_magic'] } };
    const bundle = await bundleOf({ code: binary }, scaleImages[0], spirv);
    const x = await context.upload(Float32Array.of(4));
    // As an integer, FACTOR / 4 would be 0.
    (await bundle.kernel(context, 'scale', { constants: { FACTOR: 3, OFFSET: -1 } }))(
      { global: 1 },
      x,
    );
    expect([...(await x.read())]).toEqual([2]);
    await expect(bundle.kernel(context, 'scale', { constants: { OFFSET: 0.5 } })).rejects.toThrow(
      /constant OFFSET needs an integer/,
    );
  });

  test('must be known to the bundle, and leave its other sets alone', async () => {
    const bundle = await bundleOf(...scaleImages, { code: seven });
    expect(await bundle.kernel(context, 'f', { constants: { FACTOR: 1 } })).toBe(
      await bundle.kernel(context, 'f'),
    );
    expect(
      await failureOf(bundle.kernel(context, 'scale', { constants: { FACTR: 1 } })),
    ).toMatchObject({
      code: 'CL_INVALID_SPEC_ID',
      message: expect.stringContaining("'FACTR'. It has: OFFSET, FACTOR"),
    });
  });

  test('rule out a module that lacks them', async () => {
    const bundle = await bundleOf(scaleImages[0], { code: scaleSpirv });
    const [{ chosen, others }] = bundle.explain(context, 'scale', { constants: { FACTOR: 1 } });
    expect([chosen.format, others[0].reason]).toEqual([
      'source',
      takesSpirv ? 'it has no constant FACTOR' : expect.stringMatching(/the device takes/),
    ]);
  });
});

describe('the debugging switches', () => {
  test('CLHOST_COMPILE_OPTIONS replaces the options, and so passes over native code', async () => {
    setVariable('CLHOST_COMPILE_OPTIONS', '-DN=2');
    const code = giving('N', '#ifdef OLD\n#error kept\n#endif');
    expect(await run(await bundleOf({ code: seven }, { code, flags: '-DN=1 -DOLD' }))).toBe(2);
  });

  test('CLHOST_LINK_OPTIONS replaces the link options', async () => {
    const image = { code: giving(1), linkFlags: '-cl-no-such-option' };
    await expect(run(await bundleOf(image))).rejects.toThrow(/No image/);
    setVariable('CLHOST_LINK_OPTIONS', '-cl-no-signed-zeros');
    expect(await run(await bundleOf(image))).toBe(1);
  });

  test('CLHOST_DUMP_IMAGES gets each chosen image', async () => {
    const folder = join(folderWith(), 'new');
    setVariable('CLHOST_DUMP_IMAGES', folder);
    const source = giving('N', '#include "a/n.h"');
    await run(
      await bundleOf(
        { name: '../k.cl', code: source, headers: { 'a/n.h': '#define N 1' } },
        scaleImages[0],
      ),
    );
    const [file, headers, ...rest] = readdirSync(folder).sort();
    const read = (...path) => readFileSync(join(folder, ...path), 'utf8');
    expect([read(file), read(headers, 'a/n.h'), rest]).toEqual([source, '#define N 1', []]);
  });

  test('CLHOST_USE_KERNEL_SPV replaces all images', async () => {
    const folder = folderWith({ 'other.spv': scaleSpirv });
    setVariable('CLHOST_USE_KERNEL_SPV', join(folder, 'other.spv'));
    expect((await bundleOf({ code: seven })).images).toMatchObject([
      { name: 'other.spv', kernels: [] },
    ]);
    setVariable('CLHOST_USE_KERNEL_SPV', join(folder, 'none.spv'));
    await expect(bundleOf({ code: seven })).rejects.toThrow(/CLHOST_USE_KERNEL_SPV names a file/);
  });
});
