import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  helpers,
  launch,
  oneOf,
  parameters,
  spelled,
  statementsWith,
  variables,
} from '../../bounds/kernels.js';
import { evaluate } from '../../../support/child.js';
import { folderWith } from '../../../support/folders.js';
import { needs, onDriver } from '../../../support/prerequisites.js';

const functions = `${helpers}
  float get(global const float *from, long at) { if (at == 5) return 2; return from[at]; }
  global float *past(global float *from, int count) { return count > 1 ? from + count : from; }
  void bump(float *to) { ++*to; }`;

const statements = statementsWith((value, inner) => [
  spelled(
    [
      oneOf(
        'y[1]+=get(x,@) *past(p,@)+=v*x[0] a[@]+=1 y[0]+=a[@] bump(a+@) p=past(y,@) p=@?y:p+1 y[@]++ *p++=@ y[0]+=vload2(@,x).y',
      ),
      value,
    ],
    (use, a) => `${use.replace('@', a)};`,
  ),
  spelled(
    [
      oneOf('int uint'),
      oneOf('0 1 m'),
      oneOf('<n <=m <n-m'),
      oneOf('k++ k+=2 k++,p++ k++,u+=m k=2*k+1'),
      oneOf('k k+i u n-k'),
      inner,
    ],
    (type, from, test, step, index, body) =>
      `for (${type} k = ${from}; (int)k ${test}; ${step}) { y[${index}] += 1; ${body} }`,
  ),
  spelled(
    [oneOf('k++,p++ k++,p+=m k+=2,u+=3 k++,j--'), oneOf('*p y[u] y[j]')],
    (step, cell) => `for (int k = 0; k < n; ${step}) ${cell} += 1;`,
  ),
  spelled(
    [oneOf('k-- k>>=1 k/=2'), inner],
    (step, body) => `for (int k = n; k > 0; ${step}) { y[k - 1] += 1; ${body} }`,
  ),
  spelled([value, oneOf('n m 4u')], (a, end) => `if (${a} >= 0 && ${a} < ${end}) y[${a}] += 1;`),
]);

/** Every second body is in a function that the kernel calls. */
function programOf(bodies) {
  const kernels = bodies.map(
    (body, index) => `void f${index}(${parameters}) { ${variables} float a[6] = { 0 }; ${body} }
      kernel void k${index}(${parameters}) { ${index % 2 ? `f${index}(y, x, n, m);` : `${variables} float a[6] = { 0 }; { ${body} }`} }`,
  );
  return [functions, ...kernels].join('\n');
}

/** For each launch, the bytes of `y`, or the name of its error. `skipped` are not launched. */
async function outcomes(cases, { guard, flags, env = {}, skipped = [] }) {
  const launches = cases.map(([, sizes], index) => (skipped[index] ? null : sizes));
  const folder = folderWith({
    'kernels.cl': programOf(cases.map(([body]) => body)),
    'launches.json': JSON.stringify(launches),
  });
  const script = `import { readFileSync } from 'node:fs';
    import { createContext } from 'clhost';
    const context = await createContext({ libraryRoot: false, guard: ${guard} });
    const { kernels } = await context.buildFile(${JSON.stringify(join(folder, 'kernels.cl'))}, { flags: '-w ${flags}' });
    const results = [];
    for (const [index, launch] of JSON.parse(readFileSync(${JSON.stringify(join(folder, 'launches.json'))})).entries()) {
      if (!launch) continue;
      const { global, offset, lengths, scalars } = launch;
      const kernel = kernels['k' + index];
      if (${guard} && kernel.guarded !== true) throw new Error(kernel.guarded);
      const [y, x] = await Promise.all(lengths.map((length) => context.upload(Float32Array.from({ length }, (_, at) => 1 + at / 3))));
      try {
        await kernel({ global, offset, local: [1, 1] }, y, x, ...scalars);
        results[index] = Buffer.from((await y.read()).buffer).toString('hex');
      } catch (error) {
        results[index] = error.name;
      }
    }
    console.log(JSON.stringify(results));`;
  const log = join(folder, 'log');
  const settings = { OCLGRIND_MAX_ERRORS: '1000000', OCLGRIND_LOG: log, OCLGRIND_NUM_THREADS: '1' };
  const results = await evaluate(script, { env: { ...env, ...settings }, timeout: 110_000 });
  const reports = (): string => readFileSync(log, 'utf8');
  return { results, reports };
}

const sample = (launches, count) =>
  fc.sample(fc.tuple(statements, launches), {
    seed: Number(process.env.SEED ?? 1),
    numRuns: count,
  });
const isError = (result) => result.endsWith('Error');

describe('under Oclgrind', () => {
  needs('Oclgrind');

  test('a guarded launch never strays, fails where the plain one strays, and gives the same bytes elsewhere', async () => {
    const cases = sample(launch, 160);
    const options = { flags: '-cl-opt-disable', env: onDriver('Oclgrind') };
    const [plain, guarded] = await Promise.all(
      [false, true].map((guard) => outcomes(cases, { ...options, guard })),
    );
    expect(guarded.reports()).toBe('');
    const reports = plain.reports().matchAll(/(Invalid (?:read|write)|Index).*\s+Kernel: k(\d+)/g);
    const straying = new Set(Array.from(reports, ([, , index]) => Number(index)));
    const differences = cases.filter(([body], index) => {
      const [before, after] = [plain.results[index], guarded.results[index]];
      if (!straying.has(index)) return before !== after;
      // Oclgrind also counts a load whose value is never used.
      return !isError(after) && !body.includes('v=x[');
    });
    expect(differences).toEqual([]);
    expect(
      guarded.results.filter((result) => result === 'KernelCheckError').length,
    ).toBeGreaterThan(15);
    expect(guarded.results.filter((result) => !isError(result)).length).toBeGreaterThan(40);
  });
});

test('optimized, a launch that does not stray gives the same bytes guarded', async () => {
  // One work-item cannot race.
  const cases = sample(
    launch.map((sizes) => ({ ...sizes, global: [1, 1] })),
    14,
  );
  const { results: guarded } = await outcomes(cases, { guard: true, flags: '' });
  const skipped = guarded.map(isError);
  const { results: plain } = await outcomes(cases, { guard: false, flags: '', skipped });
  const kept = (results) => results.filter((_, index) => !skipped[index]);
  expect(kept(guarded)).toEqual(kept(plain));
  expect(kept(plain).length).toBeGreaterThan(3);
});
