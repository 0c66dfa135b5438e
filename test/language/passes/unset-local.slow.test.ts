import { createContext, local, registerDeviceLibrary } from 'clhost';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { evaluate } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { needs, onDriver } from '../../support/prerequisites.js';

const context = needs('Oclgrind') ? await createContext({ check: true }) : undefined;
afterAll(() => context?.close());

const unset = 'uses local memory that nothing has stored to';
const sync = 'barrier(CLK_LOCAL_MEM_FENCE);';
const helpers = `
  typedef struct { char a; int b; } padded;
  typedef struct __attribute__((packed)) { char a; int b; int c[2]; } packed;
  int get(local const int *from, int at);
  void put(local int *to, int at, int value) { to[at] = value; }
  int get(local const int *from, int at) { return *(from + at); }`;

/** One group of 8 runs `body`. It has `s`, an argument of 64 local ints, and `y`, which starts as 0 to 63. */
async function run(body, options = {}) {
  const { kernels, log } = await context.build(
    `${helpers} kernel void f(global int *y, local int *s) { int i = get_local_id(0); ${body} }`,
    options,
  );
  expect(log).not.toMatch(/warning|error/);
  const y = await context.upload(Int32Array.from({ length: 64 }, (_, at) => at));
  await kernels.f({ global: 8, local: 8 }, y, local('int', 64));
  return [...(await y.read())].slice(0, 8);
}

/** Each has a store by work-item `i`, and a load of the 7 - i that another has stored. */
const ways = {
  'an argument': ['', 's[i] = i', 's[7 - i]'],
  'a declared array': ['local int t[2][4];', 't[i / 4][i % 4] = i', 't[1 - i / 4][3 - i % 4]'],
  helpers: ['', 'put(s, i, i)', 'get(s, 7 - i)'],
  'a volatile pointer': ['volatile local int *p = s + i;', '*p = i', '(p[7 - 2 * i])'],
  'padded structs': ['local padded t[8];', 't[i].b = i', '({ padded p = t[7 - i]; p.b; })'],
  'packed structs': ['local packed t[8][4];', 't[i]->c[1] = i', '(t[7 - i] + 0)->c[1]'],
  'lanes of float3': ['local float3 t[8];', 't[i].y = i', '((int3)(int)t[7 - i].y).x'],
  'an arrow to a lane': ['local int4 *p = (local int4 *)s;', '(p + i)->y = i', '(p + 7 - i)->y'],
  'a vector cast': ['local int2 t[8];', 't[i] = i', '((int4)t[7 - i].y).z'],
  'a choice': ['local int2 t[8];', 't[i] = i', '(y[9] ? t[7 - i] : t[0]).x'],
  'vload and vstore': ['', 'vstore2((int2)i, i, s)', 'vload2(7 - i, s).y'],
  halves: [
    '',
    'vstore_half(1.f * i, 2 * i, (local half *)s)',
    'vload_half(14 - 2 * i, (local half *)s)',
  ],
  atomics: ['', 'atomic_xchg(&s[i], i)', 'atomic_add(s + 7 - i, 0)'],
  updates: ['', 's[i] = i - 1', '++s[7 - i]'],
  frexp: ['', 'y[8 + i] = frexp((float)(1 << i) / 2, s + i)', 's[7 - i]'],
};

test.each(Object.entries(ways))('a half-filled tile is found through %s', async (_, way) => {
  const [declared, store, load] = way;
  const filling = (count) => run(`${declared} if (i < ${count}) ${store}; ${sync} y[i] = ${load};`);
  expect(await filling(8)).toEqual([7, 6, 5, 4, 3, 2, 1, 0]);
  await expect(filling(4)).rejects.toMatchObject({
    message: expect.stringContaining(`work-item [0, 0, 0] ${unset}`),
    count: 4,
  });
});

test('a copy of the whole group sets just its elements', async () => {
  const copying = (count) =>
    run(`event_t e = async_work_group_copy(s, y, ${count}, 0); wait_group_events(1, &e);
      barrier(CLK_GLOBAL_MEM_FENCE); y[i] = s[7 - i];`);
  expect(await copying(8)).toEqual([7, 6, 5, 4, 3, 2, 1, 0]);
  await expect(copying(7)).rejects.toMatchObject({ count: 1, globalId: [0, 0, 0] });
});

test('the fault has its line, and each group starts with nothing set', async () => {
  const { kernels } = await context.build(`kernel void sum(global int *y, local int *tile, int n) {
    if (get_global_id(0) < n) tile[get_local_id(0)] = 1;
    ${sync}
    if (get_local_id(0) == 0) for (int i = 0; i < 8; i++) y[get_group_id(0)] +=
      tile[i];
  }`);
  const sum = (n) =>
    kernels.sum({ global: 24, local: 8 }, context.allocate('int', 3), local('int', 8), n);
  await sum(24);
  await expect(sum(21)).rejects.toMatchObject({
    name: 'KernelCheckError',
    kind: 'other',
    line: 5,
    parameter: 'tile',
    globalId: [16, 0, 0],
    count: 3,
  });
});

test('counters must be zeroed', async () => {
  const counting = (first) =>
    run(`local int n; ${first} ${sync} atomic_inc(&n); ${sync} y[i] = n;`);
  expect(await counting('if (!i) n = 0;')).toEqual(Array(8).fill(8));
  await expect(counting('')).rejects.toThrow(unset);
});

test.each([
  ['if (i < 4) y[i] = v;', 'if (i < 5) y[i] = v;'],
  ['y[i] = i < 4 ? v : i;', 'y[i] = i < 5 ? v : i;'],
  [`${sync} put(s, i, 1); if (i < 4) y[i] = v;`, `${sync} if (i < 5) put(s, i, v);`],
  [
    'int w = v; w += 0; if (i > 3) w = i; y[i] = w;',
    'int w = 1; w *= v; if (i > 4) w = i; y[i] = w;',
  ],
  [
    'int2 w = vload2(0, s + i); y[i] = i < 4 ? w.x : i;',
    'int4 w = v; if (i < 5) y[i] = ((int4)w.x).y;',
  ],
])('a load is a fault only once its value is used: %s', async (right, wrong) => {
  for (const flags of ['', '-cl-opt-disable']) {
    const loading = (rest) => run(`if (i < 4) s[i] = 9; ${sync} int v = s[i]; ${rest}`, { flags });
    expect(await loading(right)).toEqual([9, 9, 9, 9, 4, 5, 6, 7]);
    await expect(loading(wrong)).rejects.toMatchObject({ globalId: [4, 0, 0], count: 1 });
  }
});

test.each([
  '__builtin_choose_expr(1, s[i], s[0]) = i;',
  `s[i] = i; ${sync} y[8 + i] = ${'s['.repeat(100)}i${']'.repeat(100)};`,
])('what cannot be watched still runs: %#', async (store) => {
  expect(await run(`${store} ${sync} y[i] = s[7 - i];`)).toEqual([7, 6, 5, 4, 3, 2, 1, 0]);
});

test("a device library's stores are not taken for missing", async () => {
  registerDeviceLibrary({
    name: 'tiles.h',
    header: 'typedef struct { local int *at; } tile; void set(tile *t);',
    source: '#include <tiles.h>\nvoid set(tile *t) { *t->at = 7; }',
  });
  const { kernels } = await context.build(`#include <tiles.h>
    kernel void f(global int *y, local int *s) { tile t = { s }; set(&t); *y = *s; }`);
  const y = context.allocate('int', 1);
  kernels.f({ global: 1 }, y, local('int', 1));
  expect([...(await y.read())]).toEqual([7]);
});

test('a stray load that is never used is no fault either', async () => {
  const body = `s[56 + i] = 1; ${sync} int next = s[y[63] - 6 + i]; if (i < y[63] - 56) y[i] = next;`;
  expect(await run(body)).toEqual([1, 1, 1, 1, 1, 1, 1, 7]);
});

test.each([
  ['y[i] = s[y[63] + i - 6];', { kind: 'out-of-bounds', count: 1 }],
  [
    `local int t[3][4]; t[i / 4][i % 4] = y[i]; ${sync} y[i] = t[0][y[i]];`,
    { kind: 'out-of-bounds', count: 4 },
  ],
  ['s[i] = i; y[i] = s[7 - i];', { kind: 'data-race' }],
])('other faults come first: %s', async (body, fault) => {
  await expect(run(body)).rejects.toMatchObject(fault);
});

test('it works beside assert and printf', async () => {
  const printing = (count) => `#include <clhost/assert.h>
    void show(local float *t, int at) { assert(t[0] > 0); printf("%.1f\\n", t[at]); }
    kernel void f(int at) { local float t[2]; for (int i = 0; i < ${count}; i++) t[i] = at + .5f; show(t, at); }`;
  const lines = [];
  const listener = (text) => lines.push(text);
  context.on('print', listener);
  await (await context.build(printing(2))).kernels.f({ global: 1 }, 1);
  expect(lines).toEqual(['1.5\n']);
  const { kernels } = await context.build(printing('at'));
  await expect(kernels.f({ global: 1 }, 1)).rejects.toThrow(unset);
  context.off('print', listener);
});

test('a kernel has all the local memory that the device reports, whatever its neighbours', async () => {
  const kernel = (name) =>
    `kernel void ${name}(global int *y, local char *s) { s[*y] = 1; *y = *s; }`;
  const { kernels } = await context.build(
    ['f', ...Array.from({ length: 40 }, (_, n) => `f${n}`)].map(kernel).join(''),
  );
  const launch = (size) =>
    kernels.f({ global: 1 }, context.allocate('int', 1), local('char', size));
  expect(context.devices[0].info.localMemSize).toBe(65_536);
  await launch(65_536);
  expect(() => launch(65_537)).toThrow('but the device has 65536');
});

test("warnings and errors are those of the user's text", async () => {
  const source = 'kernel void f(global int *y) { local int t[8]; t[0] = 1; *y = t[8]; }';
  const logOf = async (guard) => (await context.build(source, { guard, onLog() {} })).log;
  expect(await logOf(true)).toContain('past the end');
  expect(await logOf(true)).toBe(await logOf(false));
  await expect(run('s[i] = missing;')).rejects.toThrow("undeclared identifier 'missing'");
});

test('`guard: false` leaves the kernel as it is', async () => {
  expect(await run('y[i] = s[i];', { guard: false })).toEqual(Array(8).fill(0));
});

test('the library keeps watched programs apart from others', async () => {
  const script = `
    import { createContext, local } from 'clhost';
    const seen = [];
    for (const check of [false, true, true, false]) {
      const context = await createContext({ check, libraryRoot: ${JSON.stringify(folderWith())} });
      const { kernels, origin } = await context.build('kernel void f(global int *y, local int *s) { *y = *s; }');
      const launch = kernels.f({ global: 1 }, context.allocate('int', 1), local('int', 1));
      seen.push([origin, await launch.then(() => false, () => true)]);
    }
    console.log(JSON.stringify(seen));`;
  expect(await evaluate(script, { env: onDriver('Oclgrind') })).toEqual([
    ['compiler', false],
    ['compiler', true],
    ['library', true],
    ['compiler', false],
  ]);
});

test('random accesses fail just when a load finds none of its words set', async () => {
  const { kernels } = await context.build(`
    kernel void f(global const int2 *steps, int count, global int *sum, local int *s) {
      for (int n = 0; n < count; n++) {
        int at = steps[n].y;
        switch (steps[n].x) {
          case 0: s[at] = 0; break;
          case 1: ((local int4 *)s)[at / 4] = 0; break;
          case 2: vstore3((int3)0, 1, s + at); break;
          case 3: *sum += s[at]; break;
          case 4: *sum += vload2(at / 2, s).x; break;
          case 5: s[at] += 1; break;
        }
      }
    }`);
  const wordsOf = (way, at) =>
    [
      [at],
      [0, 1, 2, 3].map((lane) => at - (at % 4) + lane),
      [at + 3, at + 4, at + 5],
      [at],
      [at - (at % 2), at - (at % 2) + 1],
      [at],
    ][way];
  const step = fc.tuple(fc.nat(5), fc.nat(9));
  const property = fc.asyncProperty(fc.array(step, { minLength: 1 }), async (steps) => {
    const set = new Set();
    let faults = 0;
    for (const [way, at] of steps) {
      const words = wordsOf(way, at);
      if (way >= 3 && !words.some((word) => set.has(word))) faults++;
      if (way < 3 || way === 5) for (const word of words) set.add(word);
    }
    const given = await context.upload(Int32Array.from(steps.flat()));
    const sum = context.allocate('int', 1);
    const launch = kernels.f({ global: 1 }, given, steps.length, sum, local('int', 16));
    expect(await launch.then(() => 0).catch(({ count }) => count)).toBe(faults);
  });
  await fc.assert(property, { seed: 25, numRuns: 200 });
});
