import { createContext, DeviceAssertionError, local, struct } from 'clhost';
import { afterAll, expect, test } from 'vitest';

const Body = struct('Body', { mass: 'float', speed: 'float2' });
const source = `#include <clhost/assert.h>
kernel void saxpy(float a, global const float *x, global float *y) { size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}
kernel void wide(global float4 *v) { v[get_global_id(0)].x = 1; }
kernel void tiled(local int *tile) { tile[get_local_id(0)] = 1; }
kernel void optional(global int *out, long n) { if (n > 0) out[n - 1] = 1; }
kernel void checked(global int *y, int n) { int i = get_global_id(0); assert(i < n); y[i] = 1; }
${Body.declaration}
kernel void push(global Body *bodies) { global Body *b = bodies + get_global_id(0); b->speed.x += 1; }`;

const context = await createContext();
const program = await context.build(source);
const { kernels } = program;
const floats = (length) => context.allocate('float', length);
afterAll(() => context.close());

test('a range that is too long is refused at the call, also after a launch that fitted', async () => {
  const [x, y] = [floats(1024), floats(1000)];
  const error = new RangeError('saxpy: y[i] at line 3 reaches element 1023, but y has 1000');
  for (const { saxpy } of [kernels, (await context.loadBinary(await program.binaries())).kernels]) {
    await saxpy({ global: 1024 }, 2, x, floats(1024));
    expect(() => saxpy({ global: 1024 }, 2, x, y)).toThrow(error);
    expect(() => saxpy({ global: 1024 }, 2, x, y)).toThrow(error);
    expect(() => saxpy({ cover: 1000, local: 64 }, 2, y, x)).toThrow(
      /x\[i\] .* 1023, but x has 1000/,
    );
  }
});

test('it counts vectors, structs and local memory in the elements of the parameter', () => {
  expect(() => kernels.wide({ global: 1000 }, floats(1000))).toThrow(/element 999, but v has 250/);
  expect(() => kernels.push({ global: 4 }, context.allocate(Body, 3))).toThrow(
    /element 3, but bodies has 3/,
  );
  expect(() => kernels.tiled({ global: 64, local: 32 }, local('int', 16))).toThrow(
    /element 31, but tile has 16/,
  );
});

test('a null or an empty buffer is refused only where it is used', async () => {
  await kernels.optional({ global: 1 }, null, 0);
  expect(() => kernels.optional({ global: 1 }, null, 1)).toThrow(/element 0, but out is null/);
  expect(() => kernels.optional({ global: 1 }, context.allocate('int', 0), 2n ** 40n)).toThrow(
    /but out has 0/,
  );
});

test('an assert counts as a guard', async () => {
  await expect(kernels.checked({ global: 8 }, context.allocate('int', 4), 4)).rejects.toThrow(
    DeviceAssertionError,
  );
  expect(() => kernels.checked({ global: 8 }, context.allocate('int', 4), 6)).toThrow(
    /element 5, but y has 4/,
  );
});
