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

/** In MiB. The worst XML takes a hundred times its size in memory, and the usual ten times. */
export const textLimits = { description: 4, section: 16 } as const;

/** As an editor or Intel's compiler left it: with any byte-order mark, and padded with zeros. */
export function descriptionText(content: string | Uint8Array, limit: number): string {
  if (content.length > limit * 2 ** 20) throw new Unreadable(`is over the limit of ${limit} MiB`);
  const encoding = { 0xff: 'utf-16le', 0xfe: 'utf-16be' }[content[0] as number] ?? 'utf-8';
  const text = typeof content === 'string' ? content : new TextDecoder(encoding).decode(content);
  return text.replace(/\0.*/s, '').trim();
}
