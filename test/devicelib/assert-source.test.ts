import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withAssertSource } from '../../src/build/devicelib/assert-source.js';
import { assertLibrary } from '../../src/build/devicelib/assert.js';
import { embed } from '../../src/language/embedded.js';

const additions = / CLHOST_[A-Z_]+ /g;

/** The text that follows the header. */
async function rewritten(text) {
  const source = `#include <clhost/assert.h>\n/* start */${text}`;
  const request = { source, defines: [], flags: [], includePaths: [] };
  const result = await withAssertSource(
    embed(request, { 'clhost/assert.h': assertLibrary.header }),
    '',
  );
  return result.source.slice(result.source.indexOf('/* start */') + '/* start */'.length);
}

test('exactly the functions that can reach an assert get the parameter', async () => {
  const noise = fc.constantFrom(
    '',
    '/* assert(0); } */',
    '// assert( {\n',
    '"assert(}";',
    "'{';",
    '\n',
  );
  const body = fc.record({
    asserts: fc.nat(3).map((n) => n === 0),
    calls: fc.array(fc.nat(), { maxLength: 2 }),
    noise,
  });
  const property = fc.asyncProperty(fc.array(body, { maxLength: 12 }), async (functions) => {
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
    expect(await rewritten(lines.join('\n'))).toBe(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('any text keeps its lines, and all but the additions', async () => {
  const pieces =
    'assert(1); assert f(1); f g ( ) () { } {} ; , " \' /* */ // \\ \n \n #define #if #else #endif ##'.split(
      ' ',
    );
  const property = fc.asyncProperty(fc.array(fc.constantFrom(...pieces, ' ')), async (parts) => {
    const text = `int f(int x) { assert(x); }\nkernel void k() { f(1); ${parts.join('')}\n}`;
    expect((await rewritten(text)).replace(additions, '')).toBe(text);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each(['(', 'f()', '()', '{', '/*', '"\\', '//\\\n', 'a##', 'a ', '#if\n', ' '])(
  'gets through 128 KiB of %j',
  async (piece) => {
    const text = piece.repeat(2 ** 17 / piece.length);
    expect(await rewritten(text)).toBe(text);
  },
);
