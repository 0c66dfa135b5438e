/** A program's code, from strings, bytes or a file, and its copy for `captureSources`. */
import { isUtf8 } from 'node:buffer';
import { mkdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { types } from 'node:util';
import { isSystemError, readIfThere } from '../../base/files.js';
import { bytesOf } from '../../base/host-array.js';
import { checkText, mismatch } from '../../base/input.js';
import { isSpirv } from '../../format/spirv.js';
import { withoutComments } from '../../language/reader/tokens.js';

/** OpenCL C, or SPIR-V. */
export type Code = string | Uint8Array;

const maxSize = 64 * 1024 * 1024;

function tooLarge(subject: string): RangeError {
  return new RangeError(`${subject} is over the limit of 64 MiB. Pass large tables in a buffer.`);
}

/** Undefined for what is not bytes. */
export function copyOfBytes(value: unknown, caller: string): Uint8Array | undefined {
  const view = types.isArrayBuffer(value) ? new Uint8Array(value) : value;
  return ArrayBuffer.isView(view) ? bytesOf(view, caller).slice() : undefined;
}

export function checkCode(text: unknown, caller: string): Code {
  const subject = `${caller}: the source`;
  const bytes = copyOfBytes(text, caller);
  if (bytes && !isSpirv(bytes)) throw mismatch(subject, 'a string, or the bytes of SPIR-V', text);
  if (bytes) return bytes;
  const parts = Array.from(Array.isArray(text) ? text : [text], (part) => checkText(part, subject));
  const source = parts.map((part) => part.replace(/^\uFEFF/, '')).join('');
  if (source.length > maxSize) throw tooLarge(subject);
  return source;
}

export async function readCode(file: string, caller: string): Promise<Code> {
  const bytes = await readIfThere(file, maxSize);
  if (!bytes)
    throw (await stat(file)).isFile()
      ? tooLarge(file)
      : new TypeError(`${caller}: ${file} is not a file.`);
  return isSpirv(bytes) ? bytes : decodeSource(bytes, file);
}

export function decodeSource(bytes: Uint8Array, file: string): string {
  if (bytes.length > maxSize) throw tooLarge(file);
  const source = checkText(new TextDecoder().decode(bytes), file);
  // In a comment, a letter of another encoding changes nothing.
  if (isUtf8(bytes) || !withoutComments(source).includes('\uFFFD')) return source;
  throw new TypeError(
    `${file} has bytes outside its comments that are not UTF-8. Save it as UTF-8.`,
  );
}

const lastNumbers = new Map<string, number>();

/** Writes `source.N.cl` with the next number that is free, so that nothing is overwritten. */
export async function captureSource(folder: string, source: string): Promise<void> {
  for (;;) {
    const number = (lastNumbers.get(folder) ?? 0) + 1;
    lastNumbers.set(folder, number);
    await mkdir(folder, { recursive: true });
    try {
      await writeFile(join(folder, `source.${number}.cl`), source, { flag: 'wx' });
      return;
    } catch (error) {
      if (!isSystemError(error) || error.code !== 'EEXIST') throw error;
    }
  }
}
