import { expect, test } from 'vitest';
import { readingsOf } from './compiler.js';

const quoted = JSON.stringify;
const f = 'kernel void f(int a) {}';
const only = (kernels) => ({ kernels, more: false });
const atLeast = (kernels) => ({ kernels, more: true });
const typed = only({ f: ['int a'] });
const untyped = only({ f: null });
const unread = atLeast({});
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

// prettier-ignore
const sources = [
  ['no kernel', 'int twice(int a) { return 2 * a; }', only({})],
  ['no parameters', 'kernel void f() {} kernel void g( void ) {}', only({ f: [], g: [] })],
  ['any spacing', '__kernel\tvoid\r\nf\n(__global float*x,int\ta){}', only({ f: ['__global float *x', 'int a'] })],
  ['parameters without names', 'kernel void f(global int *, int) {}', only({ f: ['global int *', 'int'] })],
  ['void ahead of kernel', 'void kernel f(int a) {}', typed],
  ['a byte-order mark', `\uFEFF${f}`, typed],
  ['kernels in comments', `// kernel void g() {}\n/* kernel void h() {} */${f}// kernel`, typed],
  ['comments in a header', 'kernel/**/void f(int /* b, */ a // , int c\n) {}', typed],
  ['comments in comments', `// /* it's\n${f} /* // " */ /*/ kernel void g() {} */`, typed],
  ['a comment that a backslash continues', `// a \\ \r\nkernel void g() {}\n${f}`, typed],
  ['a comment that a lone CR ends', `// a\r${f}`, typed],
  ['a word over two lines', 'ker\\\nnel void f(int a) {}', typed],
  ['strings', `constant char s[] = "\\" kernel void g() { /* # \\\\", c = '"', d = '\\''; ${f}`, typed],
  ['names with kernel in them', `int my_kernel(int kernel_size, int kernel_kernel, int a__kernel); ${f}`, typed],
  ['attributes', '__attribute__((a)) kernel __attribute__((b(1, (2)))) void __attribute__ ((c)) f(int a) __attribute__((d)) {}', typed],
  ['a prototype', `kernel void f(int); ${f}`, typed],
  ['a prototype alone', 'kernel void f(int a); void f(int a) {}', untyped],
  ['macros that the header does not use', `#pragma unroll\n# define N(x) \\\n  x\n${f}`, typed],
  ['an #if inside a body', 'kernel void f(int a) {\n#if A\na++;\n#endif\n}', typed],
  ['a macro for parameters', '#define ARGS int a, int b\nkernel void f(ARGS) {}', untyped],
  ['a macro over a built-in type', `#define int float\n${f}`, untyped],
  ['a macro under #if', `#ifdef A\n#define int float\n#endif\n${f}`, untyped],
  ['an #if among parameters', 'kernel void f(int a\n#if A\n, int b\n#endif\n) {}', untyped],
  ['a pointer to an array', 'kernel void f(global int (*a)[4]) {}', untyped],
  ['a macro for the name', `#define f g\n${f}`, unread],
  ['a macro for the keyword', `#define kernel\n${f}`, unread],
  ['a macro that makes kernels', `#define K(n) kernel void n() {}\nK(g) ${f}`, atLeast(typed.kernels)],
  ['a macro that pastes words', `#define P(a, b) a##b\nP(ker, nel) void g() {} ${f}`, atLeast(typed.kernels)],
  ['kernel_exec', `__kernel_exec(1, int) void g() {} ${f}`, atLeast(typed.kernels)],
  ['kernels under #if', `#if A\n#if B\n#endif\nkernel void g(int a) {}\n#else\nkernel void g() {}\n#endif\n${f}`, atLeast(typed.kernels)],
  ['#include', `#include "a.h"\n${f}`, unread],
  ["clhost's own headers", `#include <clhost/assert.h>\r\n#include "clhost/math_fp64.h" // sin\n${f}`, typed],
  ["a macro of clhost's headers", '#include <clhost/assert.h>\nkernel void f(CLHOST_ASSERT_PARAMETER) {}', untyped],
  ['a trigraph', `// ??/\nkernel void g() {}\n${f}`, unread],
  ['an open comment', `${f} /*`, unread],
  ['an open quote', `#if 0\nit's\n#endif\n${f} // it's`, unread],
  ['an open header', 'kernel void f(int a', unread],
  ['an open attribute', 'kernel __attribute__((a void f(int a) {}', unread],
  ['800 comments', `${'// a\n'.repeat(800)}${f}`, typed],
  ['2,000 comments', `${'// a\n'.repeat(2000)}${f}`, unread],
  ['2,000 directives', `${'#pragma a\n'.repeat(2000)}${f}`, unread],
  ['2,000 backslashes', `${'\\\n'.repeat(2000)}${f}`, unread],
  ['2,000 names with kernel in them', `${'kernels '.repeat(2000)}${f}`, unread],
  ['2,000 spaces in a directive', `#${' '.repeat(2000)}define int float\n${f}`, unread],
  ['2,000 spaces in a macro', `#define${' '.repeat(2000)}int float\n${f}`, unread],
  ['2,000 spaces after a backslash', `// \\${' '.repeat(2000)}\nkernel void g() {}\n${f}`, unread],
  ['2,000 parentheses', `kernel __attribute__${'('.repeat(2000)}${')'.repeat(2000)} void f() {}`, unread],
  ['2,000 attributes', `kernel ${'__attribute__((a))'.repeat(2000)} void f() {}`, unread],
  ['2,000 parameters', `kernel void f(${many(2000, (n) => `int a${n}`)}) {}`, untyped],
  ['100 parameters', `kernel void f(${many(100, (n) => `int a${n}`)}) {}`, only({ f: many(100, (n) => `int a${n}`) })],
  ['300 kernels', many(300, (n) => `kernel void f${n}(int a) {}`).join(''), only(Object.fromEntries(many(300, (n) => [`f${n}`, ['int a']])))],
  ['just under 64 Ki characters', f.padStart(65_535, '\n'), typed],
  ['64 Ki characters', f.padStart(65_536, '\n'), unread],
  ['megabytes', `${'/* a */'.repeat(500_000)}${f}`, unread],
];

// prettier-ignore
const calls = [
  ...sources.map(([name, source, reading]) => [name, quoted(source), reading]),
  ['several strings', `['kernel void ', 'f(int a) {}']`, typed],
  ["a struct's declaration", `[(await import('clhost')).struct('P', { a: 'int' }).declaration, ${quoted(f)}]`, typed],
  ['a string that is not known', `[String(1), ${quoted(f)}]`, unread],
  ['2,000 strings', quoted([...many(2000, () => ' '), f]), unread],
  ['any strings', `[${quoted(f)}] as string[]`, unread],
  ['any string', `${quoted(f)} as string`, unread],
  ['any', `${quoted(f)} as any`, unread],
  ['one of two strings', `Math.random() ? ${quoted(f)} : 'kernel void g() {}'`, unread],
  ['a template with a constant', "`kernel void f(${'int'} a) {}`", typed],
  ['a template with a variable', `\`\${String(1)} ${f}\``, unread],
  ['a template with a number', `\`${f} int a\${Math.random()};\``, unread],
  ['defines that the header does not use', `${quoted(f)}, { defines: { N: Math.random(), T: 'int' }, flags: '-w -D A=1' }`, typed],
  ['a define over a built-in type', `${quoted(f)}, { defines: { int: 'float' } }`, untyped],
  ['a define of unknown text', `${quoted(f)}, { defines: { A: String(1) } }`, atLeast(typed.kernels)],
  ['defines of unknown names', `${quoted(f)}, { defines: {} as Record<string, number> }`, unread],
  ['a flag over a built-in type', `${quoted(f)}, { flags: ['-w', '-D', '"int=float"'] }`, untyped],
  ['a flag that includes', `${quoted(f)}, { flags: '-include a.h' }`, unread],
  ['a flag for C++', `${quoted(f)}, { flags: '-cl-std=CLC++' }`, unread],
  ['unknown flags', `${quoted(f)}, { flags: String(1) }`, unread],
  ['unknown options', `${quoted(f)}, {} as import('clhost').BuildOptions`, unread],
  ['options of type any', `${quoted(f)}, {} as any`, unread],
  ['a define and a callback', `${quoted(f)}, { defines: { int: 'float' }, onLog: (text) => text.length }`, untyped],
  ['other options', `${quoted(f)}, { signal: AbortSignal.abort(), onLog: (text) => text.length }`, typed],
];

const readings = readingsOf(calls.map(([, call]) => call));

test.each(calls.map(([name, , expected], index) => [name, readings[index], expected]))(
  'reads what is certain of a source with %s',
  (_name, reading, expected) => expect(reading).toEqual(expected),
);
