import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import {
  helpers,
  launch,
  oneOf,
  parameters,
  spelled,
  statementsWith,
  variables,
} from './kernels.js';
import { needs, onDriver } from '../../support/prerequisites.js';

needs('Oclgrind');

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

/** Each kernel has a caller. The overrun check follows no call, so Oclgrind gets to run that. */
const kernelPair = (body, index) => `
  kernel void k${index}(${parameters}) {
    ${variables}
    ${body}
  }
  kernel void caller${index}(${parameters}) { k${index}(y, x, n, m); }`;

async function verdicts(bodies, count) {
  const cases = fc.sample(fc.tuple(bodies, launch), {
    seed: Number(process.env.SEED ?? 1),
    numRuns: count,
  });
  const source = `${helpers}${cases.map(([body], index) => kernelPair(body, index)).join('')}`;
  const folder = folderWith({
    'kernels.cl': source,
    'launches.json': JSON.stringify(cases.map(([, sizes]) => sizes)),
  });
  const script = `import { readFileSync } from 'node:fs';
    import { createContext } from 'clhost';
    const context = await createContext({ libraryRoot: false });
    const { kernels } = await context.buildFile(${JSON.stringify(join(folder, 'kernels.cl'))}, { flags: '-w -cl-opt-disable', guard: false });
    const refusals = [];
    for (const [index, { global, offset, lengths, scalars }] of JSON.parse(readFileSync(${JSON.stringify(join(folder, 'launches.json'))})).entries()) {
      const buffers = await Promise.all(lengths.map((length) => context.upload(new Float32Array(length))));
      const run = (name) => kernels[name + index]({ global, offset, local: [2, 1] }, ...buffers, ...scalars);
      await run('caller');
      try { await run('k'); } catch (error) { refusals[index] = error.message; }
    }
    console.log(JSON.stringify(refusals));`;
  const log = join(folder, 'log');
  const env = { ...onDriver('Oclgrind'), OCLGRIND_MAX_ERRORS: '1000000', OCLGRIND_LOG: log };
  const { code, stdout, stderr } = await runScript(script, { env });
  expect(code, stderr).toBe(0);
  const reports = readFileSync(log, 'utf8').matchAll(
    /Invalid (?:read|write).*\s+Kernel: caller(\d+)/g,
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
  const all = await verdicts(statementsWith(), 600);
  expect(all.filter(({ refusal, overruns }) => refusal && !overruns)).toEqual([]);
  expect(all.filter(({ refusal }) => refusal).length).toBeGreaterThan(50);
  expect(all.filter(({ overruns }) => !overruns).length).toBeGreaterThan(50);
});

test('with a linear index under plain guards, it is refused exactly then', async () => {
  const all = await verdicts(plain, 300);
  expect(all.filter(({ refusal, overruns }) => !!refusal !== overruns)).toEqual([]);
  expect(all.filter(({ refusal }) => refusal).length).toBeGreaterThan(30);
});
