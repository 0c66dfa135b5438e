import { execSync } from 'node:child_process';
import { createContext } from 'clhost';
import { expect, test } from 'vitest';
import { needs } from '../../support/prerequisites.js';

needs('clang 15');

test('passes a half by value', async () => {
  await needs('a driver that compiles kernels');
  await using context = await createContext();
  const { extensions } = context.devices[0].info;
  const native = extensions.includes('cl_khr_fp16');
  const bitcode = extensions.includes('cl_khr_spir') && context.devices[0].id.startsWith('pocl');
  await needs({ 'half arithmetic': native || bitcode });
  const text = `#pragma OPENCL EXTENSION cl_khr_fp16 : enable
      kernel void widen(half a, half2 b, global float *out) { out[0] = a; out[1] = b.y; }`;
  // PoCL's compiler refuses half parameters, but it runs bitcode that has them.
  const clang = 'clang-15 -c -target spir64 -emit-llvm -Xclang -no-opaque-pointers -xcl - -o -';
  const signatures = { widen: ['half a', 'half2 b', 'global float *out'] };
  const { kernels } = native
    ? await context.build(text)
    : await context.loadBinary(execSync(clang, { input: text }), { signatures });
  const out = context.allocate(Float32Array, 2);
  kernels.widen({ global: 1 }, 0.1, [0, -3], out);
  expect([...(await out.read())]).toEqual([0.0999755859375, -3]);
});
