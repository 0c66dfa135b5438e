import { bufferOf } from '../base/host-array.js';
import { Unreadable } from './unreadable.js';

const headerSize = 52;
const sectionHeaderSize = 40;
const SHT_NOBITS = 8;
const longestName = 256;

export const elf32Magic = '\x7fELF\x01\x01';

/** The named sections of a little-endian ELF32 file, as views of it. */
export function elfSections(file: Uint8Array): Map<string, Buffer> {
  const bytes = bufferOf(file);
  const assertHas = (end: number, what: string): void => {
    if (end <= bytes.length) return;
    throw new Unreadable(`is cut short: it has ${bytes.length} bytes, but ${what} ends at ${end}`);
  };
  if (bytes.toString('latin1', 0, 6) !== elf32Magic) throw new Unreadable('is no ELF32 file');
  assertHas(headerSize, 'its header');
  const [table, stride, count] = [
    bytes.readUInt32LE(32),
    bytes.readUInt16LE(46),
    bytes.readUInt16LE(48),
  ];
  if (stride < sectionHeaderSize) throw new Unreadable('has a damaged table of sections');
  assertHas(table + stride * count, 'its table of sections');
  const sections = Array.from({ length: count }, (_, index) => {
    const field = (offset: number): number => bytes.readUInt32LE(table + index * stride + offset);
    const [start, size] = field(4) === SHT_NOBITS ? [0, 0] : [field(16), field(20)];
    assertHas(start + size, `its section ${index}`);
    return { nameAt: field(0), start, end: start + size };
  });
  const names = sections[bytes.readUInt16LE(50)];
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
