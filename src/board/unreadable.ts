import { OpenCLError } from '../../ffi/index.js';

/** What is wrong with a file, in words that follow its name: "is cut short". */
export class Unreadable extends Error {}

/** Gives what `read` finds wrong a subject and a next step. */
export function reading<Result>(
  subject: string,
  status: 'CL_INVALID_BINARY' | 'CL_INVALID_VALUE',
  advice: string,
  read: () => Result,
): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    throw new OpenCLError(status, `${subject} ${error.message}. ${advice}`);
  }
}

/** Room for over 20,000 parameters. The worst XML takes a hundred times its size in memory. */
const maxDescriptionBytes = 4 * 1024 * 1024;

/** As an editor or Intel's compiler left it: with any byte-order mark, and padded with zeros. */
export function descriptionText(content: string | Uint8Array): string {
  if (content.length > maxDescriptionBytes) throw new Unreadable('is over the limit of 4 MiB');
  const encoding = { 0xff: 'utf-16le', 0xfe: 'utf-16be' }[content[0] as number] ?? 'utf-8';
  const text = typeof content === 'string' ? content : new TextDecoder(encoding).decode(content);
  return text.replace(/\0.*/s, '').trim();
}
