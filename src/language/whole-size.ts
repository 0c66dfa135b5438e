/**
 * Lets `get_global_size` give the size of the whole range in a launch of only a part of it. A part of a
 * range of one or two dimensions is launched with a third of size one, whose offset holds a flag and
 * how far the range goes on beyond the part. Without that flag, the function gives what it always does.
 */
import { largestOffset } from '../base/quirks.js';
import type { Reading } from './reader/index.js';
import { Source } from './reader/tokens.js';
import type { CompileRequest, CompileResult, Define } from './toolchain.js';

/** Stored binaries depend on this layout: two counts of 15 bits, and the flag above them. */
const bits = 15;
const flag = 2 ** (2 * bits);

/** The third offset of a part that ends this many work-items short of the range. */
export function offsetFor([across = 0, down = 0]: readonly number[]): number {
  return flag + across + down * 2 ** bits;
}

const define: Define = [
  'get_global_size(d)',
  `(get_global_size(d) + get_global_offset(2) / ${flag} * (get_global_offset(d) + (get_global_offset(2) >> (d) * ${bits}) % ${2 ** bits}))`,
];

/** It also counts a branch that the reader skips, since that define may decide the condition. */
function mayUndefine(text: string | undefined): boolean {
  if (text === undefined) return true;
  const words = Array.from(new Source(text).tokens(), (token) => token.text);
  return words.some((word, at) => word.startsWith('get_global') && words[at - 1] === 'undef');
}

/** Whether a program asks for the size of its range, and cannot notice that define or the third dimension. */
function suits(reading: Reading): boolean {
  const { tokens = [] } = reading;
  const isPlain = (at: number): boolean =>
    /^\([01]u?\)$/i.test([1, 2, 3].map((step) => tokens[at + step]?.text).join(''));
  return (
    tokens.some(({ text }) => text === 'get_global_size') &&
    tokens.every(({ text }, at) => !/^get_global_(id|size|offset)$/.test(text) || isPlain(at)) &&
    !['get_global_size', 'get_global_offset'].some((name) => reading.defines(name)) &&
    !mayUndefine(reading.inlined())
  );
}

/** Compiles with the define where it suits, and says so in the signatures. Linked code would not have it. */
export async function withWholeSize(
  request: CompileRequest,
  reading: Reading,
  platformName: string,
  compile: (request: CompileRequest) => Promise<CompileResult>,
): Promise<CompileResult> {
  const { output, objects, libraries = [], defines } = request;
  const isLinked = output ?? objects ?? libraries.length > 0;
  if (isLinked || largestOffset(platformName) < flag || !suits(reading)) return compile(request);
  const result = await compile({ ...request, defines: [...defines, define] });
  if ('status' in result) return result;
  return {
    ...result,
    signatures: result.signatures?.map((item) => ({ ...item, knowsWholeSize: true })),
  };
}
