import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runScript } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { needs, onDriver } from '../support/prerequisites.js';

needs('Oclgrind');

const oneOf = (text) => fc.constantFrom(...text.split(' '));
const spelled = (parts, spell) => fc.tuple(...parts).map((values) => spell(...values));

/** Linear indices under plain guards, where every overrun must be refused. */
const linear = spelled(
  [oneOf('i i+1 i-1 2*i n-i i*m j*n+i i+j'), oneOf('y[@]=1 y[0]=x[@] y[@]+=2')],
  (index, use) => `${use.replace('@', index)};`,
);
const bound = spelled([oneOf('i j'), oneOf('< <= > >='), oneOf('n m n-1 1')], (...parts) =>
  parts.join(''),
);
const plain = fc.oneof(
  linear,
  spelled([bound, linear], (guard, use) => `if (${guard}) ${use}`),
  spelled([bound, bound, linear], (a, b, use) => `if (${a} || ${b}) return; ${use}`),
);

/** Anything that C defines, where no launch must be refused that stays inside. */
const { statements } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    oneOf('i i j n m u c w 0 1 3 2u get_local_id(0) get_group_id(0) get_global_size(0) (int)x[0]'),
    spelled(
      [tie('value'), oneOf('+ + - - * & | ^ < >= == && ||'), tie('value')],
      (a, op, b) => `(${a} ${op} ${b})`,
    ),
    spelled([tie('value'), oneOf('/3 %5 >>1 <<1')], (a, tail) => `(${a} ${tail})`),
    spelled(
      [oneOf('- ! ~ (uchar) (char) (uint) (long) (bool)'), tie('value')],
      (op, a) => `(${op}${a})`,
    ),
    spelled([tie('value'), tie('value'), tie('value')], (a, b, c) => `(${a} ? ${b} : ${c})`),
    spelled(
      [oneOf('min max'), tie('value'), tie('value')],
      (f, a, b) => `${f}((int)${a}, (int)${b})`,
    ),
  ),
  statement: fc.oneof(
    { maxDepth: 3 },
    spelled(
      [oneOf('y[@]=1 y[0]=x[@] p[@]=v v=x[@] *(y+@)+=1 vstore2((float2)1,@,y)'), tie('value')],
      (use, a) => `${use.replace('@', a)};`,
    ),
    spelled(
      [oneOf('i j u c w'), oneOf('= += -= &='), tie('value')],
      (...parts) => `${parts.join(' ')};`,
    ),
    oneOf('i++; --c; p++; p-=2; v=0; y[0]=v; halve(&j);'),
    spelled([tie('value')], (a) => `if (${a}) return;`),
    spelled(
      [tie('value'), tie('statements'), tie('statements')],
      (a, b, c) => `if (${a}) { ${b} } else { ${c} }`,
    ),
    spelled(
      [tie('value'), oneOf('break continue'), tie('statements')],
      (a, leave, b) => `for (int k = 0; k < m; k++) { if (${a}) ${leave}; ${b} }`,
    ),
    spelled([tie('statements')], (a) => `do { ${a} } while (0);`),
    spelled([tie('value'), tie('statements')], (a, b) => `switch ((int)${a}) { case 1: { ${b} } }`),
    spelled([tie('value'), tie('statements')], (a, b) => `{ int t = ${a}; { int i = t; ${b} } }`),
  ),
  statements: fc
    .array(tie('statement'), { minLength: 1, maxLength: 3 })
    .map((list) => list.join(' ')),
}));

const launch = fc.record({
  global: fc.tuple(fc.constantFrom(2, 4, 8), fc.integer({ min: 1, max: 3 })),
  offset: fc.tuple(fc.nat(1), fc.constant(0)),
  lengths: fc.tuple(fc.integer({ min: 1, max: 24 }), fc.integer({ min: 1, max: 24 })),
  scalars: fc.tuple(fc.nat(9), fc.nat(3)),
});

/** Each kernel has a twin that only calls it. clhost follows no call, so Oclgrind gets to run that. */
const kernelPair = (body, index) => `
  kernel void k${index}(global float *y, global const float *x, int n, int m) {
    int i = get_global_id(0), j = get_global_id(1); uint u = i; char c = n; size_t w = i;
    global float *p = y; float v = 0;
    ${body}
  }
  kernel void twin${index}(global float *y, global const float *x, int n, int m) { k${index}(y, x, n, m); }`;

async function verdicts(bodies, count) {
  const cases = fc.sample(fc.tuple(bodies, launch), {
    seed: Number(process.env.SEED ?? 1),
    numRuns: count,
  });
  const source = `void halve(int *j) { *j /= 2; }${cases.map(([body], index) => kernelPair(body, index)).join('')}`;
  const folder = folderWith({
    'kernels.cl': source,
    'launches.json': JSON.stringify(cases.map(([, sizes]) => sizes)),
  });
  const script = `import { readFileSync } from 'node:fs';
    import { createContext } from 'clhost';
    const context = await createContext({ libraryRoot: false });
    const { kernels } = await context.buildFile(${JSON.stringify(join(folder, 'kernels.cl'))}, { flags: '-w -cl-opt-disable' });
    const refusals = [];
    for (const [index, { global, offset, lengths, scalars }] of JSON.parse(readFileSync(${JSON.stringify(join(folder, 'launches.json'))})).entries()) {
      const buffers = await Promise.all(lengths.map((length) => context.upload(new Float32Array(length))));
      const run = (name) => kernels[name + index]({ global, offset, local: [2, 1] }, ...buffers, ...scalars);
      await run('twin');
      try { await run('k'); } catch (error) { refusals[index] = error.message; }
    }
    console.log(JSON.stringify(refusals));`;
  const log = join(folder, 'log');
  const env = { ...onDriver('Oclgrind'), OCLGRIND_MAX_ERRORS: '1000000', OCLGRIND_LOG: log };
  const { code, stdout, stderr } = await runScript(script, { env });
  expect(code, stderr).toBe(0);
  const reports = readFileSync(log, 'utf8').matchAll(
    /Invalid (?:read|write).*\s+Kernel: twin(\d+)/g,
  );
  const overrun = new Set(Array.from(reports, ([, index]) => Number(index)));
  const refusals = JSON.parse(stdout);
  return cases.map(([body, sizes], index) => ({
    body,
    sizes,
    refusal: refusals[index],
    overruns: overrun.has(index),
  }));
}

test('a launch is refused only if Oclgrind sees it overrun', async () => {
  const all = await verdicts(statements, 600);
  expect(all.filter(({ refusal, overruns }) => refusal && !overruns)).toEqual([]);
  expect(all.filter(({ refusal }) => refusal).length).toBeGreaterThan(50);
  expect(all.filter(({ overruns }) => !overruns).length).toBeGreaterThan(50);
});

test('with a linear index under plain guards, it is refused exactly then', async () => {
  const all = await verdicts(plain, 300);
  expect(all.filter(({ refusal, overruns }) => !!refusal !== overruns)).toEqual([]);
  expect(all.filter(({ refusal }) => refusal).length).toBeGreaterThan(30);
});
