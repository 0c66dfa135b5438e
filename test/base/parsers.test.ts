import fc from 'fast-check';
import { expect, test } from 'vitest';
import { declarationOf, parseDeclaration } from '../../src/language/signature.js';
import { toHalfBits } from '../../src/base/half.js';
import { parseDiagnostics } from '../../src/language/diagnostics.js';
import { readCompileOptions } from '../../src/build/program/options.js';
import { readProgram } from '../../src/language/reader/index.js';
import { withoutPreamble, withPreamble } from '../../src/language/preamble.js';

const check = (property) => fc.assert(property, { seed: 1, numRuns: 500 });

test('every half converts to itself, and midpoints go to the even neighbour', () => {
  const value = (bits) =>
    bits < 1024 ? bits * 2 ** -24 : (1024 + (bits % 1024)) * 2 ** ((bits >> 10) - 25);
  const wrong = [];
  for (let bits = 0; bits < 0x7c00; bits++) {
    const middle = (value(bits) + value(bits + 1)) / 2;
    const got = [value(bits), -value(bits), middle, middle * (1 - 1e-9), middle * (1 + 1e-9)].map(
      toHalfBits,
    );
    if (got.join() !== [bits, bits | 0x8000, bits + (bits % 2), bits, bits + 1].join())
      wrong.push(bits);
  }
  expect(wrong).toEqual([]);
  expect([Infinity, -1e9, NaN].map(toHalfBits)).toEqual([0x7c00, 0xfc00, 0x7e00]);
});

test('options read back from the line that a program reports', () => {
  const text = fc.stringMatching(/^[a-z]([a-z "'$();=é\\]{0,10}[a-z])?$/);
  const options = fc.record({
    flags: fc.subarray(['-w', '-cl-mad-enable']),
    defines: fc.dictionary(fc.constantFrom('A', 'B_2'), text),
    includePaths: fc.array(text, { maxLength: 2 }),
  });
  check(
    fc.property(options, (given) => {
      const first = readCompileOptions(given, 'build');
      expect(readCompileOptions({ flags: `${first.options}  ` }, 'build')).toEqual(first);
    }),
  );
});

test('a declaration reads back from its own text', () => {
  const pointer = fc.constantFrom('', 'global ', '__constant ', 'local ', 'const __global ');
  const type = fc.constantFrom('float4', 'unsigned int', 'struct S', 'real');
  check(
    fc.property(pointer, type, fc.constantFrom('x', 'data_2'), (space, typeName, name) => {
      const parameter = parseDeclaration(`${space}${typeName}${space ? '* restrict' : ''} ${name}`);
      expect(parameter).toMatchObject({
        name,
        typeName: typeName.replace('unsigned ', 'u'),
        readOnly: /const/.test(space),
      });
      expect(parseDeclaration(declarationOf(parameter))).toEqual(parameter);
    }),
  );
  for (const text of ['', 'float *x', 'global float x', 'global int **x', 'int a, int b']) {
    expect(parseDeclaration(text)).toBeUndefined();
  }
});

test('diagnostics are read in the order of clang and of PoCL', () => {
  const diagnostic = fc.record({
    file: fc.constantFrom('<source>', '/a b/é.cl', 'C:\\k\\a.h'),
    line: fc.integer({ min: 1 }),
    column: fc.integer({ min: 1 }),
    severity: fc.constantFrom('error', 'warning', 'note'),
    message: fc.stringMatching(/^[a-z':; ]{1,30}$/),
  });
  check(
    fc.property(
      fc.uniqueArray(diagnostic, { selector: JSON.stringify }),
      fc.boolean(),
      fc.constantFrom('\n', '\r\n'),
      (list, pocl, newline) => {
        const lines = list.flatMap(({ file, line, column, severity, message }) => {
          const place = `${file}:${line}:${column}`;
          return [
            `${pocl ? `${severity}: ${place}` : `${place}: ${severity}`}: ${message}`,
            '  x = y;',
            '  ^',
          ];
        });
        expect(parseDiagnostics(lines.join(newline))).toEqual(list);
      },
    ),
  );
});

test.each([
  ['error: kernels.cl:4:1: x', 'error: <source>:4:1: x'],
  ['<kernel>:7:1: error: x', '<source>:4:1: error: x'],
  ['In file included from <kernel>:4:', 'In file included from <source>:1:'],
  ['error: /tmp/pocl/tempfile_a1B.cl:2:9: x', 'error: <defines>:2:9: x'],
  ['error: /my/kernels.cl:7:1: x', 'error: /my/kernels.cl:7:1: x'],
])('the log line %s becomes %s', (line, expected) => {
  expect(
    withoutPreamble(
      line,
      withPreamble({
        source: '\n'.repeat(9),
        defines: [
          ['A', '1'],
          ['B', '2'],
        ],
      }),
    ),
  ).toBe(expected);
});

test('a source looks recursive exactly when its calls go in a circle', async () => {
  await check(
    fc.asyncProperty(
      fc.array(fc.subarray([0, 1, 2, 3, 4], { maxLength: 2 }), { maxLength: 5 }),
      async (calls) => {
        const reaches = (from, to, depth = 5) =>
          depth > 0 && !!calls[from]?.some((next) => next === to || reaches(next, to, depth - 1));
        const functions = calls.map(
          (callees, n) =>
            `int f${n}(int a); __attribute__((x(1))) int f${n}(int a) { /* f${n}() */ printf("f${n}() {"); if (a) { ${callees.map((m) => `f${m}(a);`).join('')} } }`,
        );
        const reading = await readProgram({
          source: functions.join('\n'),
          defines: [],
          flags: [],
          includePaths: [],
        });
        expect(reading.isRecursive()).toBe(calls.some((_, n) => reaches(n, n)));
      },
    ),
  );
});
