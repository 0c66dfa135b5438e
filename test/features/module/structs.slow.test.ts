import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createContext } from 'clhost';
import { expect, test } from 'vitest';
import { projectWith } from '../../support/project.js';
import { build } from './support.js';

const source = `
  #define COUNT (sizeof(int) - 1)
  #ifdef cl_khr_byte_addressable_store
  typedef short small;
  #else
  typedef long small;
  #endif
  typedef int Row[COUNT];
  enum Colour { RED, GREEN };
  typedef struct Inner Inner;
  struct Inner { signed char a; unsigned short b; };
  typedef struct __attribute__((packed)) { char a; int b; } Packed;
  typedef struct { char a; } __attribute__((aligned(32))) Aligned;
  struct new { char a; int b __attribute__((aligned(16))); char c; };
  typedef struct {
    small a, b[2];
    Row rows[2];
    enum Colour colour;
    size_t count;
    float3 where;
    Inner inner[2];
    struct { uchar x; } nameless;
    union { int i; short s; } either;
    global float *pointer;
    Packed packed;
    Aligned aligned;
    struct new spaced;
  } All;
  typedef struct { int unused; } Unused;
  kernel void fill(global All *all, global struct new *spare) {
    *all = (All){ -1, {2, 3}, {{4, 5, 6}, {7, 8, 9}}, GREEN, 10, (float3)(1, 2, 3), {{-11, 12}, {13, 14}},
      {15}, {16}, 0, {17, 18}, {19}, {20, 21, 22} };
  }`;

test("a module's structs read what the device wrote, however they are declared", async () => {
  const cwd = projectWith({ 'k.cl': source });
  expect(await build(cwd, 'k.cl', '--module', 'k.mjs')).toMatchObject({ code: 0 });
  const module = await import(pathToFileURL(join(cwd, 'k.mjs')).href);
  expect(Object.keys(module).sort()).toEqual(['All', 'COUNT', 'GREEN', 'RED', 'load', 'new']);
  await using context = await createContext();
  const all = context.allocate(module.All, 1);
  (await module.load(context)).kernels.fill({ global: 1 }, all, null);
  expect(module.All.decode(await all.read())).toEqual([
    {
      a: -1,
      b: [2, 3],
      rows: [
        [4, 5, 6],
        [7, 8, 9],
      ],
      colour: 1,
      count: 10n,
      where: [1, 2, 3],
      inner: [
        { a: -11, b: 12 },
        { a: 13, b: 14 },
      ],
      nameless: { x: 15 },
      either: 16,
      pointer: 0n,
      packed: { a: 17, b: 18 },
      aligned: { a: 19 },
      spaced: { a: 20, b: 21, c: 22 },
    },
  ]);

  const { kernels } = await context.build(
    [
      module.new.declaration,
      'kernel void f(global new *to) { *to = (new){ .a = 1, .b = 2, .c = 3 }; }',
    ],
    { structs: [module.new] },
  );
  const spaced = context.allocate(module.new, 1);
  kernels.f({ global: 1 }, spaced);
  expect(module.new.decode(await spaced.read())).toEqual([{ a: 1, b: 2, c: 3 }]);
});
