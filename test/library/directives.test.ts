import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expandOperand, readDirectives } from '../../src/language/directives.js';

test('finds every directive however it is spelt, and none in comments or strings', () => {
  const gap = fc.constantFrom('', ' ', '\t', '/* a */', '/* a\nb */', '\\\n');
  const name = fc.constantFrom('"a.h"', '<b/c.h>', '"é f.h"', `"it's.h"`);
  const real = fc
    .tuple(
      gap,
      fc.constantFrom('#', '%:'),
      gap,
      fc.constantFrom('include', 'inc\\\nlude', 'include_next'),
      gap,
      name,
      fc.constantFrom('', ' // x'),
    )
    .map((parts) => ({ text: parts.join(''), operands: [parts[5]] }));
  const decoy = fc
    .constantFrom(
      '// #include "x.h"',
      '/*\n#include "x.h"\n*/',
      's = "/*";',
      `c = '"';`,
      "#error don't",
      '// \\\n#include "x.h"',
      '',
    )
    .map((text) => ({ text, operands: [] }));
  const property = fc.property(
    fc.array(fc.oneof(real, decoy)),
    fc.constantFrom('\n', '\r\n', '\r'),
    (lines, newline) => {
      const source = lines
        .map(({ text }) => text)
        .join('\n')
        .replaceAll('\n', newline);
      expect(readDirectives(source).operands).toEqual(lines.flatMap(({ operands }) => operands));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ['A', { A: ['B', '"a.h"'], B: ['<b.h>', 'A'] }, ['"a.h"', '<b.h>'], true],
  ['UNDEFINED', {}, [], true],
  ['STR(a.h)', { STR: ['(x) #x'] }, ['"a.h"'], false],
  ['A', { A: ['<DIR/a.h>'], DIR: ['x'] }, ['<DIR/a.h>', '"DIR/a.h"'], false],
])('expands %s with %j', (operand, macros, names, certain) => {
  expect(expandOperand(operand, new Map(Object.entries(macros)))).toEqual({ names, certain });
});

test('reads past a literal of any length', () => {
  expect(readDirectives(`s = "${'\\x12'.repeat(4e6)}";\n#include "a.h"`).operands).toEqual([
    '"a.h"',
  ]);
});
