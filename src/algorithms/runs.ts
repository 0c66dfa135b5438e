/** Runs of equal neighbours, which segmented scans, `reduceByKey` and `unique` go by. */
import { load } from './prelude.js';
import type { Scalar } from './scalars.js';

/** Adds the input `keys`, and `IS_HEAD(i)`: whether a run starts at `i`. As in a `Map`, NaN equals NaN. */
export function runHooks(type: Scalar): string {
  const nans = type.kind === 'float' ? ' & ((a == a) | (b == b))' : '';
  return `
#define INPUTS OPERANDS, READS(${type.name}, keys)
#define INPUT_NAMES OPERAND_NAMES, keys, keys_at
static inline int differ(${type.computed} a, ${type.computed} b) { return (a != b)${nans}; }
#define KEY(i) ${load(type, 'keys', 'i')}
#define IS_HEAD(i) (((i) == 0) | differ(KEY(max(i, 1L) - 1), KEY(i)))
`;
}
