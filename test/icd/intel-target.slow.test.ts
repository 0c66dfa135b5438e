import { describe, expect, test } from 'vitest';
import { targetFor } from '../../icd/intel-target.js';
import { evaluate } from '../support/child.js';
import { folderWith } from '../support/folders.js';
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

  /** Gives the value of `expression` where `x` is 1, the target, and the program's origin. */
  const compute = (expression, variables) =>
    evaluate(
      `import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels, origin } = await context.build(\`kernel void apply(global float *all) {
        float x = all[get_global_id(0)];
        all[get_global_id(0)] = ${expression};
      }\`);
      const all = await context.upload(new Float32Array(256).fill(1));
      kernels.apply({ global: 256 }, all);
      console.log(JSON.stringify([(await all.read()).at(-1), process.env.CL_CONFIG_CPU_TARGET_ARCH, origin]));`,
      { env: { ...onDriver(driver), ...variables } },
    );

  test.each([
    ['sin(x)', Math.sin(1)],
    ['distance((float3)(3, 4, 0) * x, (float3)(0))', 5],
  ])('computes %s on this processor', async (expression, value) => {
    expect((await compute(expression, {}))[0]).toBeCloseTo(value);
  });

  const PROCESSOR_IDENTIFIER = 'AMD64 Family 26 Model 68 Stepping 0, AuthenticAMD';

  test.each([
    ['is given a target on Zen 5', undefined, 'core-avx2'],
    ["keeps the user's target", 'corei7', 'corei7'],
  ])('%s', async (_name, CL_CONFIG_CPU_TARGET_ARCH, target) => {
    const result = await compute('sin(x)', { PROCESSOR_IDENTIFIER, CL_CONFIG_CPU_TARGET_ARCH });
    expect(result).toEqual([expect.closeTo(Math.sin(1)), target, 'compiler']);
  });

  test.each([
    ['corei7', 'core-avx2'],
    ['core-avx2', 'corei7'],
  ])('runs a library entry for %s under %s', async (before, now) => {
    const CLHOST_LIBRARY_ROOT = folderWith();
    const under = (target) =>
      compute('sin(x)', { CLHOST_LIBRARY_ROOT, CL_CONFIG_CPU_TARGET_ARCH: target });
    await under(before);
    expect(await under(now)).toEqual([expect.closeTo(Math.sin(1)), now, 'library']);
  });

  test('refuses a binary for another instruction set that was cut short', async () => {
    const error = await evaluate(
      `import { createContext } from 'clhost';
      const context = await createContext();
      const [binary] = await (await context.build('kernel void none() {}')).binaries({ native: true });
      binary[48] ^= 0x40;
      const { name, message } = await context.loadBinary(binary.subarray(0, 500)).catch((error) => error);
      console.log(JSON.stringify({ name, message }));`,
      { env: onDriver(driver) },
    );
    expect(error).toEqual({
      name: 'BuildError',
      message: expect.stringMatching(/cut short.*again/),
    });
  });
});
