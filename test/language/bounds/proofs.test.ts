import { expect, test } from 'vitest';
import { callsOf } from '../../../src/language/analysis/calls.js';
import { safetyCheck } from '../../../src/language/bounds/launch.js';
import { safetyOf } from '../../../src/language/bounds/prover.js';
import { parse } from '../../../src/language/front/parser.js';
import { Source } from '../../../src/language/reader/tokens.js';

/** Tells whether 64 work-items in groups of 16, with `n` of 10, are proven to stay inside so many floats. */
function proverOf(body) {
  const source = `float at(global float *p, int k) { return p[k]; }
    typedef struct { int list[1], at; } Pair;
    kernel void k(global float *y, int n, int2 size, Pair pair) { int i = get_global_id(0); ${body} }`;
  const tree = parse([...new Source(source).tokens()]);
  const { proof } = safetyOf(tree, callsOf(tree).kernels[0], {});
  const check = proof && safetyCheck(proof, 256);
  const [sizes, size] = [
    { global: [64], local: [16], offset: undefined },
    new Uint8Array(Int32Array.of(3, 5).buffer),
  ];
  return (length) => check?.(sizes, [{ size: 4 * length }, 10, size, size]).length === 0;
}

test.each([
  ['y[i] = 1;', 64],
  ['if (i >= n) return; y[i + 1] = 1;', 11],
  ['int j = i * n; bool inside = i > 0 && i < 4; if (inside) y[j - n] = 1;', 21],
  ['if ((uint)(i - 3) < n) y[i - 3] = 1;', 10],
  ['y[clamp(i - 5, 0, n)] = at(y + 2, i % n);', 12],
  ['y[i == 0 ? 0 : i - 1] = y[i & 7];', 63],
  ['y[get_group_id(0) * size.y + get_local_id(0) / size.x] = 1;', 21],
  ['for (int k = 0; k < n; k++) y[k * n] = 1;', 91],
  ['for (uint s = get_local_size(0) / 2; s > 0; s >>= 1) if (i < s) y[i + s] = 1;', 16],
  ['for (int k = 0; k < n; k++, y += 3) *y = 1; *y = 2;', 31],
  ['int k = 0; do { y[0] = 1; y += 2; y++; k += 4; } while (k < n);', 7],
  ['int order[] = { 0, 5, 2 }; y[order[i % 3]] = 1;', 6],
  ['y[pair.at] = 1;', 6],
  ['y[mad24(i, n, 2)] = 1;', 633],
  ['((global float4 *)y + i)->zw = 1;', 256],
  ['for (uint k = n; k > 0; k--, y++) *y = 1;', 10],
  ['for (size_t k = n; k > 0; k--, y++) *y = 1;', 10],
  ['for (size_t k = 0; k < n; k += 2, y++) *y = 1;', 5],
  ['vstore4(vload4(i, y), 0, y);', 256],
])('%s needs exactly %i elements', (body, length) => {
  const isProven = proverOf(body);
  expect([length, length - 1, length].map(isProven)).toEqual([true, false, true]);
});

test.each([
  'y[(int)y[0]] = 1;',
  'y[i - 1] = 1;',
  'int *p = &i; *p = -1; y[i] = 1;',
  'int *p = pair.list; p[1] = -1; y[pair.at] = 1;',
  '*(pair.list + 1) = -1; y[pair.at] = 1;',
  'Pair copy = pair; vstore2((int2)-1, 0, copy.list); y[copy.at] = 1;',
  'for (int k = 0; k < n; k += i - 1) y[k] = 1;',
  'for (uchar k = 7; k < 100; k--) y += 200; y[-1400] = 1; y[999] = 1;',
  'int order[] = { 0, 1 }; order[1] = -1; y[order[i & 1]] = 1;',
  'int k = 0; again: y[k--] = 1; if (i) goto again;',
  'switch (i) { case 0: i = -1; default: y[i] = 1; }',
  'y[mul24((uchar)i, (uchar)100)] = 1;',
  'y[mul24(as_uint(y[0]), 1u) >> 16] = 1;',
  'for (uchar k = 255; k != 1; k -= 3, y += 20) *y = 1;',
  'uchar k = 0; do { *y = 1; y += 60; k += 7; } while (k < 255);',
  'for (uint k = as_uint(y[0]); k > 5; k += 0x9e3779b9, y++) *y = 1;',
  'y[n * 0x10000000 * 16 + 5000] = 1;',
])('%s is not proven', (body) => {
  expect(proverOf(body)(2500)).toBe(false);
});
