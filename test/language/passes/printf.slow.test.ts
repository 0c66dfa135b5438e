import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { printerOf } from '../../../src/language/printf.js';
import { folderWith } from '../../support/folders.js';
import { cc, needs } from '../../support/prerequisites.js';

// Other C libraries spell a few numbers differently.
needs('Linux');

const conversion = (letters, lengths = ['']) =>
  fc
    .tuple(
      fc.subarray([...'-+ #0']).map((flags) => flags.join('')),
      fc.constantFrom('', '1', '12'),
      fc.constantFrom('', '.', '.0', '.1', '.3', '.20'),
      fc.constantFrom(...lengths),
      fc.constantFrom(...letters),
    )
    .map((parts) => `%${parts.join('')}`);

const reals = fc.oneof(
  fc.double({ noNaN: true }),
  fc.integer({ min: -4000, max: 4000 }).map((eighths) => eighths / 8),
  fc.constantFrom(9.9999995, 1e-5, 1e21, Infinity, -0),
);

test("gives the text of C's printf", () => {
  const cases = fc.sample(
    fc.oneof(
      fc.tuple(
        conversion('feEga'),
        reals.map((value) => Float64Array.of(value)),
      ),
      fc.tuple(
        conversion('diuoxX', ['', 'hh', 'h', 'l']),
        fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((value) => BigInt64Array.of(value)),
      ),
    ),
    { seed: 1, numRuns: 1500 },
  );
  const calls = cases.map(([text, value]) => {
    const [bits] = new BigUint64Array(value.buffer);
    return `u.l = ${bits}UL; printf("${text}\\n", u.${value instanceof Float64Array ? 'd' : 'l'});`;
  });
  const program = join(folderWith(), 'print');
  cc(
    ['-w', '-x', 'c', '-', '-o', program],
    `#include <stdio.h>\nint main() { union { long long l; double d; } u; ${calls.join('\n')} }`,
  );
  const expected = execFileSync(program, { encoding: 'utf8' }).split('\n');
  const texts = cases.map(([text, value]) => {
    const type = value instanceof Float64Array ? 'double' : 'long';
    return [text, printerOf({ text, args: [{ type }] }).text(value.buffer, 0)];
  });
  expect(texts).toEqual(cases.map(([text], index) => [text, expected[index]]));
});
