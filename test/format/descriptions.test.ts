import { parseBoardDescription, validateBoard } from 'clhost';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evaluate } from '../support/child.js';
import { autodiscovery, boardSpec, damaged, hidden, memories, resultOrRefusal } from './files.js';

const read = (content) => resultOrRefusal('CL_INVALID_VALUE', () => parseBoardDescription(content));

test('reads the name and the memories from a board_spec.xml', () => {
  expect(parseBoardDescription(boardSpec)).toEqual({
    name: 'tést_board',
    memories,
    kernels: [],
    hostPipes: [],
  });
});

test('reads memories, host pipes and kernels from an autodiscovery string', () => {
  expect(parseBoardDescription(autodiscovery())).toMatchObject({
    name: 'tést_board',
    memories,
    hostPipes: [
      { name: 'in', direction: 'to-device' },
      { name: 'out', direction: 'to-host' },
    ],
    kernels: [
      {
        name: 'scale',
        hiddenParameters: [],
        parameters: [
          {
            name: 'a',
            addressSpace: 'private',
            typeName: 'float',
            category: 'value',
            argumentSize: 4,
          },
          {
            name: 'x',
            addressSpace: 'global',
            typeName: 'float4',
            readOnly: true,
            size: 16,
            argumentSize: 8,
          },
          {
            name: 'tile',
            addressSpace: 'local',
            readOnly: false,
            category: 'memory',
            argumentSize: 4,
          },
          { name: 'table', addressSpace: 'constant', typeName: 'uint' },
        ],
      },
      { name: 'say', parameters: [{ name: 'out' }], hiddenParameters: hidden },
    ],
  });
});

test("hides printf's parameters also where parameters have no names", () => {
  const [scale, say] = parseBoardDescription(autodiscovery({ names: false })).kernels;
  expect(scale.parameters).toHaveLength(4);
  expect(say).toMatchObject({
    parameters: [{ name: '', addressSpace: 'global' }],
    hiddenParameters: hidden,
  });
});

test('skips the fields that a later compiler adds to any group', () => {
  const expected = parseBoardDescription(autodiscovery());
  const property = fc.property(fc.array(fc.oneof(fc.nat(), fc.constant('new'))), (later) => {
    expect(parseBoardDescription(autodiscovery({ later }))).toEqual(expected);
  });
  fc.assert(property, { seed: 1 });
});

test("allows a kernel's size to be too small, as Intel's runtime does", () => {
  const text = autodiscovery()
    .replace(/\d+ say/, '5 say')
    .replace(/ 0 0$/, '');
  expect(parseBoardDescription(text)).toEqual(parseBoardDescription(autodiscovery()));
});

test.each([boardSpec, autodiscovery()])('reads a file however it was saved (%#)', (text) => {
  const saved = `\ufeff${text.trim().replaceAll('\n', '\r\n')}`;
  const wide = Buffer.from(`${saved}\r\n`, 'utf16le');
  for (const content of [saved, Buffer.from(saved), wide, Buffer.from(wide).swap16()])
    expect(parseBoardDescription(content)).toEqual(parseBoardDescription(text));
});

test('reports every violation with its place', () => {
  const parameter = { addressSpace: 'global', category: 'memory', argumentSize: 8 };
  const changes = [
    { addressSpace: 7 },
    { category: 'pipe' },
    { argumentSize: 0 },
    { addressSpace: 'local', argumentSize: 2 },
    {},
  ];
  const description = {
    name: ' ',
    memories: [
      { start: 2048, end: 1024, banks: [] },
      { start: 0, end: 1000, banks: [{ start: -1024, end: 0 }] },
      null,
    ],
    kernels: [
      { parameters: changes.map((change) => ({ ...parameter, ...change })) },
      { name: 'k' },
    ],
  };
  expect(validateBoard(description)).toEqual([
    "name must be a name, but is ' '",
    'memories[0].end must be at least the start, 2048, but is 1024',
    'memories[0].banks must have at least one entry',
    'memories[1].end must be a multiple of 1024 below 2^53, but is 1000',
    'memories[1].banks[0].start must be a multiple of 1024 below 2^53, but is -1024',
    'memories[2] must be an object, but is null',
    'kernels[0].name must be a name, but is undefined',
    'kernels[0].parameters[0].addressSpace must be one of private, local, global, constant, but is 7',
    "kernels[0].parameters[1].category must be one of value, memory, sampler, but is 'pipe'",
    'kernels[0].parameters[2].argumentSize must be a whole number above 0, but is 0',
    'kernels[0].parameters[3].argumentSize must be 4 or 8 for a local pointer, but is 2',
    'kernels[1].parameters must be an array, but is undefined',
  ]);
  fc.assert(
    fc.property(fc.anything(), (value) => validateBoard(value).length > 0),
    { seed: 1 },
  );
});

test.each([
  ['<board/>', /in a\.xml is not valid.*\n {2}name must.*\n {2}memories must have at least one/],
  [boardSpec.replace('"0x400"', '"1k"'), /memories\[1]\.banks\[0]\.end must be a multiple/],
  [
    autodiscovery({ parameters: { k: [[4, 3, 0, 0, 'a', 'int']] } }),
    /addressSpace.*is 4\n.*category.*is 3\n.*argumentSize/,
  ],
  [boardSpec.replace('</global_mem>', '</global>'), /not well-formed XML.*line 7/],
  [
    autodiscovery().replace('say 0 256 1 0 0 1 0', 'say 0 256 1 0 0 0 1'),
    /'say' ignore its work-item, but not/,
  ],
  ['<board_env/>', /has no <board> element/],
  [autodiscovery().replace('23', '24'), /has version 24, and clhost reads 23/],
  [
    autodiscovery().replace('DDR 2 2', 'DDR 2 x'),
    /has 'x' in field 10, where the number of banks should be/,
  ],
  ['23 3 hash board 0 1', /ends before field 7, the size of one of the memories/],
  ['23 999999999999 hash board 0 99999999999', /ends before field 7/],
  ['boards/a10/board_spec.xml', /neither the content of a board_spec\.xml nor/],
  ['<'.repeat(4 * 1024 * 1024 + 1), /over the limit of 4 MiB/],
  [5, /needs a string or a Uint8Array, but got 5/],
])('says what is wrong with a description (%#)', (content, message) => {
  expect(() => parseBoardDescription(content, 'a.xml')).toThrow(message);
});

test.each([boardSpec.trim(), autodiscovery()])(
  'refuses every cut, and lets no damage through that breaks a rule (%#)',
  (text) => {
    const whole = Buffer.from(text);
    for (let length = 0; length < whole.length; length++)
      expect(read(whole.subarray(0, length))).toBeUndefined();
    const property = fc.property(damaged(whole), (bytes) => {
      const description = read(bytes);
      if (description) expect(validateBoard(description)).toEqual([]);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  },
);

test('text that is made to swell or nest is refused in a small heap', async () => {
  const script = `import { parseBoardDescription } from 'clhost';
    const entities = Array.from({ length: 12 }, (_, n) => '<!ENTITY e' + (n + 1) + ' "' + ('&e' + n + ';').repeat(10) + '">');
    const texts = [
      '<!DOCTYPE b [<!ENTITY e0 "x">' + entities.join('') + ']><board name="&e12;"/>',
      '<!DOCTYPE b [<!ENTITY e "' + 'x'.repeat(9000) + '">]><board name="' + '&e;'.repeat(100000) + '"/>',
      '<board>' + '<a>'.repeat(100000) + '</a>'.repeat(100000) + '</board>',
      '<board ' + ' '.repeat(1000000) + '"',
      '<board a' + ' '.repeat(1000000) + 'b="1"/>',
      '<board ' + 'a'.repeat(1000000) + '/>',
      '23 99999999999 h b 0 1 99999999999 m 2 99999999999 0 0 2 ' + '0 0 '.repeat(200000),
    ];
    console.log(JSON.stringify(texts.map((text) => { try { parseBoardDescription(text); } catch (error) { return error.code; } })));`;
  const codes = await evaluate(script, { env: { NODE_OPTIONS: '--max-old-space-size=128' } });
  expect(codes).toEqual(Array(7).fill('CL_INVALID_VALUE'));
});
