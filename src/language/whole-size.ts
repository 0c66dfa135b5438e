/**
 * Lets `get_global_size` give the size of the whole range in a launch of only a part of it. A part of a
 * range of one or two dimensions is launched with a third of size one, whose offset holds a flag and
 * how far the range goes on beyond the part. Without that flag, the function gives what it always does.
 */
import type { Define } from './toolchain.js';

/** Stored binaries depend on this layout: two counts of 15 bits, and the flag above them. */
const bits = 15;
export const wholeSizeFlag = 2 ** (2 * bits);

/** The third offset of a part that ends this many work-items short of the range. */
export function offsetFor([across = 0, down = 0]: readonly number[]): number {
  return wholeSizeFlag + across + down * 2 ** bits;
}

export const wholeSizeMacro: Define = [
  'get_global_size(d)',
  `(get_global_size(d) + get_global_offset(2) / ${wholeSizeFlag} * (get_global_offset(d) + (get_global_offset(2) >> (d) * ${bits}) % ${2 ** bits}))`,
];
