/** Fits thin.cl to a product. */
import { over, powerAbove, powerBelow } from '../plan.js';
import type { Traits } from '../traits.js';
import type { Method } from './launches.js';
import {
  alignmentOf,
  isDeep,
  transposed,
  type ByAxis,
  type Matrices,
  type Problem,
} from './problem.js';
import thinText from './thin.cl';

/** Whether tiles would be mostly empty. Tensor cores do those sooner than memory can fill them, unless they are tiny. */
export function isThin({ m, n, k }: ByAxis, hasCores: boolean): boolean {
  const [short, long] = [Math.min(m, n), Math.max(m, n)];
  return short <= (hasCores ? 1 : 2) || (short <= 8 && (long <= 8 || k <= 16));
}

/** thin.cl reads `a` along k and `b` along n, so the larger operand must be the one that lies that way. */
export function orientedForThin(given: Problem): Problem {
  const tall = given.sizes.n > given.sizes.m ? transposed(given) : given;
  if (tall.sizes.m <= 8) return given;
  return isDeep(tall.a, 'm', tall.sizes) ? tall : transposed(tall);
}

/** The work to share out: sums of `columns` neighbours in a row, each of so many loads. */
interface Work {
  readonly slots: number;
  readonly loads: number;
  readonly columns: number;
  /** Whether the large operand lies along k. */
  readonly deep: boolean;
  /** Whether a load takes four elements. */
  readonly isWide: boolean;
}

/** See thin.cl. `parts` is the most that k should be cut into. */
type Sharing = Readonly<Record<'group' | 'lanes' | 'run' | 'parts', number>>;

function onCpu({ slots, loads, columns }: Work, { units }: Traits): Sharing {
  const run = columns > 2 ? 4 : 16;
  const parts = Math.min(Math.floor((2 * units) / slots), Math.floor(loads / 2 ** 17));
  return { group: loads <= 64 ? 64 : 1, lanes: 1, run: loads < 16 ? 1 : run, parts };
}

function onGpu({ slots, loads, columns, deep, isWide }: Work, { units, widest }: Traits): Sharing {
  const busy = 2048 * units;
  // Along k, lanes make the loads whole. Otherwise they only keep the device busy, and leave each other
  // runs of 16 elements.
  const wanted = deep
    ? Math.min(Math.max(loads / 32, 32, busy / slots), loads / 4, 256, widest)
    : Math.min(busy / slots, loads / 8, widest / (isWide ? 4 : 16));
  const lanes = powerBelow(wanted);
  const group = Math.min(deep ? 256 : Math.max(256, 16 * lanes), widest);
  const run = (deep ? Math.max(8 / columns, 2) : 2) * (isWide || columns > 1 ? 1 : 2);
  const isIdle = 4 * slots * lanes < busy && slots * loads >= 2 ** 21;
  const parts = Math.min(over(busy, slots * lanes), over(loads, 2 * lanes * run));
  return { group, lanes, run, parts: isIdle ? parts : 1 };
}

export function thin({ sizes, a, b }: Problem, traits: Traits): Method {
  const { outer, inner, m, n, k } = sizes;
  const isAligned = (operand: Matrices, axis: 'n' | 'k'): boolean =>
    !traits.alone && sizes[axis] % 4 === 0 && alignmentOf(operand, axis, sizes) >= 4;
  const wholeRows = isAligned(b, 'n');
  const step = !wholeRows && isAligned(a, 'k') && isAligned(b, 'k') ? 4 : 1;
  const [deep, isWide] = [n <= 8, wholeRows || step > 1];
  const columns = wholeRows || deep ? Math.min(powerAbove(n), isWide ? 4 : 8) : 1;
  const slots = outer * inner * m * over(n, columns);
  const work = { slots, loads: k / step, columns, deep, isWide };
  const { group, lanes, run, parts } = (traits.alone ? onCpu : onGpu)(work, traits);
  return {
    text: thinText,
    group,
    parts: Math.max(parts, 1),
    depth: lanes * run * step,
    constants: {
      LANES: lanes,
      COLUMNS: columns,
      RUN: run,
      DEEP: deep,
      STEP: step,
      WHOLE_ROWS: wholeRows,
    },
    groupsOf: (count) => over(slots * count, group / lanes),
  };
}
