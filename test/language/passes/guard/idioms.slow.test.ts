import { createContext, local } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';

/** Each body is right. It gets `int i`, which is 1, from data, so that no launch is proven safe. */
const bodies = {
  splat: 'vstore4((int4)x[i], 0, y);',
  splatVar: 'int v = x[i]; vstore4((int4)v, 0, y);',
  splatElement: 'int a[2] = {1,2}, *p = a; vstore4((int4)p[1], i, y);',
  splatCall: 'y[i] = sizeof(int) + ((int4)two(i).y).w;',
  splatBool: 'bool b = x[i]; vstore4((int4)b, 0, y);',
  arrow:
    'global int4 *p = (global int4 *)y + i; p->x = 3; p->zw += (int2)(1,2); y[0] = p->z + p->lo.x;',
  unroll: '\n#pragma unroll N\nfor (int k = 0; k < N; k++) y[k + i] = k;',
  comma: 'int k = 2; y[i] += (k++, k); y[k++, k] = 4;',
  unrollOperator:
    '_Pragma("unroll N") for (int k = 0; k < N; k++) y[k + i] = k; UNROLL(2) for (int k = 0; k < x[4]; k++) { barrier(CLK_LOCAL_MEM_FENCE); if (i) y[k + 9] = 1; }',
  constMember:
    'global const Fixed *f = (global const Fixed *)x; Fixed one = f[i], two = { f[x[2]].a, { 1, x[i] } }; y[0] = one.a + two.b[i] + fixed(f[i + 1]).a; y[1] = (i ? f[i] : one).a;',
  strings:
    'constant char *s = "ab" "c"; y[0] = "0123456789"[x[7]] + s[x[3]] + *&"xy"[i] + letter("hello", i);',
  narrow: 'uchar a = 200 + i, b = 100; y[i] += mul24(a, b);',
  effects:
    'int k = i; y[k++] = x[i]++; y[++k] += x[i]--; y[y[1]++] <<= 2; y[0] = y[7] = k; y[8] = -x[i] - -x[i] + +x[i];',
  pointers: 'global int *p = y + 32, *end = y + i; while (p != end) *--p = x[i] + 3; y[0] = p - y;',
  splatAsserted: 'vstore4((int4)checked(i).y, i, y);',
  swap: 'for (int k = 0; k < 3; k++) { y[i] += x[i + 1] + 1; global int *t = x; x = y; y = t; } (i ? x : y)[3] = 5; *pick(x, y, i) = 9;',
  structs:
    'global S *s = (global S *)y; s[i].f.y = 2; s[i].b[i] = 4; S w = s[i]; w.b[i]++; s[0] = w; (s + i)->a = w.b[1]; U u; u.i = x[i]; y[30] = u.c[i - 1];',
  packed:
    '((global P *)y)[i].v = 77; y[9] = ((global P *)y)[i].v; global E *e = (global E *)y; e[20 + i] = B; y[e[21]] += 1;',
  matrix:
    'int m[3][2] = {{1,2},{3,4},{5,6}}; int (*r)[2] = m + i; y[0] = rows(m, i) + r[1][1] + sum(m[0], 5 + i) + **m + i[x];',
  jumps:
    'switch (x[i]) { case 1: y[i] = 1; case 2: { int v = x[2]; y[2] = v; break; } default: goto out; } again: if (y[i]++ < 4) goto again; if (i) return; else y[0] = 1; out: y[5] = 1;',
  halves:
    'global half *h = (global half *)y; vstore_half(1.5f, i, h); vstorea_half3((float3)(1,2,3), i, h); y[9] = vload_half(i, h) + vloada_half3(i, h).z; vstore3(vload3(i, x), 0, y + 29); vstore_half2_rte((float2)(1), 0, h + 10 + i);',
  atomics:
    'local int c[2]; c[i] = 0; volatile local int *p = c + i; atomic_inc(p); atom_add(y + i, *p); atomic_xchg((volatile global float *)y + 4, 2.0f); y[atomic_cmpxchg(&y[2], 0, 1)] = 3;',
  shadow:
    'int record = 1, first = 2, size = 3, start = 4; { global int *x = y + i; int y[2] = {first, size}; x[record] = y[i] + start + sizeof(y); }',
  lanes:
    'global int4 *p = (global int4 *)y; p[i].wzyx = (int4)(1,2,3,4); p[i].hi.x++; p[i][i] *= 5; (*p).even = p[i].odd; int4 v = p[i]; v[i] = 3; v.xy += v.zw; p[2] = v > 2 ? v : p[i];',
  chars:
    'global uchar4 *p = (global uchar4 *)y; p[i] = 3; p[i] += (uchar)2; p[i] >>= x[i]; p[i] *= (uchar)x[2]; global uchar *c = (global uchar *)y; y[9] = (c[i] = x[30] * 10) + c[i + 1]++; y[10] = c[(char)i] + c[(bool)i] + c[B];',
  nulls:
    'global int *p = 0; if (i > 3) p = x; y[i] = p ? *p : 4; if (none) none[i] = 1; y[2] = none == NULL; y[3] = !none;',
  maths:
    'float c, w[2]; int e[2]; y[0] = sincos(1.0f * x[i], &c) * 100 + frexp(9.0f, e + i) + modf(2.5f, &w[i]) + e[1] + as_int(w[i]) + min(x[i], 3);',
  extensions:
    'y[i] = ({ int t = x[i]; t * 2; }); __typeof__(x[0] + 0) q = x[i]; y[3] = q; y[4] = (q++, x[q]); S s = { .a = x[i], .b = { q } }; y[5] = s.b[0] + (S){ x[i] }.a;',
  voids:
    'global void *v = y; *(global int *)((global char *)v + 4 * i) = 2; const global int *restrict const r = &x[i]; y[3] = r[-1] + r[1]; (void)x[i]; i ? (void)(y[5] = 1) : (void)0;',
  locals:
    'local int *a = t, *b = t + 4; a[i] = 2; b[-i] = 3; barrier(CLK_LOCAL_MEM_FENCE); y[0] = t[1] + t[3]; event_t e[2]; e[i] = async_work_group_strided_copy(t, x, 3, 2, 0); wait_group_events(1, e + i); y[1] = t[2];',
};

const source = `#include <clhost/assert.h>
#define N 4
char letter(constant char *text, int at) { return text[at]; }
#define PRAGMA(text) _Pragma(#text)
#define UNROLL(n) PRAGMA(unroll n)
typedef struct { const int a; const int b[2]; } Fixed;
Fixed fixed(Fixed f) { if (f.a) barrier(CLK_LOCAL_MEM_FENCE); return f; }
typedef struct { int a; float2 f; int b[3]; } S;
typedef union { int i; uchar c[4]; float f; } U;
typedef enum { A, B } E;
typedef struct __attribute__((packed)) { char c; int v; } P;
static inline int2 two(int a) { return (int2)(a, a + 1); }
int2 checked(int a) { assert(a > 0); return two(a); }
inline int sum(const int a[], int n) { int s = 0; while (n--) s += *a++; return s; }
static global int *pick(global int *a, global int *b, int c) { if (!c) return NULL; return c > 1 ? a : b; }
int rows(int m[][2], int r) { return m[r][0] + (*(m + r))[1]; }
${Object.entries(bodies)
  .map(
    ([name, body]) =>
      `kernel void k_${name}(global int *x, global int *y, local int *t, global int *none) { int i = x[1]; ${body} }`,
  )
  .join('\n')}`;

const context = await createContext();
const [guarded, plain] = [
  await context.build(source),
  await context.build(source, { guard: false }),
];
afterAll(() => context.close());

async function resultOf(kernel) {
  const x = await context.upload(Int32Array.from({ length: 32 }, (_, i) => i));
  const y = await context.upload(new Int32Array(32));
  await kernel({ global: 1, local: 1 }, x, y, local('int', 8), null);
  return [await x.read(), await y.read()];
}

test.each(Object.keys(bodies))('guards leave the result as it is (%s)', async (name) => {
  const kernel = guarded.kernels[`k_${name}`];
  expect(kernel.guarded).toBe(true);
  expect(await resultOf(kernel)).toEqual(await resultOf(plain.kernels[`k_${name}`]));
});

test('a loop around a stray exchange ends', async () => {
  const { kernels } = await context.build(
    `kernel void bump(global const int *at, global atomic_int *y) {
      int old = 0;
      while (!atomic_compare_exchange_weak_explicit(y + *at, &old, old + 1, memory_order_relaxed, memory_order_relaxed, memory_scope_device));
    }`,
    { flags: '-cl-std=CL3.0' },
  );
  const [at, y] = [await context.upload(Int32Array.of(9)), context.allocate('int', 8)];
  await expect(kernels.bump({ global: 1 }, at, y)).rejects.toThrow('writes y[9]');
});

describe('a guarded copy rounds as its function does', () => {
  // Fused, this is 2 ** -24, and else 0.
  const sum = 'x[*at] * x[0] + x[1]';
  const off = '#pragma OPENCL FP_CONTRACT OFF';
  const sources = [
    `float first(global float *x, global int *at) { return ${sum}; }
    ${off}
    float second(global float *x, global int *at) { return ${sum}; }
    #pragma OPENCL FP_CONTRACT ON
    float third(global float *x, global int *at) { _Pragma("OPENCL FP_CONTRACT OFF") return ${sum}; }
    ${off}`,
    `float first(global float *, global int *), second(global float *, global int *), third(global float *, global int *);
    kernel void k(global float *x, global int *at, global float *y) {
      y[0] = first(x, at), y[1] = second(x, at), y[2] = third(x, at), y[3] = x[*at] * x[2] + x[3];
    }`,
  ];
  const linked = async (options) =>
    context.link(await Promise.all(sources.map((one) => context.compile(one))), options);

  test.each([
    ['built', (options) => context.build(sources.join('\n'), options)],
    ['linked', linked],
  ])('%s', async (_, make) => {
    const pair = [1 + 2 ** -12, -1 - 2 ** -11];
    const results = [];
    for (const guard of [true, false]) {
      const [{ kernels }, y] = [await make({ guard }), context.allocate('float', 4)];
      const x = await context.upload(Float32Array.of(...pair, ...pair));
      kernels.k({ global: 1 }, x, await context.upload(Int32Array.of(0)), y);
      results.push([...(await y.read())]);
      expect(kernels.k.guarded === true).toBe(guard);
    }
    expect(results[0]).toEqual(results[1]);
    expect(results[0].slice(1, 3)).toEqual([0, 0]);
  });
});

test('a kernel that is declared by kernel_exec is guarded', async () => {
  const { kernels } = await context.build(
    '__kernel_exec(1, int) void k(global int *y) { y[*y] = 1; }',
  );
  await expect(kernels.k({ global: 1 }, await context.upload(Int32Array.of(1)))).rejects.toThrow(
    'writes y[1]',
  );
});

test('an overload that calls another is guarded', async () => {
  const { kernels } = await context.build(
    `__attribute__((overloadable)) int at(global int *y, int i) { return y[i]; }
    __attribute__((overloadable)) int at(global int *y, int2 i) { return at(y, i.x) + at(y, i.y); }
    kernel void k(global int *y) { *y = at(y, vload2(0, y)); }`,
  );
  const y = await context.upload(Int32Array.of(1, 2, 7));
  await kernels.k({ global: 1 }, y);
  expect([...(await y.read())]).toEqual([9, 2, 7]);
  await expect(kernels.k({ global: 1 }, y)).rejects.toMatchObject({ line: 1, parameter: 'y' });
});
