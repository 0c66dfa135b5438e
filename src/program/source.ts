/** A program's source, from strings or from a file. */
import { isUtf8 } from 'node:buffer';
import { stat } from 'node:fs/promises';
import { withoutComments } from '../library/directives.js';
import { readIfThere } from '../library/files.js';
import { checkText } from './options.js';

const maxSize = 64 * 1024 * 1024;

function tooLarge(subject: string): RangeError {
  return new RangeError(`${subject} is over the limit of 64 MiB. Pass large tables in a buffer.`);
}

export function joinSource(text: unknown): string {
  const subject = 'build: the source';
  const parts = Array.from(Array.isArray(text) ? text : [text], (part) => checkText(part, subject));
  const source = parts.map((part) => part.replace(/^\uFEFF/, '')).join('');
  if (source.length > maxSize) throw tooLarge(subject);
  return source;
}

export async function readSource(file: string): Promise<string> {
  const bytes = await readIfThere(file, maxSize);
  if (!bytes)
    throw (await stat(file)).isFile()
      ? tooLarge(file)
      : new TypeError(`buildFile: ${file} is not a file.`);
  const source = checkText(new TextDecoder().decode(bytes), file);
  // In a comment, a letter of another encoding changes nothing.
  if (isUtf8(bytes) || !withoutComments(source).includes('\uFFFD')) return source;
  throw new TypeError(
    `${file} has bytes outside its comments that are not UTF-8. Save it as UTF-8.`,
  );
}
