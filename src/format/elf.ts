import { bufferOf } from '../base/host-array.js';
import { Unreadable } from './unreadable.js';

const SHT_NOBITS = 8;
const longestName = 256;

export const elf32Magic = '\x7fELF\x01\x01';
export const elf64Magic = '\x7fELF\x02\x01';

/** The sizes of the file's header and of a section's, and where their fields are. */
const layouts = {
  32: { magic: elf32Magic, header: 52, table: 32, stride: 46, section: 40, start: 16, size: 20 },
  64: { magic: elf64Magic, header: 64, table: 40, stride: 58, section: 64, start: 24, size: 32 },
} as const;

/** The named sections of a little-endian ELF file of under 4 GiB, as views of it. */
export function elfSections(file: Uint8Array, bits: 32 | 64 = 32): Map<string, Buffer> {
  const bytes = bufferOf(file);
  const layout = layouts[bits];
  const assertHas = (end: number, what: string): void => {
    if (end <= bytes.length) return;
    throw new Unreadable(`is cut short: it has ${bytes.length} bytes, but ${what} ends at ${end}`);
  };
  if (bytes.toString('latin1', 0, 6) !== layout.magic)
    throw new Unreadable(`is no ELF${bits} file`);
  assertHas(layout.header, 'its header');
  const [table, stride, count] = [
    bytes.readUInt32LE(layout.table),
    bytes.readUInt16LE(layout.stride),
    bytes.readUInt16LE(layout.stride + 2),
  ];
  if (stride < layout.section) throw new Unreadable('has a damaged table of sections');
  assertHas(table + stride * count, 'its table of sections');
  const sections = Array.from({ length: count }, (_, index) => {
    const field = (offset: number): number => bytes.readUInt32LE(table + index * stride + offset);
    const [start, size] =
      field(4) === SHT_NOBITS ? [0, 0] : [field(layout.start), field(layout.size)];
    assertHas(start + size, `its section ${index}`);
    return { nameAt: field(0), start, end: start + size };
  });
  const names = sections[bytes.readUInt16LE(layout.stride + 4)];
  if (!names) throw new Unreadable('has no names for its sections');
  const strings = bytes.subarray(names.start, names.end);
  const byName = new Map(
    sections.map(({ nameAt, start, end }) => [
      strings.toString('latin1', nameAt, nameAt + longestName).replace(/\0.*/s, ''),
      bytes.subarray(start, end),
    ]),
  );
  byName.delete('');
  return byName;
}
