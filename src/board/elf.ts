const headerSize = 52;
const sectionHeaderSize = 40;
const SHT_NOBITS = 8;
const longestName = 256;

/**
 * The named sections of a little-endian ELF32 file, as views of it. Undefined for any other file,
 * and for one that was cut short.
 */
export function elfSections(file: Uint8Array): Map<string, Buffer> | undefined {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.length);
  if (bytes.length < headerSize || bytes.toString('latin1', 0, 6) !== '\x7fELF\x01\x01')
    return undefined;
  const [table, stride, count] = [
    bytes.readUInt32LE(32),
    bytes.readUInt16LE(46),
    bytes.readUInt16LE(48),
  ];
  if (stride < sectionHeaderSize || table + stride * count > bytes.length) return undefined;
  const sections = Array.from({ length: count }, (_, index) => {
    const field = (offset: number): number => bytes.readUInt32LE(table + index * stride + offset);
    const [start, size] = field(4) === SHT_NOBITS ? [0, 0] : [field(16), field(20)];
    return { nameAt: field(0), start, end: start + size };
  });
  const names = sections[bytes.readUInt16LE(50)];
  if (!names || sections.some(({ end }) => end > bytes.length)) return undefined;
  const strings = bytes.subarray(names.start, names.end);
  return new Map(
    sections.map(({ nameAt, start, end }) => [
      strings.toString('latin1', nameAt, nameAt + longestName).replace(/\0.*/s, ''),
      bytes.subarray(start, end),
    ]),
  );
}
