import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { evaluate } from '../../support/child.js';
import { needs, onDriver } from '../../support/prerequisites.js';

/** As the extensions declare them, with C's own complex type. */
const source = `
  float __devicelib_scalbnf(float x, int n);
  double __devicelib_cbrt(double x);
  float _Complex __devicelib_csqrtf(float _Complex z);
  double _Complex __devicelib___muldc3(double a, double b, double c, double d);
  kernel void run(global double *out, float x) {
    float _Complex root = __devicelib_csqrtf(-x - 1);
    double _Complex product = __devicelib___muldc3(1, 2, x, 4);
    out[0] = __devicelib_scalbnf(x, 2);
    out[1] = __devicelib_cbrt(9 * x);
    out[2] = __imag__ root;
    out[3] = __real__ product;
    out[4] = __imag__ product;
  }`;

describe.each(['PoCL 7.1', 'Intel CPU'])('on %s', (driver) => {
  needs(driver, 'clang 15', 'llvm-spirv 15');

  test("SPIR-V that imports the extensions' functions gets them from the libraries", async () => {
    const flags = '-x cl -cl-std=CL1.2 -target spir64 -emit-llvm -c - -o -'.split(' ');
    const bitcode = execFileSync('clang-15', flags, { input: source });
    const spirv = execFileSync('llvm-spirv-15', ['--spirv-max-version=1.2', '-o', '-'], {
      input: bitcode,
    });
    const script = `import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels } = await context.build(Buffer.from('${spirv.toString('base64')}', 'base64'));
      const out = context.allocate('double', 5);
      kernels.run({ global: 1 }, out, 3);
      console.log(JSON.stringify([...(await out.read())]));`;
    const expected = [12, 3, 2, -5, 10].map((value) => expect.closeTo(value, 5));
    expect(await evaluate(script, { env: onDriver(driver) })).toEqual(expected);
  });
});

/** As SYCL's `assert` calls it, from a helper that only some kernels reach. */
const asserting = (space) => `
  void __devicelib_assert_fail(${space} const char *, ${space} const char *, int, ${space} const char *,
    ulong, ulong, ulong, ulong, ulong, ulong);
  ${space || 'global'} const char condition[] = "i != bad", file[] = "sum.cpp", function[] = "check";
  __attribute__((noinline)) void check(int i, int bad) {
    if (i == bad) __devicelib_assert_fail(condition, file, 12, function, i, 0, 0, get_local_id(0), 0, 0);
  }
  kernel void run(global int *out, int bad) { check(get_global_id(0), bad); out[get_global_id(0)] = 1; }
  kernel void other(int x) {}`;

describe.each([
  ['PoCL 7.1', 'constant', 'CL1.2'],
  ['Intel CPU', 'constant', 'CL1.2'],
  ['Intel CPU', '', 'CL2.0'],
])('on %s, with %j strings', (driver, space, version) => {
  needs(driver, 'clang 15', 'llvm-spirv 15');

  test('a failed assert of SPIR-V rejects its launch', async () => {
    const flags = `-x cl -cl-std=${version} -target spir64 -emit-llvm -c - -o -`.split(' ');
    const input = execFileSync('clang-15', flags, { input: asserting(space) });
    const options = [
      '--spirv-max-version=1.2',
      '--preserve-ocl-kernel-arg-type-metadata-through-string',
      '-o',
      '-',
    ];
    const spirv = execFileSync('llvm-spirv-15', options, { input });
    const script = `import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels } = await context.build(Buffer.from('${spirv.toString('base64')}', 'base64'));
      const run = (bad) => kernels.run({ global: 8, local: 4 }, context.allocate('int', 8), bad).then(() => 'ran', (error) => error.message);
      await kernels.other({ global: 1 }, 1);
      console.log(JSON.stringify([await run(6), await run(-1)]));`;
    expect(await evaluate(script, { env: onDriver(driver) })).toEqual([
      'run: assert(i != bad) failed at sum.cpp:12, in work-item [6, 0, 0] (local [2, 0, 0]).',
      'ran',
    ]);
  });
});
