/** Pictures to and from PNG files. Every failure is one line that says what to do. */
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { inflateSync } from 'node:zlib';
import { PNG } from 'pngjs';

export interface Picture {
  readonly width: number;
  readonly height: number;
  /** Red, green, blue and alpha, a byte each, row by row. */
  readonly data: Uint8Array;
}

/** The signature, then the length and name of the header chunk. The width and height follow. */
const opening = Buffer.from('\x89PNG\r\n\x1a\n\0\0\0\rIHDR', 'latin1');
/** The empty chunk that ends every PNG file. */
const ending = Buffer.from('\0\0\0\0IEND\xae\x42\x60\x82', 'latin1');
const maxMegapixels = 100;

export async function readPng(path: string): Promise<Picture> {
  const refusal = (why: string): Error => new Error(`Cannot read ${path}: ${why}`);
  const bytes = await readFile(path).catch((error: unknown) => {
    throw refusal(`${reasonOf(error)}. Name a PNG file, or none to have a picture rendered.`);
  });
  if (!bytes.subarray(0, opening.length).equals(opening)) {
    throw refusal('it is not a PNG file. Convert it to PNG first.');
  }
  const end = bytes.lastIndexOf(ending);
  if (end < 0) throw refusal('it is cut short. Download or export it again.');

  // A tiny file can claim any size, and the decoder would set that much memory aside.
  const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  if (width * height === 0) throw refusal('it has no pixels. Export it again.');
  if (width * height > maxMegapixels * 1e6) {
    throw refusal(`${width} x ${height} is over ${maxMegapixels} megapixels. Scale it down first.`);
  }
  try {
    return decode(bytes.subarray(0, end + ending.length));
  } catch {
    throw refusal('it is damaged. Download or export it again.');
  }
}

/** pngjs fills the rows that a file lacks with whatever was in memory, so they are counted here. */
function decode(bytes: Buffer): Picture {
  const png = PNG.sync.read(bytes);
  const packed: Buffer[] = [];
  for (let at = 8; at < bytes.length; at += 12 + bytes.readUInt32BE(at)) {
    const chunk = bytes.subarray(at + 4, at + 8 + bytes.readUInt32BE(at));
    if (chunk.toString('latin1', 0, 4) === 'IDAT') packed.push(chunk.subarray(4));
  }
  const rowLength = 1 + Math.ceil((png.width * png.bpp * png.depth) / 8);
  const rows = inflateSync(Buffer.concat(packed)).length / rowLength;
  if (!png.interlace && rows < png.height) throw new Error('Rows are missing.');
  return png;
}

export async function writePng(path: string, { width, height, data }: Picture): Promise<void> {
  const bytes = PNG.sync.write(Object.assign(new PNG(), { width, height, data }));
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, bytes);
  } catch (error) {
    const advice = 'Choose another folder with --out.';
    throw new Error(`Cannot write ${path}: ${reasonOf(error)}. ${advice}`, { cause: error });
  }
}

function reasonOf(error: unknown): string {
  const { errno = 0, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}
