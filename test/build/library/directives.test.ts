import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readHeaders } from '../../../src/language/reader/index.js';

const read = (source) => readHeaders({ source, defines: [], flags: [], includePaths: [] });
const included = async (source) => (await read(source)).inclusions.map(({ name }) => name);

test('finds every directive however it is spelt, and none in comments or strings', async () => {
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
  const property = fc.asyncProperty(
    fc.array(fc.oneof(real, decoy)),
    fc.constantFrom('\n', '\r\n', '\r'),
    async (lines, newline) => {
      const source = lines
        .map(({ text }) => text)
        .join('\n')
        .replaceAll('\n', newline);
      expect(await included(source)).toEqual([
        ...new Set(lines.flatMap(({ operands }) => operands)),
      ]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([
  ['#define B <b.h>\n#define A B\n#include A', ['<b.h>']],
  [
    '#ifdef cl_khr_fp64\n#define A "a.h"\n#else\n#define A <b.h>\n#endif\n#include A',
    ['"a.h"', '<b.h>'],
  ],
  ['#include UNDEFINED', []],
  ['#define STR(x) #x\n#include STR(a.h)', ['"a.h"']],
  ['#define DIR x\n#define A <DIR/a.h>\n#include A', ['<x/a.h>']],
  [
    '#if 0\n#include "a.h"\n#elif __OPENCL_VERSION__ > 110\n#include "b.h"\n#else\n#include "c.h"\n#endif',
    ['"b.h"', '"c.h"'],
  ],
])('follows %j to %j', async (source, names) => {
  expect(await included(source)).toEqual(names);
  expect((await read(source)).certain).toBe(true);
});

test("is not certain of a name that one of the driver's macros completes", async () => {
  const source = '#define S(x) #x\n#define T(x) S(x)\n#include T(__OPENCL_VERSION__.h)';
  expect((await read(source)).certain).toBe(false);
});

test('reads past a literal of any length', async () => {
  expect(await included(`s = "${'\\x12'.repeat(4e6)}";\n#include "a.h"`)).toEqual(['"a.h"']);
});
