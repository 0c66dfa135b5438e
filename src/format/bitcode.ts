/** LLVM bitcode. Only its outer blocks are read, which tell whether it is whole. */
import { bufferOf } from '../base/host-array.js';
import { Cursor } from './cursor.js';
import { Unreadable } from './unreadable.js';

export const bitcodeMagic = 'BC\xc0\xde';
/** Apple's tools put a header of this kind before it. */
const wrapperMagic = '\xde\xc0\x17\x0b';

const enterBlock = 1;
const moduleBlock = 8;

export function isBitcode(bytes: Uint8Array): boolean {
  return [bitcodeMagic, wrapperMagic].includes(bufferOf(bytes).toString('latin1', 0, 4));
}

function unwrapped(bytes: Buffer): Cursor {
  const file = new Cursor(bytes);
  if (file.take(4).toString('latin1') === bitcodeMagic) return file;
  file.take(4);
  const [offset, size] = [file.uint32(), file.uint32()];
  file.take(offset - 16 + bitcodeMagic.length);
  return new Cursor(file.take(size - bitcodeMagic.length));
}

export function checkBitcode(bytes: Buffer): void {
  const file = unwrapped(bytes);
  let hasModule = false;
  // A block starts with two bits for the operation and eight for its kind. Zeros may follow the last.
  for (let head; file.left > 0 && (head = file.uint32());) {
    if ((head & 3) !== enterBlock) throw new Unreadable('is damaged between two of its blocks');
    hasModule ||= ((head >> 2) & 0xff) === moduleBlock;
    file.take(file.uint32() * 4);
  }
  if (!hasModule) throw new Unreadable('is cut short: it has no module');
}
