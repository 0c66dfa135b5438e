import { expect, test } from 'vitest';
import { signaturesIn } from '../../../scripts/piglit/described.js';
import { overrunCheck } from '../../../src/language/bounds/overruns.js';
import { readProgram } from '../../../src/language/reader/index.js';

/** Launches 1024 work-items on 1000 floats each. Gives the element that is refused, if any. */
async function refused(body, { n = 1000, global = [1024], local, offset, head = '' } = {}) {
  const source = `${head}
    kernel void k(global float *y, global const float *x, int n) { int i = get_global_id(0); ${body} }`;
  const signature = signaturesIn(
    await readProgram({ source, defines: [], flags: [], includePaths: [] }),
  ).get('k');
  try {
    overrunCheck(signature, 64)?.({ global, local, offset }, [{ size: 4000 }, { size: 4000 }, n]);
  } catch (error) {
    return Number(/reaches element (-?\d+)/.exec(error.message)[1]);
  }
}

test.each([
  ['y[i] = 1;', {}, 1023],
  ['y[i] = 1;', { global: [8], offset: [993] }, 1000],
  ['if (i < n) y[i - 1] = 1;', {}, -1],
  ['if (i < n) y[get_global_id(0) - 1] = 1;', {}, -1],
  ['if (i <= n) y[i] = 1;', {}, 1000],
  ['if (i >= n) return; y[i] = x[i + 1];', {}, 1000],
  ['if (i < n) y[i] = 1;', { n: 1010 }, 1009],
  ['if (i > 0 && i < n - 1) y[i] = x[i - 1] + x[i + 2];', {}, 1000],
  ['if (i < n) {} else y[i] = 1;', {}, 1023],
  ['int j = i * n; j += 2; y[j]++;', { n: 2, global: [500] }, 1000],
  ['y[n - i] = 0;', { global: [4] }, 1000],
  ['global float *row = y + 900; *(row + i) = 1;', { global: [101] }, 1000],
  ['float v = sqrt(x[i]); if (i < 1001) y[0] = 2 * v;', {}, 1000],
  ['y[0] = i < n ? x[i] : 0;', { n: 1003 }, 1002],
  ['((global float4 *)y)[i] = 1;', { global: [251] }, 1003],
  ['vstore4(vload4(i, x), 0, y);', { global: [251] }, 1003],
  ['atomic_inc((global int *)&y[i]);', {}, 1023],
  ['for (int k = i; k < n; k += 64) y[k] = 1;', { n: 1001 }, 1000],
  ['float s = 0; for (int k = 0; k < 9; k++) s += k; y[i] = s;', {}, 1023],
  ['y[min(i, n)] = 1;', {}, 1000],
  [
    'GUARD(n + 1); y[AT(i, 0)] = 1;',
    {
      head: '#define AT(a, b) ((b) * n + (a))\n#define GUARD(m) do { if (i >= m) return; } while (0)',
    },
    1000,
  ],
  [
    'int j = get_global_id(1); if (i >= n || j >= n) return; y[j * n + i] = 1;',
    { n: 32, global: [48, 48] },
    1023,
  ],
  [
    'int at = get_global_id(1) * 40 + i; if (at < n) y[at] = 1;',
    { n: 1005, global: [40, 40] },
    1004,
  ],
  ['y[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1;', { local: [64] }, 1023],
  ['if (get_local_id(0) == 0) y[get_group_id(0)] = 1;', { global: [4004], local: [4] }, 1000],
  [
    'R v = 1; y[i] = v;',
    { head: '#ifdef cl_khr_fp64\n#define R double\n#else\n#define R float\n#endif' },
    1023,
  ],
])('refuses %s %j', async (body, launch, element) => {
  expect(await refused(body, launch)).toBe(element);
});

test.each([
  ['if (i < n) y[i] = x[i];'],
  ['if (i >= n) return; y[i] = 1;'],
  ['if (i >= n) goto end; y[i] = 1; end:;'],
  ['i < n && (y[i] = 1);'],
  ['float v = x[i]; if (i < n) y[i] = v;'],
  ['float v = x[i]; if (i >= n) v = 0; y[0] = v;'],
  ['float v = x[i];'],
  ['y[0] = select(0.0f, x[i], i < n);'],
  ['y[0] = x[i] * (i < n);'],
  ['y[0] = ((float2)(1, x[i])).x;'],
  ['y[0] = vload4(i, x).x;', { global: [250], head: '' }],
  ['y[0] = sizeof(x[i]) + sizeof y[i]++;'],
  ['y[0] = &x[i] - x;'],
  ['if (x[0] > 0) return; y[i] = 1;'],
  ['if (x[0] > 0) i = 0; y[i] = 1;'],
  ['if (i >= n) i = n - 1; y[i] = 1;'],
  ['while (i >= n) i -= n; y[i] = 1;'],
  ['for (int k = 0; k < 2; k++) if (k && i >= n) return; y[i] = 1;'],
  ['for (int k = 0; k < 2; k++) { if (i >= n) break; y[i] = 1; }'],
  ['do { if (i >= n) continue; y[i] = 1; } while (0);'],
  ['switch (i / n) { case 1: return; } y[i] = 1;'],
  ['switch (i / n) { case 1: (i) = 0; } y[i] = 1;'],
  ['int *p = &i; *p = 0; y[i] = 1;'],
  ['wrap(&(i), n); y[i] = 1;', { head: 'void wrap(int *i, int n) { *i %= n; }' }],
  ['{ int i = 0; y[i] = 1; }'],
  ['uchar j = i; y[j] = 1;'],
  ['y[i & 511] = y[i % n] + x[i >> 1];'],
  ['if ((uint)(i - 1) < n) y[i - 1] = 1;'],
  ['if (get_global_id(0) - 1 < n) y[i - 1] = 1;'],
  ['bool far = i; y[far] = 1;'],
  ['local int at; at = i; at %= 1000; barrier(1); y[at] = 1;'],
  ['y -= 24; if (i >= 24) y[i] = 1;'],
  ['({ if (i >= n) return; }); y[i] = 1;'],
  ['y[get_local_id(0)] = 1;'],
  ['y[get_global_id(0)] = 1;', { head: '#define get_global_id(d) 0' }],
  ['\n#ifdef cl_khr_fp64\nif (i >= n) return;\n#endif\ny[i] = 1;'],
  [
    'T j = i; y[j] = 1;',
    { head: '#ifdef cl_khr_fp64\ntypedef uchar T;\n#else\ntypedef int T;\n#endif' },
  ],
  ['CHECK; y[i] = 1;', { head: '#include <from_the_driver.h>' }],
  ['int j = -1; asm("mov.u32 %0, %%laneid;" : "=r"(j)); y[j] = 1;'],
  ['y[i] = 1;', { global: [1000] }],
])('lets %s %j run', async (body, launch?) => {
  expect(await refused(body, launch)).toBeUndefined();
});

test('copes with variables that double a term at every step', async () => {
  expect(await refused(`int j = i; ${'j = j + j - j;'.repeat(500)} y[j] = 1; y[i] = 1;`)).toBe(
    1023,
  );
});
