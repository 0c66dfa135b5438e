import { describe, expect, test } from 'vitest';
import { evaluate } from '../../support/child.js';
import { needs, onDriver } from '../../support/prerequisites.js';

const script = `
  import { createContext, inspectBinary } from 'clhost';
  const context = await createContext();
  const built = await context.build(\`kernel void f(global int4 *out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[y * get_global_size(0) + x] += (int4)(x >> 16, y, get_global_size(0), get_global_size(1));
  }
  kernel void g(global int *out) { out[get_global_id(0)] += get_global_id(0) >> 16; }\`);
  const [binary] = await built.binaries();
  const { kernels } = await context.loadBinary(binary);
  let wrong = 0;
  for (const [width, height = 1] of [[70_001], [1031, 67], [67, 1031]]) {
    const out = context.allocate('int4', width * height);
    kernels.f({ global: height > 1 ? [width, height] : width }, out);
    const wanted = (at) => [(at % width) >> 16, Math.floor(at / width), width, height];
    wrong += (await out.read()).filter((value, index) => value !== wanted(index >> 2)[index & 3]).length;
  }
  const out = context.allocate('int', 140_009);
  kernels.g({ global: out.length }, out);
  wrong += (await out.read()).filter((value, index) => value !== index >> 16).length;
  console.log(JSON.stringify({ wrong, isTold: inspectBinary(binary).kernels[0].knowsWholeSize ?? false }));`;

describe.each([
  ['PoCL 7.1', false],
  ['Intel CPU', true],
  ['rusticl', true],
  ['Oclgrind', true],
])('on %s', (driver, isTold) => {
  needs(driver);

  test('the parts of a range have true ids and sizes', async () => {
    expect(await evaluate(script, { env: onDriver(driver) })).toEqual({ wrong: 0, isTold });
  });
});
