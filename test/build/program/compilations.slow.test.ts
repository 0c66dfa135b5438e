/** How often the driver's compiler gets a source. */
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { NativeProgram } from '../../../src/build/toolchain/native.js';
import { createContext } from '../../../src/index.js';
import { folderWith } from '../../support/folders.js';
import { giving } from '../../support/libraries.js';

const context = await createContext();
afterAll(() => context.close());
const fromSource = vi.spyOn(NativeProgram, 'fromSource');

async function counted(build) {
  fromSource.mockClear();
  const result = await build();
  return [fromSource.mock.calls.length, result];
}

const typed = `typedef float real;
  typedef struct { char tag; const real at[2]; union { short s; long l; } any; int3 way; } Mark;
  kernel void f(global real *x, global const Mark *marks, real a) { x[0] = a; }`;

test('typedefs and structs take one compilation, and are as the compiler lays them out', async () => {
  const [count, { kernels }] = await counted(() => context.build(typed));
  // An attribute leaves the layout to the compiler.
  const open = typed.replace('} Mark', '} __attribute__((aligned(16))) Mark');
  const [more, probed] = await counted(() => context.build(open));
  expect([count, more]).toEqual([1, 2]);
  expect(kernels.f.parameters).toEqual(probed.kernels.f.parameters);
  expect(kernels.f.parameters.map(({ size }) => size)).toEqual([4, 48, 4]);
});

const link = vi.spyOn(NativeProgram, 'link');

test('a link compiles nothing again to learn its parameters, and stays in this process', async () => {
  const object = await context.compile(typed);
  const [count, { kernels }] = await counted(() => context.link([object]));
  expect([count, link.mock.calls.length]).toEqual([0, 1]);
  expect(kernels.f.parameters).toEqual((await context.build(typed)).kernels.f.parameters);
});

test("the compiler's answer about a macro is kept in the library, and a damaged one does no harm", async () => {
  const head = '#ifdef __SIZEOF_INT__\n#define N 1\n#else\n#define N 2\n#endif';
  async function countIn(libraryRoot, value) {
    await using own = await createContext({ libraryRoot });
    const [count, { kernels }] = await counted(() => own.build(giving(`N * ${value}`, head)));
    const out = own.allocate('int', 1);
    kernels.f({ global: 1 }, out);
    expect([kernels.f.guarded, ...(await out.read())]).toEqual([true, value]);
    return count;
  }
  const first = folderWith();
  expect(await countIn(first, 1)).toBe(2);
  const [name] = readdirSync(join(first, 'answers'));
  const text = readFileSync(join(first, 'answers', name), 'utf8');
  expect(JSON.parse(text)).toEqual({ version: 1, answers: { 'defined __SIZEOF_INT__': true } });
  for (const [stored, count] of [
    [text, 1],
    [text.slice(0, -3), 2],
    [text.replace('true', 'false'), 2],
    [text.replace('1', '2'), 2],
  ] as const) {
    const copy = folderWith();
    cpSync(first, copy, { recursive: true });
    writeFileSync(join(copy, 'answers', name), stored);
    expect(await countIn(copy, 2)).toBe(count);
  }
});

test.each([
  ['a variable twice', 'constant int a = 1;', 'constant int a = 2;'],
  ['a kernel twice', 'kernel void g() {}', 'kernel void g() { }'],
  ['two signatures', 'int g(int); int h() { return g(1); }', 'int g(float4 x) { return x.y; }'],
  ['a function and a variable', 'int g(void); int h() { return g(); }', 'constant int g = 1;'],
  [
    'recursion',
    'int g(int); int h(int x) { return g(x); }',
    'int h(int); int g(int x) { return h(x); }',
  ],
])('a link of objects with %s is left to a child process', async (_, ...sources) => {
  const objects = await Promise.all([typed, ...sources].map((one) => context.compile(one)));
  link.mockClear();
  await context.link(objects).catch((error) => expect(error.name).toBe('BuildError'));
  expect(link).not.toHaveBeenCalled();
});
