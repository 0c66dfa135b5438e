import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createContext } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { evaluate } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { needs } from '../../support/prerequisites.js';

const source = `
  kernel void visit(global int *counts, int first, int width, int height) {
    counts[((get_global_id(2) - first) * height + get_global_id(1) - first) * width + get_global_id(0) - first]++;
  }
  kernel void grouped(global int *out) {
    out[get_global_id(0)] = get_num_groups(0) * get_local_size(0) - get_group_id(0) * get_local_size(0) - get_local_id(0);
  }`;
const sized = `
  int width(void) { return get_global_size(0); }
  kernel void sized(global int2 *out) {
    out[get_global_id(1) * width() + get_global_id(0)] += (int2)(width(), get_global_size(1));
  }`;

const context = await createContext({ profiling: true });
afterAll(() => context.close());
const { kernels } = await context.build(source);
const product = (sizes) => sizes.reduce((a, b) => a * b);

test.each([[[300_007, 1, 1]], [[1031, 131, 1]], [[67, 37, 131]]])(
  'each work-item of %j runs once, in one command with one profile',
  async (global) => {
    using queue = context.createQueue({
      outOfOrder: context.devices[0].info.queueOnHostProperties.includes(
        'out-of-order-exec-mode-enable',
      ),
    });
    const counts = context.allocate('int', product(global));
    context.profileSummary({ reset: true });
    const launch = kernels.visit(
      { global, offset: [5, 5, 5], queue },
      counts,
      5,
      global[0],
      global[1],
    );
    expect(new Set(await counts.read())).toEqual(new Set([1]));
    expect(launch.profile.ended).toBeGreaterThan(launch.profile.started);
    expect(context.profileSummary()).toMatchObject([{ launches: 1 }]);
  },
);

test('a kernel that asks for its groups gets true answers', async () => {
  const out = context.allocate('int', 10_007);
  kernels.grouped({ global: out.length }, out);
  expect((await out.read()).every((value, index) => value === out.length - index)).toBe(true);
});

test('a kernel that asks for the size of its range gets the whole of it, in every part', async () => {
  const { kernels } = await context.build(sized);
  for (const global of [[100_003], [1031, 131], [131, 1031], [64, 64], [1031, 131, 1]]) {
    const out = context.allocate('int2', product(global));
    kernels.sized({ global }, out);
    const wanted = [global[0], global[1] ?? 1];
    expect(
      (await out.read()).every((value, index) => value === wanted[index % 2]),
      String(global),
    ).toBe(true);
  }
});

test('a kernel that reads its third dimension, or has its own macro, gets true answers', async () => {
  for (const [head, value] of [
    ['', 'get_global_id(2)'],
    ['#undef get_global_size', '0'],
  ]) {
    const { kernels } = await context.build(`${head}
      kernel void f(global int *out) { out[get_global_id(0)] = get_global_size(0) + ${value}; }`);
    const out = context.allocate('int', 100_003);
    kernels.f({ global: out.length }, out);
    expect(new Set(await out.read())).toEqual(new Set([out.length]));
  }
});

test('a linked kernel gets the true size of its range', async () => {
  const object = await context.compile(`typedef int number;
    kernel void f(global number *out) { out[get_global_id(0)] = get_global_size(0); }`);
  const out = context.allocate('int', 100_003);
  (await context.link([object])).kernels.f({ global: out.length }, out);
  expect(new Set(await out.read())).toEqual(new Set([out.length]));
});

test.each(['16384', 'LENGTH'])(
  'private arrays of %s do not overflow the stack of a CPU',
  async (length) => {
    const script = `
    import { createContext } from 'clhost';
    const context = await createContext();
    const { kernels } = await context.build(\`enum { LENGTH = 100000 };
    kernel void f(global const int *x, global int *y, int n) {
      int kept[${length}];
      for (int i = 0; i < n; i++) kept[i] = x[i] + get_global_id(0);
      barrier(CLK_GLOBAL_MEM_FENCE);
      y[get_global_id(0)] = kept[x[0]];
    }\`);
    const y = context.allocate('int', 16384);
    kernels.f({ global: y.length }, context.allocate('int', 4), y, 4);
    console.log((await y.read()).at(-1));`;
    expect(await evaluate(script)).toBe(16383);
  },
);

test('a small range with a large offset gets true answers', async () => {
  const { kernels } = await context.build(`kernel void f(global long *out) {
    out[get_global_id(0) - get_global_offset(0)] = get_global_offset(0) / 1000 + get_global_id(0) / 100000;
  }`);
  const out = context.allocate('long', 8);
  kernels.f({ global: 8, offset: 100_000_000 }, out);
  expect(new Set(await out.read())).toEqual(new Set([101_000n]));
});

describe('on PoCL', () => {
  needs('a device of PoCL');

  test('a group whose private arrays would overflow the stack is refused', async () => {
    await needs('work-groups of 4,096');
    const script = `
      import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels } = await context.build(\`kernel void f(global int *y, int n) {
        int kept[16384];
        for (int i = 0; i < n; i++) kept[i] = i + 7;
        barrier(CLK_GLOBAL_MEM_FENCE);
        y[get_global_id(0)] = kept[y[get_global_id(0)]];
      }\`);
      const y = context.allocate('int', 4096);
      const run = async (local) => (kernels.f({ global: 4096, local }, y, 4), (await y.read())[0]);
      console.log(JSON.stringify([await run(4096).catch(String), await run(512)]));`;
    expect(await evaluate(script, { env: { CLHOST_DEVICE: 'pocl' } })).toEqual([
      expect.stringMatching(/^RangeError: f: 'local' \(4096\) is too large for .* private arrays/),
      7,
    ]);
  });

  test('new lengths compile nothing, also from the library, a binary and a bundle', async () => {
    const folder = folderWith();
    const script = `
      import { createBundle, createContext, registerBundle } from 'clhost';
      const source = 'kernel void f(global int *y) { y[get_global_id(0)] = get_global_id(0); }';
      const open = () => createContext({ libraryRoot: ${JSON.stringify(join(folder, 'library'))} });
      const built = await (await open()).build(source);
      const [binary] = await built.binaries();
      const bundle = await registerBundle(await createBundle([{ code: binary }]));
      const context = await open();
      const programs = [built, await context.build(source), await context.loadBinary(binary), await bundle.program(context, 'f')];
      let length = 100_000;
      for (const { kernels, context } of programs) {
        const y = context.allocate('int', 101_000);
        for (let turn = 0; turn < 10; turn++) {
          kernels.f({ global: ++length }, y);
          if (!(await y.read({ length })).every((id, at) => id === at)) throw new Error('wrong id');
        }
      }
      console.log(JSON.stringify(programs.map(({ origin }) => origin)));`;
    const env = {
      CLHOST_DEVICE: 'pocl',
      POCL_CACHE_DIR: join(folder, 'pocl'),
      POCL_KERNEL_CACHE: '1',
    };
    expect(await evaluate(script, { env })).toEqual(['compiler', 'library', 'binary', 'binary']);
    // PoCL has a folder for each group size that it has compiled for. Zero is its general code.
    const sizes = readdirSync(env.POCL_CACHE_DIR, { recursive: true }).map(
      (path) => /\bf.(\d+)-\d+-\d+/.exec(path)?.[1],
    );
    expect([undefined, '0', '1', '8', '64', '4096']).toEqual(
      expect.arrayContaining([...new Set(sizes)]),
    );
    expect(sizes.some(Number)).toBe(true);
  });
});
