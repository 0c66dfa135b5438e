import { join } from 'node:path';
import { createContext, KernelCheckError, local } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { runScript } from '../../../support/child.js';
import { folderWith } from '../../../support/folders.js';
import { needs } from '../../../support/prerequisites.js';

const source = `
  kernel void gather(global const int *from, global const int *at, global int *to) {
    to[get_global_id(0)] = from[at[get_global_id(0)]];
  }
  kernel void scatter(global const int *at, global int *to) { to[at[get_global_id(0)]] = get_global_id(0); }
  kernel void diverge(global int *to) {
    if (get_local_id(0) < 3) barrier(CLK_GLOBAL_MEM_FENCE);
  }
  kernel void reverse(global int *data, local int *group, int waits) {
    group[get_local_id(0)] = data[get_global_id(0)];
    if (waits) barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = group[get_local_size(0) - 1 - get_local_id(0)];
  }`;

/** A library that is named comes before an installed one. */
const brokenOclgrind = () =>
  join(folderWith({ 'liboclgrind-rt-icd.so': '' }), 'liboclgrind-rt-icd.so');

const faultOf = (completion) =>
  completion.then(
    () => expect.unreachable(),
    (error) => error,
  );

describe('in the checked mode', async () => {
  const context = needs('Oclgrind') ? await createContext({ check: true }) : undefined;
  const { kernels } = (await context?.build(source)) ?? {};
  afterAll(() => context?.close());
  const ints = (...values) => context.upload(Int32Array.from(values));

  test('a right kernel gives its result', async () => {
    const data = await ints(1, 2, 3, 4);
    kernels.reverse({ global: 4, local: 4 }, data, local('int', 4), 1);
    expect([...(await data.read())]).toEqual([4, 3, 2, 1]);
  });

  test('an access out of bounds rejects its own launch only, with its place and a count', async () => {
    const [from, to] = [await ints(7, 8), await ints(0, 0, 0)];
    const [good, bad] = [await ints(0, 1, 1), await ints(0, 5, 5)];
    const before = kernels.gather({ global: 3 }, from, good, await ints(0, 0, 0));
    const failing = kernels.gather({ global: 3 }, from, bad, to);
    const after = kernels.gather({ global: 3 }, from, good, await ints(0, 0, 0));
    const error = await faultOf(failing);
    await Promise.all([before, after]);
    expect(error).toBeInstanceOf(KernelCheckError);
    expect(error).toMatchObject({
      kernel: 'gather',
      kind: 'out-of-bounds',
      file: '<source>',
      line: 3,
      source: 'to[get_global_id(0)] = from[at[get_global_id(0)]];',
      parameter: 'from',
      globalId: [1, 0, 0],
      count: 2,
    });
    expect(error.message).toContain(
      'gather: work-item [1, 0, 0] reads from[5], but from has 2 elements.',
    );
    expect(await faultOf(to.read())).toBeInstanceOf(KernelCheckError);
  });

  test('an access ahead of a buffer names that buffer', async () => {
    const error = await faultOf(kernels.scatter({ global: 1 }, await ints(-2), await ints(0)));
    expect(error.message).toContain('writes to[-2]');
  });

  test('a race is found in global and in local memory', async () => {
    const global = await faultOf(
      kernels.scatter({ global: 2 }, await ints(1, 1), await ints(0, 0)),
    );
    expect(global).toMatchObject({ kind: 'data-race', parameter: 'to', line: 5 });
    const inGroup = kernels.reverse({ global: 4 }, await ints(1, 2, 3, 4), local('int', 4), 0);
    expect(await faultOf(inGroup)).toMatchObject({ kind: 'data-race', parameter: 'group' });
  });

  test('a barrier that only some work-items reach is found', async () => {
    const error = await faultOf(kernels.diverge({ global: 8, local: 8 }, null));
    expect(error).toMatchObject({ kind: 'divergence', line: 7 });
    expect(error.message).toContain('only 3 of the 8 work-items');
  });

  test('thousands of faults are one error, and later ones are still found', async () => {
    const [one, far] = [await ints(0), await context.upload(new Int32Array(3000).fill(9))];
    for (const global of [3000, 1])
      expect(
        (await faultOf(kernels.gather({ global }, one, far, context.allocate('int', 3000)))).count,
      ).toBe(global);
  });

  test('a fault in a header has the path of that header', async () => {
    const folder = folderWith({
      'mes noyaux/main.cl':
        '\uFEFF#include "put.h"\r\nkernel void f(global int *to) {\r\n  put(to);\r\n  to[to[1]] = 1;\r\n}',
      'mes noyaux/put.h': 'void put(global int *to) {\n  to[to[0]] = 0;\n}',
    });
    const { kernels } = await context.buildFile(join(folder, 'mes noyaux/main.cl'));
    expect(await faultOf(kernels.f({ global: 1 }, await ints(9, 0)))).toMatchObject({
      file: join(folder, 'mes noyaux/put.h'),
      line: 2,
      source: 'to[to[0]] = 0;',
    });
    expect(await faultOf(kernels.f({ global: 1 }, await ints(0, 9)))).toMatchObject({
      file: join(folder, 'mes noyaux/main.cl'),
      line: 4,
      source: 'to[to[1]] = 1;',
    });
  });

  test.each([
    ['x < 0 ? -x : x', 5],
    ['(uint)x << 7 | (uint)x >> 25', -513],
    ['(uint)y[1] > (uint)x ? (uint)y[1] - (uint)x : 0', 4],
    ['next(y, y + 1)', -1],
  ])(
    "%s runs, though Oclgrind's optimizer makes of it what Oclgrind lacks",
    async (value, expected) => {
      const code = `
      int next(global int *restrict a, global int *restrict b) { *a = 0; return *b; }
      kernel void f(global int *y) { int x = y[0]; y[0] = ${value}; }`;
      for (const program of [context.build(code), context.link([await context.compile(code)])]) {
        const y = await ints(-5, -1);
        (await program).kernels.f({ global: 1 }, y);
        expect((await y.read())[0]).toBe(expected);
      }
    },
  );

  test('a call of a function without a body fails the build', async () => {
    await expect(context.build('void g(void); kernel void f() { g(); }')).rejects.toMatchObject({
      name: 'BuildError',
      message: expect.stringContaining('f calls a function that neither its program nor'),
    });
  });

  test('printf has a mebibyte, and tells what did not fit', async () => {
    const script = `
      import { createContext } from 'clhost';
      const context = await createContext({ check: true });
      context.on('print', (text) => console.log(text.length));
      const { kernels } = await context.build('kernel void say() { printf("%d", 7); }');
      await kernels.say({ global: 2 ** 16 + 3, local: 1 });`;
    expect(await runScript(script)).toMatchObject({
      stdout: '65536\n',
      stderr: expect.stringContaining('3 calls of printf were lost, since a launch has 1 MiB'),
    });
  });

  test('without Oclgrind, the error says how to install it', async () => {
    const script = `import { createContext } from 'clhost'; await createContext({ check: true });`;
    const { code, stderr } = await runScript(script, {
      env: { CLHOST_DRIVER_PATHS: brokenOclgrind() },
    });
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/Oclgrind, which .*apt install oclgrind/),
    ]);
  });

  test('CLHOST_CHECK fails an unchanged script, also from the library, and Oclgrind prints nothing', async () => {
    const script = `
      import { createContext, getDevice } from 'clhost';
      const context = await createContext({ devices: [await getDevice()] });
      const { kernels, origin } = await context.build(${JSON.stringify(source)});
      console.log(origin);
      const to = context.allocate('int', 1);
      kernels.scatter({ global: 1 }, await context.upload(Int32Array.of(4)), to);
      await to.read();`;
    const env = { CLHOST_CHECK: '1', CLHOST_LIBRARY_ROOT: folderWith() };
    for (const origin of ['compiler', 'library']) {
      const { code, stdout, stderr } = await runScript(script, { env });
      expect([code, stdout]).toEqual([1, `${origin}\n`]);
      expect(stderr).toMatch(
        /KernelCheckError: scatter: .* writes to\[4\][^]*<source>:5: kernel void scatter/,
      );
      expect(stderr).not.toContain('Invalid write');
    }
  });
});
