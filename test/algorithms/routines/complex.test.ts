import { createContext, local } from 'clhost';
import { afterAll, expect, it } from 'vitest';

const context = await createContext();
afterAll(() => context.close());

it('counts complex numbers as elements, and reads them as interleaved parts', async () => {
  const z = (await context.upload(Float32Array.of(1, 2, 3, 4))).as('complex64');
  expect([z.type, z.length]).toEqual(['complex64', 2]);
  expect(await z.subBuffer(1).read()).toEqual(Float32Array.of(3, 4));
  expect(await context.allocate('complex128', 2).read()).toEqual(new Float64Array(4));
});

it('fills complex numbers with a real number, or with both parts', async () => {
  const z = context.allocate('complex64', 2);
  void z.fill(3);
  void z.fill([1, -1], { offset: 1 });
  expect(await z.read()).toEqual(Float32Array.of(3, 0, 1, -1));
});

it('passes complex numbers to a kernel as vectors of their own precision', async () => {
  const { kernels } = await context.build(`
    kernel void conjugate(global float2 *z, local float2 *unused) { z[get_global_id(0)].y *= -1; }`);
  const z = (await context.upload(Float32Array.of(1, 2, 3, 4))).as('complex64');
  void kernels.conjugate({ global: 2 }, z, local('complex64', 1));
  expect(await z.read()).toEqual(Float32Array.of(1, -2, 3, -4));
  expect(() => kernels.conjugate({ global: 1 }, z.as('complex128'), local('complex64', 1))).toThrow(
    /needs a buffer of float2, but got a buffer of complex128/,
  );
});
