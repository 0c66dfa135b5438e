import { createContext, struct } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { folderWith } from '../../support/folders.js';
import { buildAndRun, giving } from '../../support/libraries.js';

const context = await createContext();
afterAll(() => context.close());
const one = { global: 1 };

test('does not warn of a local variable that one work-item sets for all', async () => {
  const source = (space) => `kernel void k(global int *y) {
    ${space} int first;
    if (get_local_id(0) == 0) first = *y;
    barrier(CLK_LOCAL_MEM_FENCE);
    y[get_local_id(0)] = first;
  }`;
  const logOf = async (space) => (await context.build(source(space), { onLog() {} })).log;
  expect(await logOf('private')).toContain('uninitialized');
  expect(await logOf('local')).not.toContain('uninitialized');
});

describe('one program', async () => {
  const Size = struct('Size', { w: 'int', h: 'int' });
  const program = await context.build(
    String.raw`#include <clhost/assert.h>
    ${Size.declaration}
    #define APPLY(f, a) f(a)
    int checked(int v) { assert(v >= 0); return v; }
    Size __attribute__((overloadable)) max(Size a, Size b) { assert(a.w >= 0); return a; }
    kernel void applied(global int *y) {
      int checked(int);
      Size s = { 1, 1 };
      *y = APPLY(checked, *y) + APPLY(abs, *y) + max(s, s).w + max(*y, 3);
    }
    kernel void cast(global const int *x) { *(global int *)&(x[0]) = 7; }
    kernel void field(global int *y, Size s, int2 v) { y[get_global_id(0) * s.w + v.y] = 1; }
    kernel void declared(global int *y) { int own[4]; own[get_global_id(0)] = 1; *y = own[0]; }
    kernel void total(global const int *x, global int *out) {
      local int part[64];
      size_t me = get_local_id(0);
      part[me] = x[me];
      barrier(CLK_LOCAL_MEM_FENCE);
      for (uint gap = 1; gap < get_local_size(0); gap *= 2) {
        if (me % (2 * gap) == 0) part[me] += part[me + gap];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      if (me == 0) *out = part[0];
    }
    kernel void rows(global const int *x, global const int *ends, int count, int width, global int *out) {
      local int part[128];
      int me = get_local_id(0), lane = me & (width - 1), row = me / width;
      part[me] = 0;
      if (row >= count) return;
      int sum = 0;
      for (int j = ends[row] + lane; j < ends[row + 1]; j += width) sum += x[x[j]];
      part[me] = sum;
      barrier(CLK_LOCAL_MEM_FENCE);
      int gap = width / 2;
      while (gap > 0) {
        if (lane < gap) part[me] += part[me + gap];
        barrier(CLK_LOCAL_MEM_FENCE);
        gap /= 2;
      }
      if (lane == 0) out[row] = part[me];
    }
    kernel void unset(global float *y, int n) { float sum; for (int j = 0; j < n; j++) sum += y[j]; *y = sum; }
    kernel void say(int n) { for (int i = 0; i < n; i++) printf("%d é %v2lu\n", i, (ulong2)(-1, 2)); }`,
    { structs: [Size], onLog() {} },
  );
  const { kernels } = program;

  test('asserts through macros, overloads and prototypes in blocks', async () => {
    const y = await context.upload(Int32Array.of(2));
    kernels.applied(one, y);
    expect([...(await y.read())]).toEqual([8]);
    y.fill(-1);
    await expect(kernels.applied(one, y)).rejects.toThrow('assert(v >= 0)');
  });

  test('sees a write through a cast of a parenthesized address', () => {
    expect(kernels.cast.parameters[0].readOnly).toBe(false);
  });

  test('refuses an overrun through fields, lanes and declared arrays', () => {
    const y = context.allocate('int', 16);
    expect(() => kernels.field({ global: 3 }, y, { w: 7, h: 0 }, [0, 2])).toThrow(
      'element 16, but y has 16',
    );
    expect(() => kernels.declared({ global: 5 }, y)).toThrow('element 4, but own has 4');
  });

  test('sums 64 ones to 64', async () => {
    const out = context.allocate('int', 1);
    kernels.total({ global: 64, local: 64 }, await context.upload(new Int32Array(64).fill(1)), out);
    expect([...(await out.read())]).toEqual([64]);
  });

  test('sums rows with barriers behind an early return', async () => {
    const x = await context.upload(new Int32Array(512).fill(1));
    const [ends, out] = [
      await context.upload(Int32Array.of(0, 128, 256, 384, 512)),
      context.allocate('int', 4),
    ];
    kernels.rows({ global: 128, local: 128 }, x, ends, 4, 32, out);
    expect([...(await out.read())]).toEqual([128, 128, 128, 128]);
  });

  test('warns of a variable that has no value', () => {
    expect(program.log).toMatch(/'sum' is (used )?uninitialized/);
  });

  test('gives printed text to a listener, and reports what did not fit', async () => {
    const [texts, notes] = [[], []];
    context.on('print', (...event) => texts.push(event)).on('notify', (note) => notes.push(note));
    await kernels.say(one, 2);
    await kernels.say(one, 2 ** 19 + 3);
    await expect
      .poll(() => notes)
      .toEqual([expect.stringMatching(/^say: 3 calls of printf were lost/)]);
    expect(texts[0]).toEqual(['0 é 18446744073709551615,2\n1 é 18446744073709551615,2\n', 'say']);
    expect(texts[1][0].split('\n')).toHaveLength(2 ** 19 + 1);
  });
});

test("takes the branches that the driver's compiler takes, and guards those", async () => {
  const { kernels } = await context.build(`
    #if defined __STDC_VERSION__ && __SIZEOF_INT__ == 4
    #ifdef __SIZEOF_LONG__
    #define LAST 3
    #endif
    #else
    #define LAST 99
    #endif
    kernel void k(global int *y) { y[LAST] = LAST; }`);
  const y = context.allocate('int', 4);
  kernels.k(one, y);
  expect([kernels.k.guarded, ...(await y.read())]).toEqual([true, 0, 0, 0, 3]);
});

test('compiles what the tree does not understand as it was written', async () => {
  const { kernels } = await context.build(
    giving(
      'SEVEN',
      '#define SEVEN 7\n_Pragma("push_macro(\\"SEVEN\\")")\n#undef SEVEN\n#define SEVEN 8\n_Pragma("pop_macro(\\"SEVEN\\")")',
    ),
  );
  const y = context.allocate('int', 1);
  kernels.f(one, y);
  expect([kernels.f.guarded, ...(await y.read())]).toEqual([
    expect.stringContaining('cannot read'),
    7,
  ]);
});

test('an entry with guards serves a build without, but not the reverse', async () => {
  const libraryRoot = folderWith();
  const origins = [];
  for (const guard of [false, true, false, 'quiet'])
    origins.push((await buildAndRun({ libraryRoot, guard }, giving(1)))[0]);
  expect(origins).toEqual(['compiler', 'compiler', 'library', 'library']);
});
