/** Images for board.c, in the form that Intel's compiler gives them. */
import { elf } from '../libraries.js';

const MiB = 2 ** 20;
/** The bounds of each memory's banks. */
export const memories = { DDR: [0, 128 * MiB, 256 * MiB], HBM: [256 * MiB, 320 * MiB] };

const fields = (...items) => items.flat(Infinity);
const group = (...items) => fields(fields(items).length, items);
const list = (items) => [items.length, items.map((item) => group(item))];
const table = (width, rows) => [rows.length, width, rows];

/** Each is its name, its type, its address space, and the rest of its fields. */
const value = (name, type = 'int') => [name, type, 0, [0, 4, 4, 0, 0], 0];
const buffer = (name, ...memory) => [name, 'int*', 2, [1, 8, 1024, memory.length, memory, 0], 0];
const pipe = (name, channel, access) => [name, 'int', 2, [1, 8, 4, 0, 8, 1, channel], access];

const kernels = {
  add: [buffer('x'), value('k')],
  add_late: [buffer('x'), value('k')],
  triple: [buffer('x'), value('k')],
  scale: [buffer('x')],
  locate: [buffer('x')],
  locate_in_hbm: [buffer('x', 'HBM')],
  linger: [],
  square: [pipe('input', 'in', 1), pipe('output', 'out', 2), value('count')],
  square_named: [value('count')],
  print: [
    value('n'),
    buffer('llvm_fpga_printf_buffer_start'),
    value('llvm_fpga_printf_buffer_size', 'uint'),
  ],
};

function autodiscovery(names, board, hash, hasNames) {
  const memory = ([name, bounds]) => {
    const banks = bounds.slice(1).map((end, index) => [bounds[index], end]);
    return [name, 2, banks.length, banks.length > 1 ? [0, 0] : [], 2, banks];
  };
  const parameter = ([name, type, space, rest, access]) => [
    [space, rest],
    hasNames ? [name, type, access] : [],
  ];
  const kernel = (name, index) => [
    [name, index * 256, 256, 0, 0, 0, 0, 0, 1, 0],
    list(kernels[name].map(parameter)),
    table(2, name === 'print' ? [[1, '%d']] : []),
    [table(2, []), 0, 0, 0, 1, 256, 3, 1],
  ];
  const channels = [
    ['in', 1, 0, 4, 4096],
    ['out', 0, 1, 4, 4096],
  ];
  // Their hexadecimal address and bytes, and whether the host may read (0), write (1) or both (2).
  const globals = [
    ['factor', '0', 4, 2, 0, 0, 0],
    ['calls', '4', 4, 0, 0, 0, 0],
    ['table', '10', 16, 2, 0, 0, 0],
  ];
  const namedPipes = [
    ['numbers', 'named_in', 0, '-', 0, 1, 4, 16],
    ['squares', 'named_out', 0, '-', 1, 0, 4, 16],
  ];
  return fields(
    23,
    group(
      [hash, board, 0, list(Object.entries(memories).map(memory)), table(5, channels)],
      [Number(hasNames), table(7, names.includes('scale') ? globals : []), 1],
      table(8, names.includes('square_named') ? namedPipes : []),
    ),
    list(names.map(kernel)),
  ).join(' ');
}

function argumentInfo(names) {
  const argument = ([name, type, space, , access]) =>
    `<argument name="${name}" type_name="${type}" opencl_access_type="${space}" type_qualifier="${access ? 8 : 0}"/>`;
  const kernel = (name) =>
    `<kernel name="${name}">${kernels[name].map(argument).join('')}</kernel>`;
  return `<board name="mock">${names.map(kernel).join('')}</board>`;
}

/** Such as `add:bv`, with a letter for each parameter: a buffer, one in HBM, a pipe or a value. */
function outline(name) {
  const letter = ([, , space, rest, access]) =>
    access ? 'p' : space === 0 ? 'v' : rest.flat().includes('HBM') ? 'h' : 'b';
  return `${name}:${kernels[name].map(letter).join('')}`;
}

/** The sections of an image with these kernels. `hasNames` stands for `-cl-kernel-arg-info`. */
export function sectionsOf(names, { board = 'a10gx', hasNames = false, variant = 0 } = {}) {
  const hash = `hash-${variant}-of-${names.join('-')}`;
  const description = autodiscovery(names, board, hash, hasNames);
  return {
    '.acl.board': board,
    '.acl.rand_hash': hash,
    '.acl.autodiscovery': description,
    '.acl.kernel_arg_info.xml': argumentInfo(names),
    '.acl.fpga.bin': `${description}\n${names.map(outline).join(' ')}`,
    ...(board === 'SimulatorDevice' && { '.acl.simulator_object': '1' }),
  };
}

export const aocx = (names, options?) => elf(sectionsOf(names, options));
