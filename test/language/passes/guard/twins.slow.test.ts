import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createContext } from 'clhost';
import { afterAll, expect, test } from 'vitest';
import { folderWith } from '../../../support/folders.js';
import { needs } from '../../../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());
const ints = (...values) => context.upload(Int32Array.from(values));
const one = { global: 1, local: 1 };
const head = 'kernel void k(global const int *x, global int *y, int n)';
const kernelOf = async (body) => (await context.build(`${head} { ${body} }`)).kernels.k;
const repeated = (count, text) => Array.from({ length: count }, (_, at) => text(at)).join('\n');

test.each([
  'int i = 0; while (x[i] != n) i++; *y = i;',
  'int i = 0; for (;;) { int v = x[i++]; if (v == n) break; } *y = i - 1;',
  'int i = 0; while (i < 99) { if (!x[i]) continue; if (x[i] == n) break; i++; } *y = i;',
  'int i = 0; for (; i < 99 && x[i] != n; i += !!x[i]); *y = i;',
])('a search that runs off its buffer ends: %s', async (body) => {
  const [kernel, x, y] = [await kernelOf(body), await ints(5, 6, 7), await ints(0)];
  await kernel(one, x, y, 7);
  expect([...(await y.read())]).toEqual([2]);
  await expect(kernel(one, x, y, 8)).rejects.toThrow('reads x[3], but x has 3');
});

test('a launch gets the checks that those before it could do without', async () => {
  const kernel = await kernelOf('y[0] = x[x[0]]; if (x[0] < 9) y[n] = 1;');
  const x = await ints(0);
  await kernel(one, x, await ints(0, 0), 1);
  await expect(kernel(one, x, await ints(0, 0), 2)).rejects.toThrow('writes y[2]');
});

test('after a launch with a small, whole buffer, one at an odd offset and one of 2 GiB have their own ends', async () => {
  const kernel = await kernelOf('y[*x] = n;');
  const whole = await ints(0, 0, 0, 0);
  await kernel(one, await ints(0), whole, 1);
  await kernel(one, await ints(1), whole.subBuffer(1, 2), 2);
  expect([...(await whole.read())]).toEqual([1, 0, 2, 0]);

  await needs({ 'a buffer of 2 GiB': context.devices[0].info.maxMemAllocSize >= 2 ** 31 });
  const [other, length] = [await kernelOf('y[*x] = -n;'), 2 ** 29];
  using huge = context.allocate('int', length);
  await other(one, await ints(0), whole, 1);
  await other(one, await ints(length - 1), huge, 3);
  expect([...(await huge.read({ offset: length - 1 }))]).toEqual([-3]);
  await expect(other(one, await ints(length), huge, 3)).rejects.toThrow(`writes y[${length}]`);
});

test('a sum in local memory is right where its loads are checked', async () => {
  const kernel = await kernelOf(`local int t[64];
    int me = get_local_id(0);
    t[me] = x[x[me]];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = n / 2; step > 0; step /= 2) {
      if (me < step) t[me] += t[me + step];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me == 0) *y = t[0];`);
  const [range, y] = [{ global: 64, local: 64 }, await ints(0)];
  const x = await context.upload(new Int32Array(64).fill(1));
  await kernel(range, x, y, 64);
  expect([...(await y.read())]).toEqual([64]);
  x.fill(64, { offset: 63 });
  await expect(kernel(range, x, y, 64)).rejects.toThrow('work-item [63, 0, 0] reads x[64]');
});

test('a load from no buffer is stopped, after a launch that had one', async () => {
  const kernel = await kernelOf('if (y[0]) y[1] = x[y[2]];');
  await kernel(one, await ints(4), await ints(1, 0, 0), 0);
  await expect(kernel(one, null, await ints(1, 0, 0), 0)).rejects.toThrow('reads x[0]');
});

test("a loop's ends are those in a sub-buffer at an odd offset", async () => {
  const kernel = await kernelOf(
    'global int *end = y + *x; for (int i = 0; i < 2; i++) y[y - end + 3 + i] = 7;',
  );
  const whole = await ints(0, 0, 0, 0, 0, 0, 0, 0);
  await expect(kernel(one, await ints(1), whole.subBuffer(2, 3), 0)).rejects.toThrow('writes y[3]');
  whole.clearFailure();
  expect([...(await whole.read())]).toEqual([0, 0, 0, 0, 7, 0, 0, 0]);
});

test('a kernel with many registers is guarded in the largest groups, and its binary never runs unguarded there', async () => {
  const count = 20;
  const program = await context.build(`${head} { int i = get_local_id(0);
    ${repeated(count, (at) => `int v${at} = x[x[${at}]];`)}
    for (int turn = 0; turn < n; turn++) {
      ${repeated(count, (at) => `v${at} += x[v${(at + 1) % count} & 31];`)}
    }
    y[i + x[i % 32]] = ${repeated(count, (at) => `v${at} +`)} 1; }`);
  const kernel = program.kernels.k;
  const size = Math.min(1024, context.devices[0].info.maxWorkGroupSize);
  const [range, y] = [{ global: size, local: size }, context.allocate('int', size)];
  const x = await context.upload(new Int32Array(32));
  await kernel(range, x, y, 2);
  expect(new Set(await y.read())).toEqual(new Set([1]));
  x.fill(1, { offset: 31 });
  await expect(kernel(range, x, y, 2)).rejects.toThrow(`writes y[${size}]`);
  y.clearFailure();
  const { kernels } = await context.loadBinary(await program.binaries());
  await expect(async () => kernels.k(range, x, y, 2)).rejects.toThrow(
    /writes y\[|too few registers/,
  );
});

test('a kernel with more accesses than a binary has checks for is guarded', async () => {
  const kernel = await kernelOf(`${repeated(520, (at) => `y[${at}] = n;`)} y[*x] = 1;`);
  expect(kernel.guarded).toBe(true);
  const launch = kernel(one, await ints(520), context.allocate('int', 520), 0);
  await expect(launch).rejects.toThrow('writes y[520]');
});

test('guards are compiled from the headers that the program was built with', async () => {
  const folder = folderWith({
    'k.cl': `#include "a.h"\n#include "b.h"\n${head} { y[*x] = A + B; }`,
    'a.h': '#define A 1',
    'b.h': '#define B 10',
  });
  const { kernels } = await context.buildFile(join(folder, 'k.cl'));
  writeFileSync(join(folder, 'a.h'), '#define A 2');
  rmSync(join(folder, 'b.h'));
  const y = await ints(0);
  await kernels.k(one, await ints(0), y, 0);
  expect([kernels.k.guarded, ...(await y.read())]).toEqual([true, 11]);
});

test('launches that wait for their guards keep their order, their program and their context', async () => {
  const own = await createContext();
  const program = await own.build(`${head} { y[*x] = 10 * y[*x] + n; }`);
  const [x, y] = [await own.upload(new Int32Array(1)), await own.upload(new Int32Array(1))];
  for (const digit of [1, 2, 3]) program.kernels.k(one, x, y, digit);
  program.dispose();
  const read = y.read();
  await own.close();
  expect([...(await read)]).toEqual([123]);
});

test('a linked kernel is guarded through the functions of other objects, also in its binary', async () => {
  const folder = folderWith({
    'shared.h': `typedef struct { int at, value; } Item;
      static inline int twice(int x) { return 2 * x; }
      void put(global int *to, Item item);`,
  });
  const compile = (text) =>
    context.compile(`#include "shared.h"\n${text}`, { includePaths: [folder] });
  const main = await compile(`static int own(void) { return 1; }
    ${head} { put(y, (Item){ *x, twice(own()) }); }`);
  const helper = await compile(`static int own(void) { return 20; }
    void put(global int *to, Item item) { to[item.at] = item.value + twice(own()); }`);
  rmSync(join(folder, 'shared.h'));
  const linked = await context.link([main, await context.linkLibrary([helper])]);
  for (const { kernels } of [linked, await context.loadBinary(await linked.binaries())]) {
    const y = await ints(0, 0);
    await kernels.k(one, await ints(1), y, 0);
    expect([kernels.k.guarded, ...(await y.read())]).toEqual([true, 0, 42]);
    await expect(kernels.k(one, await ints(2), y, 0)).rejects.toThrow('writes y[2], but y has 2');
  }
  const other = await context.compile('int unused(void) { return 1; }', {
    flags: '-cl-mad-enable',
  });
  const { kernels } = await context.link([main, helper, other]);
  expect(kernels.k.guarded).toMatch('different flags');
});

test('objects keep their guards with names of their own, and with conditions that only the compiler can tell', async () => {
  const shared = 'typedef struct { int scale; } Item; int get(global const int *x, Item item);';
  const objects = await Promise.all(
    [
      `${shared} typedef struct { char a; } State; enum { N = 2 }; struct Tag { int a; };
      static int scale(int v) { return v * N; }
      int get(global const int *x, Item item) { return scale(x[*x]) * item.scale * sizeof(State); }`,
      `${shared} enum { N = 3 }; struct Tag { long b; };
      #ifdef __SIZEOF_INT__
      typedef struct { int b; } State;
      #else
      typedef long State;
      #endif
      static int n(void) { return sizeof(State); } int size(void) { return n(); }
      ${head} { *y = get(x, (Item){ N }) + n * size(); }`,
    ].map((text) => context.compile(text)),
  );
  const linked = await context.link(objects);
  for (const { kernels } of [linked, await context.loadBinary(await linked.binaries())]) {
    const y = await ints(0);
    await kernels.k(one, await ints(1, 5), y, 100);
    expect([kernels.k.guarded, ...(await y.read())]).toEqual([true, 430]);
    expect(kernels.k.parameters.map(({ name }) => name)).toEqual(['x', 'y', 'n']);
    await expect(kernels.k(one, await ints(1), y, 0)).rejects.toThrow('reads x[1], but x has 1');
  }
});

test('a local flag is shared in an object with such a condition', async () => {
  const object = await context.compile(`#ifndef __SIZEOF_LONG__
    #define int short
    #endif
    kernel void k(global int *y) {
      local int any;
      any = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) == 1) any = 7;
      barrier(CLK_LOCAL_MEM_FENCE);
      y[get_local_id(0)] = any;
    }`);
  const [{ kernels }, y] = [await context.link([object]), await ints(0, 0, 0)];
  await kernels.k({ global: 3, local: 3 }, y);
  expect([...(await y.read())]).toEqual([7, 7, 7]);
});

test('in a loop too, a stray load gives zero and a stray store is dropped', async () => {
  const { kernels } = await context.build(
    `${head} {
      int sum = 100;
      for (int i = 0; i < n; i++) sum += x[x[i]];
      for (int i = 0; i < n; i++) y[x[i]] += sum;
    }`,
    { guard: 'quiet' },
  );
  const y = await ints(0, 0, 0);
  await kernels.k(one, await ints(1, 9, 1, -5), y, 4);
  expect([...(await y.read())]).toEqual([0, 236, 0]);
});

test('a kernel that asserts is guarded too, at its launch and in its binary', async () => {
  const built = await context.build(
    `#include <clhost/assert.h>\n${head} { assert(n > 0); y[*x] = n; }`,
  );
  for (const { kernels } of [built, await context.loadBinary(await built.binaries())]) {
    expect(kernels.k.guarded).toBe(true);
    await expect(kernels.k(one, await ints(1), await ints(0), 1)).rejects.toThrow('writes y[1]');
    await expect(kernels.k(one, await ints(0), await ints(0), 0)).rejects.toThrow('n > 0');
  }
});
