import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse, parseExpression } from '../../src/language/front/parser.js';
import { nameOfType, sizeOf, typeNamed } from '../../src/language/front/types.js';
import { around, print, printInPlace } from '../../src/language/print.js';
import { Mistake, Source } from '../../src/language/reader/tokens.js';
import { nodesIn } from '../../src/language/tree.js';

const tokensOf = (text) => [...new Source(text).tokens(0, undefined, 'a.cl')];
const variables = {
  ...Object.fromEntries(
    Object.entries({
      c: 'char',
      i: 'int',
      u: 'uint',
      l: 'long',
      f: 'float',
      v: 'float4',
      b: 'uchar8',
    }).map(([name, type]) => [name, typeNamed(type)]),
  ),
  p: { kind: 'pointer', to: typeNamed('short') },
};

test.each([
  ['c + c', 'int'],
  ['i + u', 'uint'],
  ['u * l', 'long'],
  ['l / f', 'float'],
  ['f * 0.5', 'double'],
  ['c << l', 'int'],
  ['b + b', 'uchar8'],
  ['b < b', 'char8'],
  ['v.xy * 2', 'float2'],
  ['b.hi.s0', 'uchar'],
  ['i ? c : f', 'float'],
  ['(int2)(i, 1).y', 'int'],
  ['2[p]', 'short'],
  ['p + 1 - p', 'long'],
  ['0xFFFFFFFF', 'uint'],
  ['abs(c)', 'uchar'],
  ['dot(v, v)', 'float'],
  ['isnan(v)', 'int4'],
  ['vload4(0, p)', 'short4'],
  ['convert_uchar4_sat(v)', 'uchar4'],
  ['mystery(i) + 1', undefined],
])('%s has the type %s', (text, name) => {
  expect(nameOfType(parseExpression(text, variables).expression.type)).toBe(name);
});

test.each([
  ['1 + 2 * 3 - 4 / 3', 6n],
  ['-1 < 0u', 0n],
  ['(uchar)300 << 1', 88n],
  ['sizeof(float3[2])', 32n],
  ['1 / 0', undefined],
])('%s has the value %s', (text, value) => {
  expect(parseExpression(text).expression.value).toBe(value);
});

const program = `typedef struct Node { char tag; float4 at[2]; } Node;
enum { A = 2, B };
constant int table[] = { A, B, [5] = 1 };
int (twice)(int);
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(global Node (*rows)[B], int Node) {
  __attribute__((opencl_unroll_hint(2))) for (int i = 0, j; i < Node; i++) {
    switch (i) { case A: default: j = - -i; break; }
    again: if (j) goto again; else do rows[i][1].at[0].x += ({ int Node = 1; Node * 2; }); while (0);
  }
}`;

test('knows which declaration a name means, and how a struct is laid out', () => {
  const { functions, enums } = parse(tokensOf(program));
  const [kernel] = functions.get('k');
  const uses = nodesIn(kernel).filter(({ name }) => name === 'Node');
  expect(uses.map(({ variable }) => variable.storage)).toEqual(['parameter', 'block']);
  expect(sizeOf(kernel.parameters[0].type.to)).toBe(3 * 48);
  expect([...enums]).toEqual([
    ['A', 2n],
    ['B', 3n],
  ]);
});

test('prints a program back with its lines and columns', () => {
  const tree = parse(tokensOf(program));
  const whole = (node) => around(tree.tokens, node, whole);
  expect(printInPlace(whole(tree))).toBe(`\n#line 1 "a.cl"\n${program}\n`);
});

test('any change of a program is refused as a mistake, or printed back whole', () => {
  const words = tokensOf(program).map(({ text }) => text);
  const change = fc.tuple(fc.nat(words.length), fc.nat(3), fc.subarray(words, { maxLength: 2 }));
  const property = fc.property(change, ([at, count, added]) => {
    const changed = words.toSpliced(at, count, ...added);
    let tree;
    try {
      tree = parse(tokensOf(changed.join(' ')));
    } catch (error) {
      return void expect(error).toBeInstanceOf(Mistake);
    }
    const whole = (node) => around(tree.tokens, node, whole);
    expect(print(whole(tree)).trim()).toBe(changed.join(' '));
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test.each(['(', '-', 'i+', 'i=', 'i?i:', '(int)', '({', 'i,'])(
  'refuses %j nested without end',
  (piece) => {
    expect(() => parseExpression(`${piece.repeat(20_000)}i`, variables)).toThrow(
      /less deeply nested/,
    );
  },
);
