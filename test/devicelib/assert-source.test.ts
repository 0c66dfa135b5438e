import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withAsserts } from '../../src/build/devicelib/assert-source.js';

const include = '#include <clhost/assert.h>\n';
const inclusions = [{ name: '<clhost/assert.h>', from: '', found: [] }];
const rewritten = (text) =>
  withAsserts({ source: include + text, defines: [], words: [] }, inclusions, 'a.cl').source;
const additions = / CLHOST_(AND|ONLY)_(PARAMETER|ARGUMENT) /g;

test('exactly the functions that can reach an assert get the parameter', () => {
  const noise = fc.constantFrom(
    '',
    '/* assert(0); } */',
    '// assert( {\n',
    '"assert(}";',
    "'{';",
    '\r\n',
  );
  const body = fc.record({
    asserts: fc.nat(3).map((n) => n === 0),
    calls: fc.array(fc.nat(), { maxLength: 2 }),
    noise,
  });
  const property = fc.property(fc.array(body, { maxLength: 12 }), (functions) => {
    const reaches = [];
    const lines = functions.map(({ asserts, calls, noise }, index) => {
      const callees = index ? calls.map((callee) => callee % index) : [];
      reaches[index] = asserts || callees.some((callee) => reaches[callee]);
      const statements = callees.map((callee) => `if (x) { f${callee}((x)); }`).join(noise);
      return `void f${index}(int x) { ${noise} ${statements} ${asserts ? 'assert(x);' : ''} }`;
    });
    const expected = lines
      .join('\n')
      .replace(/f(\d+)\((int x|\(x\))/g, (site, index, list) =>
        reaches[index]
          ? `${site} CLHOST_AND_${list === 'int x' ? 'PARAMETER' : 'ARGUMENT'} `
          : site,
      );
    expect(rewritten(lines.join('\n'))).toBe(include + expected);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('any text keeps its lines, and all but the additions', () => {
  const pieces =
    'assert f g ( ( ) ) { } ; , " \' /* */ // \\ \n \n #define #if #else #endif ##'.split(' ');
  const property = fc.property(
    fc.array(fc.constantFrom(...pieces, ' '), { size: 'large' }),
    (parts) => {
      expect(rewritten(parts.join('')).replace(additions, '')).toBe(include + parts.join(''));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each(['(', 'f()', '()', '{', '/*', '"\\', '//\\\n', 'a##', 'a ', '#if\n', ' '])(
  'gets through a megabyte of %j',
  (piece) => {
    const text = piece.repeat(2 ** 20 / piece.length);
    expect(rewritten(text)).toHaveLength(include.length + text.length);
  },
);
