/** Files in the forms that Intel's compiler writes, for a made-up board. */
import fc from 'fast-check';
import { OpenCLError } from 'clhost';
import { expect } from 'vitest';
import { elf } from '../support/libraries.js';

const GiB = 2 ** 30;

export const boardSpec = `<?xml version="1.0"?>
<!-- <board name="commented_out"> -->
<board version="21.1" name="tést_board">
  <global_mem name="DDR" interleaved_bytes="1024">
    <interface port="b" address="0x100000000" size="0x100000000"/>
    <interface port="a" address="0x0" size="4294967296"/>
  </global_mem>
  <global_mem name="host" allocation_type="host, shared">
    <interface port="c" address="0x1000000000000" size="0x400"/>
  </global_mem>
  <interfaces><interface name="board" port="kernel_irq" type="irq"/></interfaces>
</board>
`;

export const memories = [
  {
    name: 'DDR',
    start: 0,
    end: 8 * GiB,
    banks: [
      { start: 4 * GiB, end: 8 * GiB },
      { start: 0, end: 4 * GiB },
    ],
    interleaved: true,
    allocations: [],
  },
  {
    name: 'host',
    start: 2 ** 48,
    end: 2 ** 48 + 1024,
    banks: [{ start: 2 ** 48, end: 2 ** 48 + 1024 }],
    interleaved: false,
    allocations: ['host', 'shared'],
  },
];

export const hidden = ['llvm_fpga_printf_buffer_start', 'llvm_fpga_printf_buffer_size'];

/** Each is address space, category, size, qualifiers, name and type. */
const kernels = {
  scale: [
    [0, 0, 4, 0, 'a', 'float'],
    [2, 1, 8, 1, 'x', 'float4*'],
    [1, 1, 4, 0, 'tile', 'int*'],
    [3, 1, 8, 1, 'table', 'uint*'],
  ],
  say: [
    [2, 1, 8, 0, 'out', 'int*'],
    [0, 1, 8, 0, hidden[0], ''],
    [0, 0, 4, 0, hidden[1], ''],
  ],
};

/** `later` are fields that a later compiler adds to the end of every group. */
export function autodiscovery({ names = true, later = [], parameters = kernels } = {}) {
  const fields = (...items) => [...items, ...later].flat(Infinity);
  const group = (...items) => [fields(...items).length, ...fields(...items)];
  const table = (rows) => [fields(rows[0] ?? []).length, rows.map((row) => fields(row))];
  const memory = ({ name, banks, allocations }) =>
    group(
      [name, 2, banks.length, banks.length > 1 ? [24, 1] : []],
      table(banks.map(({ start, end }) => [start, end])),
      [allocations.length ? 3 : 0, '-', 0, '-'],
    );
  const parameter = ([space, category, size, qualifiers, name, type]) =>
    group(
      [space, category, size, 1024, space === 2 ? [1, 'DDR'] : 0, space === 1 ? [5, 16384] : []],
      [qualifiers, names ? [name, type || 0, 0] : [], 0],
    );
  const kernel = ([name, list]) => {
    const formats = name === 'say' ? [[1, 'It\\20is\\20%d']] : [];
    return group(
      [name, 0, 256, 1, 0, 0, 1, 0, 1, 0, list.length, list.map(parameter)],
      [formats.length, table(formats), 0, 0, 0, 0, 0, 1, 2147483647, 3, 1, 0, 0],
    );
  };
  const pipes = [
    ['in', 1, 0, 32, 64],
    ['out', 0, 1, 32, 64],
  ];
  const board = group(
    ['f'.repeat(40), 'tést_board', '?', memories.length, memories.map(memory)],
    [pipes.length, table(pipes), Number(names), 0, 0, 1, 0, 0, 0],
  );
  const entries = Object.entries(parameters);
  return [23, board, entries.length, entries.map(kernel)].flat(Infinity).join(' ');
}

const argument = ([space, , , qualifiers, name, type]) =>
  `<argument name="${name}" opencl_access_type="${space}" type_qualifier="${qualifiers}" type_name="${type}" ></argument>`;

/** A section that is set to undefined is left out. */
export function intelFile(changes = {}) {
  const list = Object.entries(kernels).map(
    ([name, parameters]) =>
      `<kernel name="${name}">${parameters.map(argument).join('\r\n')}</kernel>`,
  );
  const sections = {
    '': '\0'.repeat(64),
    '.acl.hash': 'a'.repeat(40),
    '.acl.board': 'tést_board',
    '.acl.rand_hash': 'f'.repeat(40),
    '.acl.compileoptions': '-O3',
    '.acl.version': '2024.2.1',
    '.acl.autodiscovery': `${autodiscovery().padEnd(1016)}000002A0`,
    '.acl.board_spec.xml': boardSpec,
    '.acl.kernel_arg_info.xml': `<?xml version="1.0"?>\r\n<board>${list.join('')}</board>\r\n`,
    '.acl.target': 'fpga',
    ...changes,
  };
  return elf(Object.fromEntries(Object.entries(sections).filter(([, body]) => body !== undefined)));
}

/** Copies of `whole` with some bytes changed, often to the extremes that counts and sizes fear. */
export function damaged(whole) {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 0x7f, 0xff, ...Buffer.from('9 <>"')));
  const changes = fc.array(fc.tuple(fc.noBias(fc.nat(whole.length - 1)), byte), { minLength: 1 });
  return changes.map((list) => list.reduce((bytes, [at, value]) => bytes.with(at, value), whole));
}

/** What `read` gives, or undefined if it refuses in the way that it promises to. */
export function resultOrRefusal(code, read) {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof OpenCLError)) throw error;
    expect(error.code).toBe(code);
    expect(error.message.split('\n')[0]).toMatch(/^The .{10,600}\. [A-Z]/s);
    return undefined;
  }
}
