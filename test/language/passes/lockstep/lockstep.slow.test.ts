import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { evaluate } from '../../../support/child.js';
import { folderWith } from '../../../support/folders.js';
import { needs, onDriver } from '../../../support/prerequisites.js';
import { input, launches, programOf, type Program } from './programs.js';

/** `y` after each launch of each kernel, for each value of `guard`. */
async function run(driver: string, programs: readonly Program[], guards: readonly boolean[]) {
  const source = programs.map((program) => program.source).join('\n');
  const file = join(folderWith({ 'kernels.cl': source }), 'kernels.cl');
  const script = `import { createContext } from 'clhost';
    const context = await createContext({ libraryRoot: false });
    const x = await context.upload(Int32Array.of(${input.join()}));
    const results = [];
    for (const guard of [${guards.join()}]) {
      const { kernels, log } = await context.buildFile(${JSON.stringify(file)}, { guard, flags: '-w' });
      if (log.includes('barriers')) throw new Error(log);
      for (const name of ${JSON.stringify(programs.map(({ name }) => name))}) {
        if (guard && kernels[name].guarded !== true) throw new Error(kernels[name].guarded);
        for (const [n, m] of ${JSON.stringify(launches)}) {
          const y = await context.upload(new Int32Array(32));
          await kernels[name]({ global: 32, local: 16 }, x, y, n, m);
          results.push(name + ': ' + (await y.read()).join());
        }
      }
    }
    console.log(JSON.stringify(results));`;
  expect(await evaluate(script, { env: onDriver(driver), timeout: 110_000 })).toEqual(
    guards.flatMap(() =>
      programs.flatMap((one) =>
        launches.map(([n, m]) => `${one.name}: ${one.expected(n, m).join()}`),
      ),
    ),
  );
}

/** As they are written, PoCL 3.1 gets the first two wrong, and 7.1 the next two. `SEED` gives others. */
const first = Number(process.env.SEED);
const seeds = first ? [first, first + 1, first + 2, first + 3] : [6, 11, 110, 111];
const generated = [
  ...seeds.map((seed) => programOf(seed, 'nested')),
  programOf((first || 300) + 4, 'flat'),
];

describe.each(['PoCL 3.1', 'PoCL 7.1', 'Intel CPU', 'Oclgrind', 'rusticl'])('on %s', (driver) => {
  needs(driver);

  test('random kernels with barriers give what a model does', async () => {
    await run(driver, generated, driver.startsWith('PoCL') ? [false, true] : [true]);
  });
});

const written = (
  name: string,
  body: string,
  value: (me: number, n: number) => number,
  helpers = '',
): Program => ({
  name,
  source: `${helpers}
    kernel void ${name}(global const int *x, global int *y, int n, int m) {
      #pragma OPENCL FP_CONTRACT OFF
      local int t[16];
      int me = get_local_id(0), a = me;
      ${body}
      y[get_global_id(0)] = a;
    }`,
  expected: (n) => Int32Array.from({ length: 32 }, (_, id) => value(id % 16, n)),
});

const helpers = `#include <clhost/assert.h>
  typedef struct { int by; } Step;
  inline Step turn(local int *t, int *a, Step step, char2 unused);
  inline Step turn(local int *t, int *a, Step step, char2 unused) {
    int me = get_local_id(0);
    assert(step.by > 0);
    t[me] = *a; barrier(CLK_LOCAL_MEM_FENCE);
    *a = t[(me + step.by) % 16]; barrier(CLK_LOCAL_MEM_FENCE);
    return step;
  }
  kernel void pause(void) { barrier(CLK_LOCAL_MEM_FENCE); }
  #define TURN turn(t, &a, (Step){ 1 }, (char2)0).by`;

const forms = [
  written(
    'jumps',
    'int k = 0; again: if (k++ == n) goto done; TURN; goto again; done: pause();',
    (me, n) => (me + n) % 16,
    helpers,
  ),
  written(
    'expressions',
    `int k = 0, one = n ? TURN : 1, two = ({ int k = 1; if (n > 2) TURN; k + 1; }), i = 0;
    #pragma unroll 2
    while (i++ < n && (k++, TURN));
    a += 100 * k + one + two;`,
    (me, n) => ((me + n + Number(n > 0) + Number(n > 2)) % 16) + 100 * n + 3,
  ),
  written(
    'hidden',
    'if (n) a = last(t, a);',
    (me, n) => (n ? 15 : me),
    'int last(local int *t, int last) { t[get_local_id(0)] = last; pause(); return t[15]; }',
  ),
  written(
    'flags',
    `local int any, pair[2], wide[64];
    local Step step;
    any = step.by = wide[0] = 0;
    for (int k = 0; k < 2; k++) pair[k] = 0;
    pause();
    if (me == 3) any = step.by = wide[0] = pair[1] = n;
    pause();
    a = any + step.by + wide[0] + pair[1];`,
    (_, n) => 4 * n,
  ),
  written(
    'countdown',
    `local int left;
    left = n;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (; left > 0 && a < 100; a++) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (me == 0) left--;
      barrier(CLK_LOCAL_MEM_FENCE);
    }`,
    (me, n) => me + n,
  ),
  written(
    'swapping',
    `const int flags = CLK_LOCAL_MEM_FENCE;
    t[me] = a; barrier(flags);
    a = t[me ^ 1]; barrier(flags);
    t[me] = a; barrier(flags);
    a = t[me];`,
    (me) => me ^ 1,
  ),
  // OpenCL leaves this undefined, but GPUs run it, and many kernels count on that.
  written(
    'leaving',
    `if (me >= 12) return;
    for (int k = 0; k < n; k++) { t[me] = a; pause(); a = t[(me + 1) % 12]; pause(); }`,
    (me, n) => (me < 12 ? (me + n) % 12 : 0),
  ),
];

test.for(['PoCL 3.1', 'PoCL 7.1'])(
  '%s gets shared flags, swaps, and barriers behind jumps and inside expressions right',
  async (driver) => {
    await needs(driver);
    await run(driver, forms, [true]);
  },
);
