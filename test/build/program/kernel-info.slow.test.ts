import { createContext, local } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { evaluate } from '../../support/child.js';
import { needs, onDriver } from '../../support/prerequisites.js';

const source = `
  kernel __attribute__((reqd_work_group_size(4, 2, 1))) void tiled(global int *y, local int *more) {
    local int own[100];
    own[y[0]] = more[y[0]] = y[1];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[2] = own[y[3]] + more[y[3]];
  }
  kernel void size(global int *y) { y[0] = get_local_size(0); }`;

const context = await createContext();
const program = await context.build(source);
const { tiled, size } = program.kernels;
afterAll(() => context.close());

test('the work-group size is one that a launch can have', async () => {
  const { workGroupSize, preferredWorkGroupSizeMultiple, compileWorkGroupSize } = size.info();
  const most = Math.min(workGroupSize, context.devices[0].info.maxWorkItemSizes[0]);
  const y = context.allocate(Int32Array, 1);
  size({ global: most, local: most }, y);
  expect([...(await y.read())]).toEqual([most]);
  expect(preferredWorkGroupSizeMultiple).toBeGreaterThan(0);
  expect(compileWorkGroupSize).toBeUndefined();
});

test("tells the required size and the kernel's own local memory, whatever was launched", async () => {
  const before = tiled.info();
  expect(before.compileWorkGroupSize).toEqual([4, 2, 1]);
  expect(before.localMemSize).toBeGreaterThanOrEqual(400);
  await tiled({ global: [4, 2] }, context.allocate(Int32Array, 4), local(Int32Array, 1000));
  expect(tiled.info({ device: context.devices[0] })).toEqual(before);
});

test('refuses wrong options, and a disposed program', async () => {
  expect(() => size.info({ device: 'gpu' })).toThrow(/size.info: 'device' needs one of/);
  expect(() => size.info({ local: [1, 2, 3, 4] })).toThrow(/has 4 dimensions/);
  expect(() => size.info({ local: 0 })).toThrow(RangeError);
  const other = await context.build(source);
  other.dispose();
  expect(() => other.kernels.size.info()).toThrow(/disposed/);
});

describe.each(['PoCL 7.1', 'Intel CPU'])('on %s', (driver) => {
  needs(driver);

  test('the sub-groups are those that the kernel sees', async () => {
    const script = `
      import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels: { f } } = await context.build(
        'kernel void f(global int *y) { y[0] = get_num_sub_groups(); y[1] = get_max_sub_group_size(); }',
        { flags: '-cl-std=CL3.0' });
      const y = context.allocate(Int32Array, 2);
      f({ global: [16, 4], local: [16, 4] }, y);
      const [count, maxSize] = await y.read();
      console.log(JSON.stringify([f.info({ local: [16, 4] }).subGroups, { count, maxSize }]));`;
    const [told, seen] = await evaluate(script, { env: onDriver(driver) });
    expect(told).toEqual(seen);
  });
});
