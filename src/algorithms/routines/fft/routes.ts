/** Chooses the passes of a transform. */
import { entryOf } from '../../../base/maps.js';
import { memoized } from '../../core/memo.js';
import { cheapest, powerAbove } from '../plan.js';
import { divisorsOf, tilingOf, type Machine } from './tilings.js';

export interface Route {
  /** The bases of the digits of a place, highest first. A pass transforms one digit. */
  readonly digits: readonly number[];
  /** Whether the transform is Bluestein's convolution. The digits then multiply to twice its length or more. */
  readonly convolves: boolean;
  readonly cost: number;
}

export interface Question {
  readonly machine: Machine;
  readonly length: number;
  /** Whether the batch's transforms lie closer together than the elements of one. */
  readonly across: boolean;
  /** The batch's transforms, as far as they can be lanes. */
  readonly lanes: number;
}

/** A convolution's length is one of these times a power of two. Few choices make for few programs. */
const oddParts = [1, 3, 5, 7, 9, 15, 25, 27, 35, 45];

function bestRoute(question: Question, total: number, convolves: boolean): Route | undefined {
  const { machine, across, lanes } = question;
  const costOf = (length: number, strided: boolean, mostLanes: number, last: boolean): number => {
    const task = { length, mostLanes, convolves: convolves && last, untangles: false };
    const tiling = tilingOf(machine, { ...task, readsAcross: strided, writesAcross: strided });
    return tiling?.cost ?? Infinity;
  };
  const [uppers, lowests] = [new Map<number, number>(), new Map<number, number>()];
  // A convolution passes over each upper digit twice, and leaves the lowest where it is.
  const upper = (base: number): number =>
    entryOf(uppers, base, () => costOf(base, true, 64, false) * (convolves ? 2 : 1));
  const lowest = (base: number): number =>
    entryOf(lowests, base, () => costOf(base, across || !convolves, 64, true));

  const routes = [{ digits: [total], cost: costOf(total, across, lanes, true) }];
  const bases = divisorsOf(total).filter(
    (base) => base >= 8 && base * 8 <= total && base < 2 ** 15,
  );
  for (const first of bases) {
    const rest = total / first;
    if (rest >= 16) routes.push({ digits: [first, rest], cost: upper(first) + lowest(rest) });
    for (const second of total > 2 ** 16 ? bases : []) {
      const third = rest / second;
      if (second < first || third < 16 || third % 1 !== 0) continue;
      const cost = upper(first) + upper(second) + lowest(third);
      routes.push({ digits: [first, second, third], cost });
    }
  }
  const best = cheapest(routes, ({ cost }) => cost);
  return best && { digits: best.digits, convolves, cost: best.cost * total };
}

/** Undefined if the length is too great for the device. */
export const routeOf = memoized((question: Question): Route | undefined => {
  const direct = bestRoute(question, question.length, false);
  if (direct) return direct;
  const least = 2 * question.length - 1;
  const totals = oddParts.map((odd) => odd * powerAbove(least / odd));
  const routes = totals.flatMap(
    (total) => (total <= 2 ** 30 && bestRoute(question, total, true)) || [],
  );
  return cheapest(routes, ({ cost }) => cost);
});
