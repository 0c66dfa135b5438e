import { createContext, KernelCheckError, local } from 'clhost';
import { afterAll, expect, test } from 'vitest';

/** Each body gets `int i` from data, and strays if that is 8 or more. `x` and `y` have 8 ints each. */
const strays = {
  store: ['y[i] = 7;', 'writes y[9], but y has 8 elements'],
  load: ['y[0] = x[i];', 'reads x[9], but x has 8 elements'],
  below: ['y[7 - i] = 7;', 'writes y[-2]'],
  helper: ['put(y + 1, i - 1);', 'writes y[9]'],
  result: ['*past(y, i) += 7;', 'reads y[9]'],
  chosen: ['global int *p = i & 1 ? y : 0, *q; q = p; while (i--) q++; *q = 7;', 'writes y[9]'],
  cast: ['((global char *)y)[4 * i + 3] = 7;', 'writes y[9]'],
  field: ['global Pair *p = (global Pair *)y; p->b[i - 1] = 7;', 'writes y[9]'],
  lanes: ['((global int2 *)y)[i / 2].y = 7;', 'writes y[8]'],
  vector: ['vstore2(vload2(0, x), 0, y + i - 1);', 'writes y[8]'],
  partly: ['vstore4(vload4(0, x), 0, y + i - 3);', 'writes y[8], but y has 8 elements'],
  atomic: ['atomic_add(&y[i], 7);', 'writes y[9]'],
  output: ['float f[8]; y[0] = fract(1.5f, f + i);', 'writes out of bounds in private memory'],
  copied: [
    'event_t e = async_work_group_copy(y, tile, i + 1, 0); wait_group_events(1, &e);',
    'writes y[8], but y has 8 elements',
  ],
  local: ['tile[i] = 7; barrier(CLK_LOCAL_MEM_FENCE); y[0] = tile[0];', 'writes tile[9]'],
  shared: ['local int own[2][4]; own[i / 4][i % 4] = 7; y[0] = own[1][1];', 'in local memory'],
  table: ['y[0] = table[i];', 'uses index 9 of an array of 8'],
  array: ['int own[8] = { 0 }; own[i] = 7; y[0] = own[x[0]];', 'uses index 9 of an array of 8'],
  used: ['int v = x[i], w = v + 1; if (w > 0) y[0] = 7;', 'reads x[9]'],
};
const harmless = {
  unused: 'int v = x[i], w = 2 * v; if (i < 8) y[0] = w;',
  replaced: 'int v = x[i]; v = i < 8 ? v : 0; y[0] = v;',
  address: 'global int *end = &y[i]; y[0] = end - y + sizeof y[i];',
  divided: 'y[0] = x[1] / (i - 9); y[1] %= i - 9;',
};
const bodies = {
  ...Object.fromEntries(Object.entries(strays).map(([name, [body]]) => [name, body])),
  ...harmless,
};
const source = `typedef struct { int a, b[7]; } Pair;
constant int table[8] = { 1 };
void put(global int *to, int at) { to[at] = 7; }
global int *past(global int *from, int count) { return from + count; }
kernel void gather(global const int *from, global const int *at, global int *to) {
  to[get_global_id(0)] = from[at[get_global_id(0)]];
}
kernel void scale(global float *v, int n) { for (int i = get_global_id(0); i < n; i += 3) v[i] *= 2; }
kernel void linked(global ulong *at) { *(global int *)at[0] = 1; }
${Object.entries(bodies)
  .map(
    ([
      name,
      body,
    ]) => `kernel void k_${name}(global const int *at, global const int *x, global int *y, local int *tile) {
      int i = *at; ${body} }`,
  )
  .join('\n')}`;

const context = await createContext();
const program = await context.build(source, { flags: '-Werror' });
const { kernels } = program;
afterAll(() => context.close());
const ints = (...values) => context.upload(Int32Array.from(values));
const failureOf = (launch) => launch.then(undefined, (error) => error);

async function run(kernel, i) {
  const whole = context.allocate('int', 2048);
  const y = whole.subBuffer(1024, 8);
  const launch = kernel(
    { global: 1, local: 1 },
    await ints(i),
    await ints(0, 1, 2, 3, 4, 5, 6, 7),
    y,
    local('int', 8),
  );
  const error = await failureOf(launch);
  whole.clearFailure();
  const outside = (await whole.read()).filter((value, at) => value && (at < 1024 || at >= 1032));
  return { error, outside: [...outside] };
}

test.each(Object.entries(strays))(
  'stops and reports a stray access (%s)',
  async (name, [, words]) => {
    const kernel = kernels[`k_${name}`];
    expect(kernel.guarded).toBe(true);
    expect(await run(kernel, 7)).toEqual({ error: undefined, outside: [] });
    const { error, outside } = await run(kernel, 9);
    expect([error?.message, outside]).toEqual([expect.stringContaining(words), []]);
  },
);

test.each(Object.keys(harmless))('lets what does no harm pass (%s)', async (name) => {
  expect(await run(kernels[`k_${name}`], 9)).toEqual({ error: undefined, outside: [] });
});

test('describes the fault of the lowest work-item, and spoils the output', async () => {
  const at = await context.upload(
    Int32Array.from({ length: 4096 }, (_, i) => (i < 1000 ? 0 : 2e9)),
  );
  const to = context.allocate('int', 4096);
  const error = await failureOf(kernels.gather({ global: 4096 }, await ints(10, 20), at, to));
  expect(error).toBeInstanceOf(KernelCheckError);
  expect(error).toMatchObject({
    message:
      expect.stringContaining(`gather: work-item [1000, 0, 0] reads from[2000000000], but from has 2 elements. It is the first of 3096 faults in this launch.
  <source>:6: to[get_global_id(0)] = from[at[get_global_id(0)]];`),
    kind: 'out-of-bounds',
    parameter: 'from',
    line: 6,
    globalId: [1000, 0, 0],
    count: 3096,
  });
  await expect(to.read()).rejects.toThrow(KernelCheckError);
});

test('fails only the launches that stray, among many in flight', async () => {
  const [from, good, bad] = [await ints(1), await ints(0), await ints(1)];
  const launches = Array.from({ length: 100 }, (_, n) =>
    failureOf(kernels.gather({ global: 1 }, from, n % 7 ? good : bad, context.allocate('int', 1))),
  );
  expect((await Promise.all(launches)).map(Boolean)).toEqual(launches.map((_, n) => n % 7 === 0));
});

test("a binary keeps its guards, and with 'quiet' a stray load gives zero", async () => {
  const quiet = await context.loadBinary(await program.binaries(), { guard: 'quiet' });
  const to = await ints(5, 5);
  quiet.kernels.gather({ global: 2 }, await ints(10), await ints(0, -1), to);
  expect([quiet.kernels.gather.guarded, ...(await to.read())]).toEqual([true, 10, 0]);
});

test('a bare binary has the kernels and the parameters that were written', async () => {
  const [binary] = await program.binaries({ native: true });
  const signatures = { scale: ['global float *v', 'int n'] };
  const bare = await context.loadBinary(binary, { signatures });
  expect(Object.keys(bare.kernels).sort()).toEqual(Object.keys(kernels).sort());
  expect(bare.kernels.scale.guarded).toMatch('a binary');
});

test('says why a kernel is not guarded', async () => {
  expect(kernels.linked.guarded).toBe('it uses a stored pointer at line 9');
  const plain = await context.loadBinary(await program.binaries(), { guard: false });
  expect(plain.kernels.gather.guarded).toBe("'guard' is false");
  await expect(context.build('', { guard: 1 as never })).rejects.toThrow("true, false or 'quiet'");
});

test('takes a sub-buffer at any offset, and keeps to it', async () => {
  const whole = await context.upload(Float32Array.of(1, 2, 3, 4, 5, 6));
  const part = whole.subBuffer(1, 3);
  await kernels.scale({ global: 3 }, part, 3);
  expect([...(await whole.read())]).toEqual([1, 4, 6, 8, 5, 6]);
  await expect(kernels.scale({ global: 3 }, part, 4)).rejects.toThrow('v[3], but v has 3');
});
