import { expect, test } from 'vitest';
import { signaturesIn } from '../../../scripts/piglit/described.js';
import { describeKernels } from '../../../src/language/analysis/description.js';
import { embed } from '../../../src/language/embedded.js';
import { kernelNames, readProgram } from '../../../src/language/reader/index.js';

const read = (source, options?) =>
  readProgram({ source, defines: [], flags: [], includePaths: [] }, options);
const signatureOf = async (source, options?) => signaturesIn(await read(source, options)).get('k');
const marks = { fork: '«', or: '|', join: '»' };

test.each([
  ['#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)', '2 * 9 * g'],
  ['#define s(x) #x\n#define t(x) s(x)\n#define N 4\ns(N) t(N "a\\n")', '"N" "4 \\"a\\\\n\\""'],
  ['#define j(a, b) a##b\nj(x, 1) j(, y) j(<, <)', 'x1 y <<'],
  ['#define p(f, ...) g(f, ##__VA_ARGS__)\np(1) p(1, 2, 3)', 'g ( 1 ) g ( 1 , 2 , 3 )'],
  ['#if -1 < 0u || defined NOTHING\na\n#elif 7 / 2 == 3\nb\n#endif', 'b'],
  [
    '#ifdef cl_khr_fp64\n#define R double\n#else\n#define R float\n#endif\nR x',
    '« double | float » x',
  ],
  ['#if 0 && __OPENCL_VERSION__\na\n#endif\n#if __OPENCL_VERSION__ > 120\nb\n#endif', '« b | »'],
  ['\n#line 7\n__LINE__ a??(1:> b\\\nc', '7 a [ 1 ] bc'],
])('preprocesses %j', async (source, expected) => {
  const { tokens } = await read(source);
  expect(tokens.map(({ kind, text }) => marks[kind] ?? text).join(' ')).toBe(expected);
});

test('lists the kernels that a compiler may see', async () => {
  const { outline } = await read(`#define K(T) kernel void run_##T(T x) {}
    K(int)
    #if 0
    kernel void dead() {}
    #endif
    #ifdef cl_khr_fp64
    __kernel __attribute__((vec_type_hint(double))) void wide() {}
    #endif
    kernel void elsewhere();
    void helper() { "kernel void no() {"; }`);
  expect(kernelNames(outline)).toEqual(['run_int', 'wide']);
});

test.each([
  ['int id() { return get_global_id(0); } kernel void k() { id(); }', ['get_global_id'], []],
  ['void other() { barrier(1); } kernel void k() { "printf("; }', [], []],
  ['#define SAY printf\nvoid say() { SAY("a"); } kernel void k() { say(); }', [], ['printf']],
  [
    'kernel void k() {\n#ifdef cl_khr_subgroups\nsub_group_all(get_local_id(0));\n#endif\n}',
    ['get_local_id'],
    ['group'],
  ],
  [
    'kernel void k(local int *x) { atom_inc(x); work_group_barrier(1); }',
    [],
    ['atomic', 'barrier', 'local'],
  ],
  ['kernel void k(read_only pipe int p) { int x; read_pipe(p, &x); }', [], ['pipe']],
])('tells what the kernel of %j can reach', async (source, workItem, uses) => {
  expect((await signatureOf(source)).facts).toMatchObject({ workItem, uses });
});

test('tells the channels and the private arrays that a kernel reaches', async () => {
  const { facts } =
    await signatureOf(`channel int a __attribute__((depth(4))), b; channel float c[2];
    void send() { float4 row[8]; write_channel_intel(c[0], 1); }
    kernel void k() { int t[2 * 3]; read_channel_intel(a); send(); }`);
  expect(facts).toMatchObject({ uses: ['channel'], channels: ['a', 'c'], privateBytes: 152 });
});

const keepsToArguments = async (body) => {
  const { facts } = await signatureOf(`
    typedef struct Link Link;
    struct Link { int value; global Link *next; };
    typedef struct { Link first; } List;
    typedef global int *Cell;
    typedef struct __attribute__((packed)) { global atomic_int *count; } Counter;
    typedef struct __attribute__((packed)) { int value, next[2 * 2]; } Plain;
    typedef int Row[4];
    constant int six = 2 * 3;
    global int *global kept;
    int load(ulong at) { return *(global int *)at; }
    kernel void k(global int *p, global ulong *at, global void *any, int i) { ${body}; }`);
  return facts.keepsToArguments ?? false;
};

test.each([
  'p[i] = six * p[i] * 2 + (i & p[0])',
  '((global int4 *)p)[i] = *(global const int4 *)(p + i) + *(global int4 *)&p[i]',
  'global Plain *plain = any; plain->value = plain->next[i]',
  'global Plain *plain = any; at[0] = (ulong)plain->next[i] + (long)(plain->value & i)',
  'float f = 1; p[0] = *(int *)&f; int row[4]; *(int4 *)row = 0',
  'at[0] = (ulong)p[i] + (long)i * *(p + 1); atomic_inc(&p[i])',
])('a kernel that does `%s` keeps to its arguments', async (body) => {
  expect(await keepsToArguments(body)).toBe(true);
});

test.each([
  'global Link *link = any',
  'global List *list = any',
  'global Cell *cells = any',
  'global Counter *counter = any',
  'struct { global int *to; } own',
  'typedef global int *P; *(P)at[0] = 1',
  '*kept = 1',
  'p[0] = load(at[0])',
  '*(global int *)at[0] = 1',
  '*(global int *const)((at)[0]) = 1',
  '*(global int *)(at + 1)[0] = 1',
  '*(global int *)*at = 1',
  '**(global int *global *)any = 1',
  '*(typeof(p))at[0] = 1',
  '*(ulong *)&p = at[0]',
  'global int *table[1]; *(ulong *)table = at[0]',
  'at[0] = (ulong)p',
  'at[0] = (ulong)&(p[1])',
  'at[0] = (ulong)&*p',
  'at[0] = (ulong)++p',
  'global Row *rows = any; at[0] = (ulong)rows[1]',
  'global Plain *plain = any; at[0] = (ulong)&(plain->next[1])',
  'global Plain *plain = any; at[0] = (ulong)plain[i].next',
  'global int (*rows)[4] = any; at[0] = (ulong)rows[1]',
  'at[0] = (uintptr_t)&p[i]',
  'at[0] = (size_t)(global void *)(i + p)',
])('a kernel that does `%s` handles pointers', async (body) => {
  expect(await keepsToArguments(body)).toBe(false);
});

test.each([
  ['a function that is only declared', 'void f(); kernel void k() { f(); }'],
  ['assembly', 'kernel void k() { asm("bar.sync 0;"); }'],
  [
    "a macro of the compiler's command",
    'kernel void k() { STEP; }',
    { unseen: 'aoc -DSTEP=barrier(1)' },
  ],
])('has no facts of a kernel with %s', async (_, source, options?) => {
  const [signature] = describeKernels([{ name: 'k', parameters: [] }], await read(source, options));
  expect(signature).toMatchObject({ facts: undefined });
});

test.each([
  ['((global int *)x)[0] = 1;', false],
  ['global const int *p = x + 1; *(global int *)p = 1;', false],
  ['put(x);', false],
  ['atomic_inc((volatile global int *)&x[1]);', false],
  ['*(global int *)(size_t)x = 1;', false],
  ['int a = x[0] + *(x + 1) + get(x) + vload2(0, x).x + ((global const char *)x)[1];', true],
  ['int a = x ? (int)x[0] : 0;', true],
])('after %s, a const pointer is only read: %s', async (body, readOnly) => {
  const { parameters } = await signatureOf(`void put(global const int *p) { *(global int *)p = 1; }
    int get(global const int *p) { return *p; }
    kernel void k(global const int *x) { ${body} }`);
  expect(parameters[0].readOnly).toBe(readOnly);
});

test("reads a pipe's direction and attributes", async () => {
  const { parameters } = await signatureOf(`typedef ushort sample;
    kernel void k(__attribute__((intel_host_accessible, depth(2 * 4))) write_only pipe sample out, pipe int in) {}`);
  expect(parameters).toMatchObject([
    {
      resolvedType: 'pipe',
      access: 'write_only',
      attributes: { intel_host_accessible: '', depth: '2 * 4' },
    },
    { resolvedType: 'pipe', access: 'read_only' },
  ]);
  expect(parameters[1].attributes).toEqual({});
});

test('gives up on a macro that expands without bounds, and still follows the directives', async () => {
  const doubling = Array.from({ length: 60 }, (_, n) => `#define M${n + 1} M${n} M${n}\n`).join('');
  const { tokens, headers } = await read(
    `#define M0 "${'x'.repeat(99)}"\n${doubling}M60\n#include "a.h"`,
  );
  expect(tokens).toBeUndefined();
  expect(headers).toMatchObject({ certain: true, inclusions: [{ name: '"a.h"' }] });
});

test('puts headers into the source, each line under its own file and number', async () => {
  const headers = {
    'a.h': '#pragma once\nint a = __LINE__;',
    'b.h': '#include "a.h"\nint b = __LINE__;',
  };
  const source = '#include "a.h"\n#include "b.h"\nint c = __LINE__;';
  const first = await readProgram(
    embed({ source, defines: [], flags: [], includePaths: [] }, headers),
  );
  const second = await read(first.inlined());
  expect(second.headers.inclusions).toEqual([]);
  expect(second.tokens.map(({ text }) => text).join(' ')).toBe(
    'int a = 2 ; int b = 2 ; int c = 3 ;',
  );
  expect(second.tokens.filter(({ text }) => text === 'int').map(({ file }) => file)).toEqual([
    'a.h',
    'b.h',
    'kernels.cl',
  ]);
});
