import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseArgument } from '../../../scripts/piglit/argument.js';
import { dataType, decode } from '../../../scripts/piglit/data-type.js';
import { halfBits, halfValue } from '../../../scripts/piglit/half.js';
import { parseHeader } from '../../../scripts/piglit/header.js';
import { parseInteger, parseReal } from '../../../scripts/piglit/literal.js';

const seeded = { seed: 20260101, numRuns: 300 };
const parse = (text) => parseHeader(text, 'a.program_test');

describe('a header', () => {
  it('gives each case the settings of [config] unless it has its own', () => {
    const { cases, flags } = parse(`
      [config]
      name: suite
      build_options: -D N=2  # a comment
      kernel_name: first
      dimensions: 2
      global_size: 8 4 0
      [test]
      [test]
      name: other
      kernel_name: second
      dimensions: 1
      local_size: NULL
      global_offset: 3 0 0`);
    expect(flags).toBe('-D N=2');
    expect(cases.map(({ name, kernel, range }) => [name, kernel, range])).toEqual([
      ['', 'first', { global: [8, 4], local: [1, 1] }],
      ['other', 'second', { global: [8], offset: [3] }],
    ]);
  });

  it('is read from the marked comment of a source file, with continued lines joined', () => {
    const source = '/* no */ /*!\n[config]\n[test]\narg_in: 0 int2 1 \\ # one\n  2\n!*/ kernel';
    expect(parseHeader(source, 'a.cl').cases[0].inputs[0].data).toEqual(Int32Array.of(1, 2));
  });

  it('reads images and samplers', () => {
    const { cases } = parse(`[config]\n[test]
      arg_in: 1 sampler normalized_coords 1 addressing_mode CLAMP_TO_EDGE filter_mode LINEAR
      arg_out: 0 image char2 1 2 3 -4 image_type 2d image_width 1 image_height 2 \\
        image_channel_order RG image_channel_data_type SIGNED_INT8 tolerance 1`);
    const options = { normalized: true, addressing: 'clamp-to-edge', filter: 'linear' };
    expect(cases[0].inputs).toEqual([{ kind: 'sampler', index: 1, options }]);
    expect(cases[0].outputs[0]).toMatchObject({
      image: { width: 1, height: 2, format: 'rg8sint' },
      data: Int8Array.of(1, 2, 3, -4),
      tolerance: { absolute: 1n },
    });
  });

  it.each(['', '[test]', '[config]\n[config]', '[config]\nnonsense', 'name: a\n[config]'])(
    'is refused when it is %j',
    (text) => expect(() => parse(text)).toThrow(SyntaxError),
  );
});

describe('an argument', () => {
  it.each([
    ['0 buffer short3[2] repeat 1 2', Int16Array.of(1, 2, 1, 0, 2, 1, 2, 0)],
    ['0 char2 0xff -129', Int8Array.of(-1, 127)],
    ['0 int 0x7fffffffffffffff', Int32Array.of(-1)],
    ['0 ulong 18446744073709551615', BigUint64Array.of(2n ** 64n - 1n)],
    ['0 buffer half[3] 1 -2 inf', Uint16Array.of(0x3c00, 0xc000, 0x7c00)],
    ['0 buffer half[2] 65535 0x1p16', Uint16Array.of(0x7bff, 0x7c00)],
    ['0 buffer int[4] NULL', null],
    ['0 buffer int[4] random', 'random'],
  ])('%s has the memory that C would give it', (text, data) => {
    expect(parseArgument(text).data).toEqual(data);
  });

  it.each([
    ['0 buffer int[1] 1', { absolute: 0n }],
    ['0 buffer float[1] 1 tolerance 0.5', { absolute: 0.5 }],
    ['0 buffer float[1] 1 tolerance 3 ulp', { ulps: 3 }],
  ])('%s has its tolerance', (text, tolerance) => {
    expect(parseArgument(text).tolerance).toEqual(tolerance);
  });

  it.each(['0 int2 1', '0 int5 1', '0 int 1.5', '0 float x', '0 buffer int[1] 1 tolerance 1 ulp'])(
    '%s is refused',
    (text) => expect(() => parseArgument(text)).toThrow(SyntaxError),
  );

  it('gives back the values that were written, for any vector width', () => {
    const elements = fc
      .constantFrom(1, 2, 3, 4, 8, 16)
      .chain((lanes) =>
        fc.array(fc.array(fc.double(), { minLength: lanes, maxLength: lanes }), { minLength: 1 }),
      );
    const spell = (value) => (Object.is(value, -0) ? '-0.0' : String(value));
    const property = fc.property(elements, (vectors) => {
      const name = `double${vectors[0].length > 1 ? vectors[0].length : ''}`;
      const values = vectors.flat();
      const text = `1 buffer ${name}[${vectors.length}] ${values.map(spell).join(' \t')}`;
      expect(decode(dataType(name), parseArgument(text).data)).toEqual(values);
    });
    fc.assert(property, seeded);
  });
});

describe('a literal', () => {
  it('is octal after a leading zero', () => {
    expect(['010', '-0x10', '+10', '0'].map(parseInteger)).toEqual([8n, -16n, 10n, 0n]);
  });

  it.each([
    ['-0x1.8p+1', -3],
    ['0x10', 16],
    ['0x0.0000000000001p-1022', Number.MIN_VALUE],
    ['0x1.fffffffffffffp1023', Number.MAX_VALUE],
    ['-INF', -Infinity],
    ['-nan', NaN],
  ])('%s is the number %d', (text, value) => expect(parseReal(text)).toBe(value));

  it('becomes the same half that it came from', () => {
    const numbers = Array.from({ length: 0x10000 }, (_, bits) => bits).filter(
      (bits) => (bits & 0x7fff) <= 0x7c00,
    );
    expect(numbers.filter((bits) => halfBits(halfValue(bits)) !== bits)).toEqual([]);
    expect([0x0001, 0x3555, 0x7bff].map(halfValue)).toEqual([2 ** -24, 0.333251953125, 65504]);
  });
});
