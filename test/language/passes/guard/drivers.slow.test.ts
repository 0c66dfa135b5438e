import { describe, expect, test } from 'vitest';
import { runScript } from '../../../support/child.js';
import { needs, onDriver } from '../../../support/prerequisites.js';

const source = String.raw`
  constant int table[2][2] = { { 60, 60 }, { 60, 60 } };
  void put(global int *to, int at, int value) { to[at] = value; }
  kernel void mark(global const int *at, global int *to) {
    local int seen[4];
    int i = at[get_global_id(0)];
    seen[i] = table[i / 2][i % 2] / (i * "\1\1\1\1"[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    put(to, i, seen[1]);
  }
  kernel void say(float x) { printf("%.2f, %v2hld %s\n", x, (int2)(1, -2), "done"); }`;

const script = `import { createContext } from 'clhost';
  const context = await createContext();
  const { kernels } = await context.build(${JSON.stringify(source)});
  const whole = context.allocate('int', 2048);
  const run = async (...at) => kernels.mark({ global: 2, local: 2 }, await context.upload(Int32Array.from(at)), whole.subBuffer(0, 3));
  await run(0, 1);
  console.log(await run(1, 3).catch(({ message }) => message.split('\\n')[0]));
  whole.clearFailure();
  console.log((await whole.read()).subarray(0, 4).join());
  const [good, bad] = [await context.upload(Int32Array.of(0, 1)), await context.upload(Int32Array.of(1, 3))];
  const many = Array.from({ length: 80 }, (_, n) =>
    kernels.mark({ global: 2, local: 2 }, n % 31 ? good : bad, context.allocate('int', 3)).then(() => [], () => n));
  console.log((await Promise.all(many)).flat().join());
  await kernels.say({ global: 1 }, 0.125);
  await context.close();`;

const stdout =
  'mark: work-item [1, 0, 0] writes to[3], but to has 3 elements.\n60,60,0,0\n0,31,62\n0.12, 1,-2 done\n';

test('guards are compiled at a launch on PoCL without its cache', async () => {
  const env = { POCL_KERNEL_CACHE: '0' };
  expect(await runScript(script, { env })).toMatchObject({ code: 0, stdout });
});

describe.each(['PoCL 7.1', 'Intel CPU', 'Oclgrind', 'rusticl'])('on %s', (driver) => {
  needs(driver);

  test('a stray store is stopped and fails its own launch, a division by zero ends nothing, and printf is right', async () => {
    expect(await runScript(script, { env: onDriver(driver) })).toMatchObject({
      code: 0,
      stdout,
    });
  });
});

describe('on Intel CPU', () => {
  needs('Intel CPU');

  test('the least integer divided by -1 ends nothing, in any type or form', async () => {
    const types = ['char', 'short', 'int', 'long', 'char4', 'short8', 'int3', 'long2'];
    const kernels = types.map(
      (type) => `kernel void divide_${type}(global ${type} *x, int by) {
        const ${type} least = (${type})1 << (${type})(8 * sizeof(${type.replace(/\d/, '')}) - 1), minus = by;
        x[0] = x[1] = x[2] = x[3] = least;
        x[0] /= minus, x[1] %= minus, x[2] = x[2] / minus, x[3] = x[3] / (${type})-1;
        x[4] = (x[0] == least) & (x[1] == (${type})0) & (x[2] == least) & (x[3] == least);
      }`,
    );
    const divisions = `import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels } = await context.build(${JSON.stringify(kernels.join('\n'))});
      for (const type of ${JSON.stringify(types)}) {
        const x = context.allocate(type, 5);
        kernels['divide_' + type]({ global: 1 }, x, -1);
        const values = await x.read();
        console.log(!!values[values.length * 0.8]);
      }`;
    expect(await runScript(divisions, { env: onDriver('Intel CPU') })).toMatchObject({
      code: 0,
      stdout: 'true\n'.repeat(types.length),
    });
  });

  test('an access outside an image ends nothing, and one inside is as it was', async () => {
    const kernels = `constant sampler_t outer = CLK_FILTER_NEAREST;
      float sampled(read_only image2d_t from, sampler_t how, int2 at) { return read_imagef(from, how, at).x; }
      kernel void put(write_only image2d_t to, write_only image2d_array_t layers, int k) {
        write_imagef(to, (int2)(1, k), (float4)1);
        write_imagef(layers, (int4)(1, 1, k, 0), (float4)1);
      }
      kernel void get(read_only image2d_t from, read_only image2d_array_t layers, sampler_t given, int k, global int *to) {
        const sampler_t own = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
        int2 at = (int2)(1, k);
        to[0] = read_imagef(from, at).x + read_imagef(layers, (int4)(1, 1, k, 0)).x;
        to[1] = sampled(from, outer, at) + sampled(from, own, at) + sampled(from, given, at)
          + sampled(from, CLK_ADDRESS_NONE | CLK_FILTER_NEAREST, at) + read_imagef(from, CLK_FILTER_NEAREST, at).x;
      }`;
    const images = `import { createContext, sampler } from 'clhost';
      const context = await createContext();
      const { kernels } = await context.build(${JSON.stringify(kernels)});
      const [image, layers] = [{}, { layers: 3 }].map((more) => context.createImage({ width: 2, height: 3, ...more }));
      const to = context.allocate('int', 2);
      for (const k of [1, 3, 5e8, -5e8]) {
        kernels.put({ global: 1 }, image, layers, k);
        kernels.get({ global: 1 }, image, layers, sampler({ addressing: 'none' }), k, to);
        console.log((await to.read()).join());
      }`;
    expect(await runScript(images, { env: onDriver('Intel CPU') })).toMatchObject({
      code: 0,
      stdout: '2,5\n0,0\n0,0\n0,0\n',
    });
  });
});
