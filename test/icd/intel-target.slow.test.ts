import { describe, expect, test } from 'vitest';
import { targetFor } from '../../icd/intel-target.js';
import { evaluate } from '../support/child.js';
import { needs, onDriver } from '../support/prerequisites.js';

const cpuinfo = (vendor, family, flags) =>
  `processor\t: 0\nvendor_id\t: ${vendor}\ncpu family\t: ${family}\nmodel\t\t: 2\nflags\t\t: ${flags}\n`;

test.each([
  ['Zen 5', cpuinfo('AuthenticAMD', 26, 'avx2 avx512f avx512vl'), 'skx'],
  ['Zen 5 with AVX-512 turned off', cpuinfo('AuthenticAMD', 26, 'avx avx2'), 'core-avx2'],
  ['Zen 5 on Windows', 'AMD64 Family 26 Model 68 Stepping 0, AuthenticAMD', 'core-avx2'],
  ['Zen 4', cpuinfo('AuthenticAMD', 25, 'avx2 avx512f avx512vl'), undefined],
  ["Intel's own", cpuinfo('GenuineIntel', 6, 'avx2 avx512f avx512vl'), undefined],
])('the target for %s', (_name, processor, target) => {
  expect(targetFor(processor)).toBe(target);
});

describe.each(['Intel CPU', 'Intel FPGA emulator'])('%s', (driver) => {
  needs(driver);

  const measure = (variables) =>
    evaluate(
      `import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels } = await context.build(\`kernel void gap(global float3 *a, global float *out) {
        size_t i = get_global_id(0);
        out[i] = distance(a[i], a[i + 1]) + sin(a[i].z);
      }\`);
      const out = context.allocate('float', 1);
      kernels.gap({ global: 1 }, await context.upload(Float32Array.of(0, 0, 1, 0, 3, 4, 1, 0)), out);
      console.log(JSON.stringify([...(await out.read()), process.env.CL_CONFIG_CPU_TARGET_ARCH]));`,
      { env: { ...onDriver(driver), ...variables } },
    );

  test('compiles `distance` and `sin` for this processor', async () => {
    expect((await measure({}))[0]).toBeCloseTo(5 + Math.sin(1));
  });

  const PROCESSOR_IDENTIFIER = 'AMD64 Family 26 Model 68 Stepping 0, AuthenticAMD';

  test.each([
    ['is given a target on Zen 5', undefined, 'core-avx2'],
    ["keeps the user's target", 'corei7', 'corei7'],
  ])('%s', async (_name, CL_CONFIG_CPU_TARGET_ARCH, target) => {
    const result = await measure({ PROCESSOR_IDENTIFIER, CL_CONFIG_CPU_TARGET_ARCH });
    expect(result).toEqual([expect.closeTo(5 + Math.sin(1)), target]);
  });
});
