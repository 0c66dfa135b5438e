/** Compiler options as one line of text. */
import type { CompileRequest, Define } from '../../language/toolchain.js';

export const defineWord = ([name, value]: Define): string => `-D${name}=${value}`;

/** In OpenCL's options, only double quotes keep words together. */
export function joinWords(words: readonly string[]): string {
  return words
    .map((word) => (/[\s"]/.test(word) ? `"${word.replaceAll('"', '\\"')}"` : word))
    .join(' ');
}

/** The same text for all spellings of the same flags and defines. Include paths are left out. */
export function normalOptions(request: Pick<CompileRequest, 'flags' | 'defines'>): string {
  return joinWords([...request.flags, ...request.defines.map(defineWord).sort()]);
}
