import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createContext, local, sampler, struct } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { unpack } from '../../src/format/program-binary.js';
import { misreadParameter } from '../../src/language/misread-parameters.js';
import { evaluate, root, runNode } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { buildAndRun, giving } from '../support/libraries.js';
import { needs } from '../support/prerequisites.js';
import { standIn, standInNeeds } from '../support/stand-in/index.js';

const context = await createContext();
afterAll(() => context.close());
const one = { global: 1 };

describe('the structs of a source', async () => {
  const program = await context
    .build(
      `
    typedef enum { OFF, ON } Mode;
    typedef struct { short a; float b[2]; } Inner;
    typedef struct { float scale; int count; Inner inner[2]; Mode mode; union { int i; float f; } any; } Outer;
    typedef struct { char tag; char late __attribute__((aligned(2))); int word; } Spaced;
    typedef struct __attribute__((packed)) { char tag; long wide; } Packed;
    kernel void f(global Outer *outers, local Inner *inners, Inner inner) {}
    kernel void g(global Spaced *spaced) {}
    kernel void h(Packed packed) {}`,
    )
    .catch((error) => error);
  // NVIDIA's compiler would misread `Packed`.
  if (program instanceof Error)
    return test('are refused', () => expect(program.message).toMatch(/misreads a long/));
  const binaries = await program.binaries();
  const Inner = struct('Inner', { a: 'short', b: ['float', 2] });
  const outer = (changes) =>
    struct('Outer', {
      scale: 'float',
      count: 'int',
      inner: [Inner, 2],
      mode: 'int',
      any: ['uchar', 4],
      ...changes,
    });
  const load = (...structs) => context.loadBinary(binaries, { structs });

  test.each([
    [
      struct('Inner', { b: ['float', 2], a: 'short' }),
      'Inner has the fields a, b on the device, but b, a as described',
    ],
    [outer({ count: 'uint' }), 'Outer.count is int on the device, but uint as described'],
    [
      outer({ inner: [struct('I', { a: 'short', b: ['int', 2] }), 2] }),
      'Outer.inner[0].b[0] is float on the device, but int',
    ],
    [outer({ inner: ['int', 6] }), 'Outer.inner[0] has 12 bytes on the device, but 4'],
    [
      struct('Spaced', { tag: 'char', late: 'char', word: 'int' }),
      'Spaced.late starts at byte 2 on the device, but at 1',
    ],
  ])('refuse a description that differs (%#)', async (described, message) => {
    await expect(load(described)).rejects.toThrow(message);
  });

  test('refuse memory and values of another described struct', async () => {
    const Twin = struct('Twin', Inner.fields);
    const Wrong = struct('Wrong', { a: 'short', b: ['int', 2] });
    const [outers, inner] = [context.allocate(outer(), 1), Inner.encode({ a: 1, b: [2, 3] })];
    const [listed, bare] = [(await load(outer(), Inner)).kernels.f, program.kernels.f];
    await listed(one, outers, local(Inner, 1), inner);
    await bare(one, outers, local(Twin, 1), inner);
    expect(() => listed(one, outers, local(Twin, 1), inner)).toThrow('needs Inner, but got Twin');
    expect(() =>
      bare(one, context.allocate(outer({ scale: 'int' }), 1), local(Inner, 1), inner),
    ).toThrow('Outer.scale is float');
    expect(() => bare(one, outers, local(Inner, 1), Wrong.encode({ a: 1, b: [2, 3] }))).toThrow(
      'Wrong.b[0] is float',
    );
  });

  test('show a driver that misreads packed longs which kernel has one', async () => {
    const { signatures } = await unpack(binaries[0]);
    expect(misreadParameter(signatures, 'NVIDIA CUDA')).toMatch('h takes Packed.wide');
    expect(
      misreadParameter(
        signatures.filter(({ name }) => name !== 'h'),
        'NVIDIA CUDA',
      ),
    ).toBeUndefined();
  });
});

describe('what only the source shows', async () => {
  const { kernels } = await context.build(
    `#define double float
    typedef double real;
    kernel void _cl_blur(global real *out) { out[0] = HALF / 4; out[1] = sizeof(HALF); out[2] = 1 / ZERO; out[3] = -FAR; }
    kernel void dot(global const int *x, int step) { *(global int *)x = step; }`,
    {
      defines: {
        HALF: Float32Array.of(2),
        ZERO: Float32Array.of(-0),
        FAR: Float32Array.of(-Infinity),
      },
    },
  );

  test('names are those that were written', () => {
    expect(Object.keys(kernels).sort()).toEqual(['_cl_blur', 'dot']);
    expect(kernels.dot.parameters.map(({ name }) => name)).toEqual(['x', 'step']);
  });

  test('a typedef is resolved although a built-in type is a macro, and a define can be a float', async () => {
    expect(() => kernels._cl_blur(one, context.allocate(Float64Array, 4))).toThrow(TypeError);
    const out = context.allocate(Float32Array, 4);
    kernels._cl_blur(one, out);
    expect([...(await out.read())]).toEqual([0.5, 4, -Infinity, Infinity]);
    await expect(context.build('', { defines: { A: Float32Array.of(1, 2) } })).rejects.toThrow(
      /one number/,
    );
  });

  test('a kernel that casts const away counts as writing', async () => {
    const x = await context.upload(Int32Array.of(0));
    kernels.dot({ global: 1, queue: context.createQueue() }, x, 7);
    expect([...(await x.read())]).toEqual([7]);
    expect(kernels.dot.parameters[0].readOnly).toBe(false);
  });
});

test('images and samplers work behind a typedef', async () => {
  await needs('images');
  const { kernels } =
    await context.build(`typedef read_only image2d_t Picture; typedef sampler_t Way;
    kernel void f(Picture picture, Way way, global float4 *out) { *out = read_imagef(picture, way, (int2)0); }`);
  const picture = await context.uploadImage({
    width: 1,
    height: 1,
    data: Uint8Array.of(255, 0, 0, 255),
  });
  const out = context.allocate('float', 4);
  kernels.f(one, picture, sampler(), out);
  expect([...(await out.read())]).toEqual([1, 0, 0, 1]);
  const cube = context.createImage({ width: 2, height: 2, depth: 2 });
  expect(() => kernels.f(one, cube, sampler(), out)).toThrow(/image2d_t/);
});

test('headers in a folder with spaces and accents need no link, unless the reader cannot name them', async () => {
  const folder = join(folderWith({ 'mes en-têtes/a.h': '#define N 5' }), 'mes en-têtes');
  const head = '#ifdef cl_no_such\n#define H "b.h"\n#else\n#define H "a.h"\n#endif\n#include H';
  for (const source of [giving('N', '#include "a.h"'), giving('N', head)])
    expect(await buildAndRun({ libraryRoot: false }, source, { includePaths: [folder] })).toEqual([
      'compiler',
      5,
    ]);
});

test.each([
  ['my script.mjs', []],
  ['my script.mts', ['--import', 'tsx']],
])('a warning shows its text, and an error the line of %s', async (name, flags) => {
  const folder = folderWith({
    [name]: `const { createContext } = await import(${JSON.stringify(pathToFileURL(join(root, 'dist/src/index.js')))});
const context = await createContext({ libraryRoot: false });
await context.build('#warning mind the gap\\nkernel void f() {}');
const source = \`
  kernel void f(global int *x) {
    *x = nothing;
  }\`;
await context.build(source).catch(({ message }) => console.log(message));
const { kernels } = await context.build(\`
  kernel void g(global int *x) { x[x[0] + 5] = 1; }\`);
await kernels.g({ global: 1 }, context.allocate('int', 1)).catch(({ message }) => console.log(message));`,
  });
  const { stdout, stderr } = await runNode([...flags, join(folder, name)]);
  expect(stderr).toMatch(/CLHOST_COMPILER[^]*<source>:1:2: warning: mind the gap/);
  expect(stdout).toContain(`at ${join(folder, name)}:6:10`);
  expect(stdout).toContain(`= 1; }\n  at ${join(folder, name)}:10\n`);
});

describe("on a stand-in for Intel's GPU driver", () => {
  needs(...standInNeeds);

  test('a binary without argument information takes buffers, and signatures', async () => {
    const script = `const context = await (await import('clhost')).createContext();
      const built = await context.build('kernel void f(float a, global float *x) { *x = a; }');
      const [binary] = await built.binaries({ native: true });
      const x = context.allocate('float', 2);
      (await context.loadBinary(binary)).kernels.f({ global: 1 }, Float32Array.of(1), x);
      const first = await x.read();
      const signatures = { f: ['float a', 'global float *x'] };
      (await context.loadBinary(binary, { signatures })).kernels.f({ global: 1 }, 2, x);
      console.log(JSON.stringify([first[0], (await x.read())[0]]));`;
    expect(await evaluate(script, { env: standIn('intel-gpu') })).toEqual([1, 2]);
  });
});

test('lines keep their numbers behind a header that the driver leaves out', async () => {
  const { kernels } = await context.build(
    `#ifdef cl_no_such_extension
    #include "long.h"
    #else
    #define OTHER_LINE line()
    int line(void) { return __LINE__; }
    #endif
    #if __OPENCL_VERSION__ < 100
    #include "long.h"
    #endif // of the test
    kernel void f(global int *out) { out[0] = OTHER_LINE; out[1] = __LINE__; }`,
    { headers: { 'long.h': `#define UNUSED${'\n'.repeat(50)}` } },
  );
  const out = context.allocate('int', 2);
  kernels.f(one, out);
  expect([...(await out.read())]).toEqual([5, 10]);
});

test.each([
  '_Pragma("once")',
  '#pragma once\n#pragma clang system_header',
  '#pragma once\n/* \0 */',
])('a header that starts with %j compiles as a file of its own does', async (start) => {
  const folder = folderWith({ 'own.h': `${start}\nint seven(void) { return 7; }` });
  const { kernels } = await context.build(
    '#include "own.h"\n#include "own.h"\nkernel void f(global int *out) { *out = seven(); }',
    { includePaths: [folder], flags: '-Werror' },
  );
  const out = context.allocate('int', 1);
  kernels.f(one, out);
  expect([...(await out.read())]).toEqual([7]);
});
