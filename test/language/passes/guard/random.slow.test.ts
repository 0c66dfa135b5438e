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

/** `d` and `e` are `n` and `m` as data, so that no launch can prove these loops, and their ends are checked. */
const counted = spelled(
  [
    oneOf('int int uint long size_t'),
    fc.constantFrom(
      ['0', 'k < d', 'k++'],
      ['e', 'k <= d', 'k += 2'],
      ['i', 'd > k', 'k = k + (e + 1)'],
      ['e - 1', '(int)k < d && k < 7', '++k'],
      ['e - 1', 'k < d', 'k += e + 1'],
      ['-e', 'k <= e', 'k++'],
      ['e', 'k > -d && k < 9', 'k--'],
      ['d', 'k > 0', 'k--'],
      ['d', 'k >= e + 2', 'k -= 2'],
      ['d', 'k > e + 2', 'k -= 3'],
    ),
    oneOf(
      'k k k+i k-1 d-k d-k-1 k*e+j 2*k (k<<1)+1 t t+k e (uint)k-e (uchar)(k-1) k*k (uint)k*0x80000000u+e (uint)k*0x40000000u*4+k (long)(k-1u)+1 k+(p-y) k+h k+e k+1u k+w+e',
    ),
    oneOf('y[@]+=1 y[0]+=x[@] p[@]+=x[k] a[@]+=1,y[0]+=a[1] v=x[@] if(k!=e)y[@]++ y[@]++,p++'),
    oneOf('; ; ; if(x[0]<k)break; if(k&1)return;'),
    fc.boolean(),
  ],
  (type, [from, test, step], index, use, exit, isWhile) => {
    const body = `const int h = 2; int t = k + e; ${exit} ${use.replace('@', index)};`;
    const loop = isWhile
      ? `while (${test}) { ${body} ${step}; }`
      : `for (; ${test}; ${step}) { ${body} }`;
    return `int d = n * x[0], e = m * x[0]; ${type} k = ${from}; ${loop}`;
  },
);

/** Loops that only read, so that they are clamped first, and run again if that changed an index. */
const gathering = spelled(
  [
    oneOf('int uint long uchar'),
    fc.constantFrom(
      'k < d; k++',
      'k < d; k += e + 1',
      'k != d; k++',
      'k < 9 && x[k] < d; k++',
      ';k++',
    ),
    oneOf('k (int)x[k] (long)x[k]+i (uchar)x[k+j] k-e k*k (uint)(k-1) (size_t)(k*k) u w+k'),
    oneOf(
      's+=x[@] s=s*x[@]+p[e] s+=a[@]+get(x,k) s+=*p+x[@],p++ u+=x[@]>2,s+=u s+=k!=e?x[@]:0 s+=x[@]+vload2(k,x).x v=x[@] s+=v,v=x[@] s+=*past(y,k)+y[@]',
    ),
    oneOf('; ; if(k==e)continue; if(s>6)break;'),
    oneOf('s s s+k+u s+v s+(p-y)'),
  ],
  (type, head, index, use, exit, result) =>
    `int d = n * x[0], e = m * x[0]; float s = 1; ${type} k = 0;
    for (; ${head}) { if (k > 9) break; ${exit} ${use.replace('@', index)}; } y[0] = ${result};`,
);

/** Every second body is in a function that the kernel calls. */
function programOf(bodies) {
  const kernels = bodies.map((body, index) => {
    const inside = `${variables} float a[6] = { 0 }; { ${body} }`;
    return index % 2
      ? `void f${index}(${parameters}) { ${inside} }
        kernel void k${index}(${parameters}) { f${index}(y, x, n, m); }`
      : `kernel void k${index}(${parameters}) { ${inside} }`;
  });
  return [functions, ...kernels].join('\n');
}

/** Each kernel has several launches, since a twin that was compiled for one may be given the next. */
const sample = (launches, count) =>
  fc.sample(
    fc.tuple(fc.oneof(statements, counted, gathering), fc.tuple(launches, launches, launches)),
    {
      seed: Number(process.env.SEED ?? 1),
      numRuns: count * Number(process.env.SCALE ?? 1),
    },
  );

const script = `import { existsSync, readFileSync } from 'node:fs';
  import { createContext } from 'clhost';
  const { programs, guard, flags } = JSON.parse(readFileSync(process.env.JOB));
  const context = await createContext({ libraryRoot: false, guard });
  const log = () => (existsSync(process.env.OCLGRIND_LOG) ? readFileSync(process.env.OCLGRIND_LOG, 'utf8') : '');
  const [results, margin] = [[], 1024];
  for (const [number, { source, launches }] of programs.entries()) {
    let program = await context.build(source, { flags: '-w ' + flags });
    // A binary has twins for any launch, in place of those that each launch orders.
    if (guard && number % 2) program = await context.loadBinary(await program.binaries());
    for (const { name, isSkipped, global, offset, lengths, scalars } of launches) {
      const result = {};
      results.push(result);
      if (isSkipped) continue;
      const values = lengths.map((length) => Float32Array.from({ length }, (_, at) => 1 + at / 3));
      const whole = context.allocate('float', 2 * margin);
      const y = guard ? whole.subBuffer(margin, lengths[0]) : context.allocate('float', lengths[0]);
      await y.write(values[0]);
      const [kernel, x, before] = [program.kernels[name], await context.upload(values[1]), log().length];
      try {
        await kernel({ global, offset, local: [1, 1] }, y, x, ...scalars);
        result.bytes = Buffer.from((await y.read()).buffer).toString('hex');
      } catch (error) {
        if (!/^(KernelCheck|Range)Error$/.test(error.name)) throw error;
        result.error = error.name;
      }
      if (guard && kernel.guarded !== true) throw new Error(kernel.guarded);
      whole.clearFailure();
      const hasLeaked = (await whole.read()).fill(0, margin, margin + lengths[0]).some(Boolean);
      result.hasStrayed = hasLeaked || /Invalid (read|write)|Index/.test(log().slice(before));
    }
  }
  console.log(JSON.stringify(results));`;

const kernelsInProgram = 8;

/** For each launch, its `bytes` or its `error`, and whether it `hasStrayed`. Those that failed `earlier` are skipped. */
async function outcomes(cases, { guard, flags = '', env = {}, earlier = [] }) {
  let count = 0;
  const programs = Array.from({ length: cases.length / kernelsInProgram }, (_, number) => {
    const own = cases.slice(number * kernelsInProgram, (number + 1) * kernelsInProgram);
    const launches = own.flatMap(([, list], index) =>
      list.map((sizes) => ({ ...sizes, name: `k${index}`, isSkipped: !!earlier[count++]?.error })),
    );
    return { source: programOf(own.map(([body]) => body)), launches };
  });
  const folder = folderWith({ 'job.json': JSON.stringify({ programs, guard, flags }) });
  const settings = {
    JOB: join(folder, 'job.json'),
    OCLGRIND_MAX_ERRORS: '1000000',
    OCLGRIND_LOG: join(folder, 'log'),
    OCLGRIND_NUM_THREADS: '1',
  };
  return evaluate(script, { env: { ...env, ...settings }, timeout: 110_000 });
}

/** The launches for which `isRight` does not hold. */
const mistakesIn = (cases, plain, guarded, isRight) =>
  cases
    .flatMap(([body, list]) => list.map((sizes) => ({ body, ...sizes })))
    .map((one, at) => ({ ...one, before: plain[at], after: guarded[at] }))
    .filter((one) => one.after.hasStrayed || !isRight(one));

describe('under Oclgrind', () => {
  needs('Oclgrind');

  test('a guarded launch never strays, fails where the plain one strays, and gives the same bytes elsewhere', async () => {
    const cases = sample(launch, 128);
    const options = { flags: '-cl-opt-disable', env: onDriver('Oclgrind') };
    const [plain, guarded] = await Promise.all(
      [false, true].map((guard) => outcomes(cases, { ...options, guard })),
    );
    const isRight = ({ body, before, after }) =>
      before.hasStrayed
        ? // Oclgrind also counts a load whose value is never used.
          after.error || body.includes('v=x[')
        : before.bytes === after.bytes;
    expect(mistakesIn(cases, plain, guarded, isRight)).toEqual([]);
    expect(guarded.filter(({ error }) => error === 'KernelCheckError').length).toBeGreaterThan(40);
    expect(guarded.filter(({ bytes }) => bytes).length).toBeGreaterThan(120);
  });
});

test('optimized, a guarded launch stays inside, and gives the same bytes if it does not fail', async () => {
  // One work-item cannot race.
  const cases = sample(
    launch.map((sizes) => ({ ...sizes, global: [1, 1] })),
    16,
  );
  const guarded = await outcomes(cases, { guard: true });
  const plain = await outcomes(cases, { guard: false, earlier: guarded });
  const isRight = ({ before, after }) => before.bytes === after.bytes;
  expect(mistakesIn(cases, plain, guarded, isRight)).toEqual([]);
  expect(plain.filter(({ bytes }) => bytes).length).toBeGreaterThan(12);
});
