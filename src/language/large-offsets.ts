/**
 * Keeps `get_global_offset` right on PoCL. For a range of under 65,535 work-items a side, PoCL tells its
 * optimizer that the offset is no larger either, and arithmetic on a larger one is then folded wrongly.
 * It says nothing of a group's id, which keeps `get_global_id` right. So the offset gets a term that is
 * made of that id: it is zero for each of PoCL's 2^32 groups, but the optimizer cannot bound it.
 */
import { largestOffset } from '../base/quirks.js';
import type { Reading } from './reader/index.js';
import type { CompileRequest, Define } from './toolchain.js';

const name = 'get_global_offset';
const define: Define = [
  `${name}(d)`,
  `(${name}(d) + (size_t)(((ulong)get_group_id(0) >> 32) * 0x100000001UL))`,
];

export function withLargeOffsets(
  request: CompileRequest,
  reading: Reading,
  platformName: string,
): CompileRequest {
  const isNeeded =
    largestOffset(platformName) < 2 ** 16 &&
    reading.tokens?.some(({ text }) => text === name) &&
    !reading.defines(name) &&
    !reading.outline?.functions.some((declared) => declared.name === name);
  return isNeeded ? { ...request, defines: [...request.defines, define] } : request;
}
