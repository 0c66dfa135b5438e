/** Plans the transforms along one axis of an array. */
import { realOf } from '../../core/scalars.js';
import { volume } from '../../core/view.js';
import { joined, type Layout, type Loop } from '../layout.js';
import type { Plan } from '../plan.js';
import { chirpStep, passStep, type Pass, type PassLoop, type Side } from './pass.js';
import { routeOf, type Route } from './routes.js';
import { tilingOf, type Machine } from './tilings.js';

export type Kind = 'fft' | 'ifft' | 'rfft' | 'irfft';

export interface Transform {
  readonly kind: Kind;
  readonly axis: number;
  /** Of the whole sequence, of which a real one's spectrum has half. */
  readonly length: number;
  readonly scale: number;
  readonly from: Layout;
  readonly to: Layout;
}

/** The two tables of a convolution, which have the roles `chirp` and `spectrum`. */
export interface Tables {
  readonly key: string;
  readonly chirp: number;
  readonly spectrum: number;
  fill(): Plan;
}

export interface TransformPlan extends Plan {
  readonly tables?: Tables;
}

/** The other axes, with their strides in `from` and `to`. A plan can have two of them. */
export function batchOf({ axis, from, to }: Pick<Transform, 'axis' | 'from' | 'to'>): Loop[] {
  const loops = to.shape.map((count, index) => ({
    count: index === axis ? 1 : count,
    strides: [from.strides[index], to.strides[index]] as number[],
  }));
  const apart = ({ strides }: Loop): number => Math.abs(strides[1] as number);
  return joined(loops.sort((a, b) => apart(b) - apart(a)));
}

/** An array, with the strides of the batch's loops in it. */
interface Place extends Side {
  readonly batch: readonly number[];
}

type Ends = Pick<Pass, 'opens' | 'closes' | 'chirp'>;

/**
 * Each digit is transformed where it is, from the highest down. A plain transform's last pass also
 * reverses the digits. A convolution goes back up instead, so nothing is ever transposed.
 */
function passesOf(
  { digits, convolves }: Omit<Route, 'cost'>,
  counts: readonly number[],
  [from, scratch, to]: readonly [Place, Place, Place],
  { opens, closes, chirp }: Ends,
): Pass[] {
  const total = volume(digits);
  const below = (digit: number): number => volume(digits.slice(digit + 1));
  const above = (digit: number): number => volume(digits.slice(0, digit));
  const lowest = digits.length - 1;
  const order = [...digits.keys()];
  if (convolves) order.push(...order.toReversed().slice(1));

  return order.map((digit, index) => {
    const [length, step] = [digits[digit] as number, below(digit)];
    const isLast = index === order.length - 1;
    const [source, target] = [index === 0 ? from : scratch, isLast ? to : scratch];
    const reverses = isLast && !convolves && !!closes;
    const others: PassLoop[] = reverses
      ? digits.slice(0, -1).map((count, d) => ({ count, inPlace: below(d), outPlace: above(d) }))
      : [
          { count: step, inPlace: 1, outPlace: 1 },
          { count: above(digit), inPlace: step * length, outPlace: step * length },
        ];
    const batch = counts.map((count, loop) => ({
      count,
      from: source.batch[loop] as number,
      to: target.batch[loop] as number,
    }));
    return {
      length,
      total,
      from: source,
      to: target,
      inStep: step,
      outStep: reverses ? above(digit) : step,
      loops: [...others, ...batch.toReversed()],
      convolves: convolves && digit === lowest,
      ...(digit < lowest && { turns: index < lowest ? 'after' : 'before' }),
      ...(index === 0 && { opens }),
      ...(isLast && { closes }),
      ...(convolves && { chirp }),
    };
  });
}

function tablesOf(machine: Machine, length: number, { digits }: Route): Tables {
  const total = volume(digits);
  const fill = (): Plan => {
    const common = { type: machine.type, step: 1, batch: [] };
    const chirp = { ...common, role: 'chirp', places: length };
    const spectrum = { ...common, role: 'spectrum', places: total };
    const opens = { sign: -1, half: 'even', whole: total } as const;
    const passes = passesOf({ digits, convolves: false }, [], [chirp, spectrum, spectrum], {
      opens,
    });
    return {
      steps: [chirpStep(machine, length), ...passes.map((pass) => passStep(machine, pass))],
    };
  };
  const key = `${machine.type.name} ${length} ${digits.join()}`;
  return { key, chirp: length, spectrum: total, fill };
}

/** Undefined if the length is too great for the device. */
export function planTransform(machine: Machine, transform: Transform): TransformPlan | undefined {
  const { kind, axis, length } = transform;
  const batch = batchOf(transform);
  const counts = batch.map(({ count }) => count);
  const placeOf = (role: 'from' | 'to', side: number): Place => {
    const { type, shape, strides } = transform[role];
    const [step, places] = [strides[axis] as number, Math.min(shape[axis] as number, length)];
    return { role, type, step, places, batch: batch.map((loop) => loop.strides[side] as number) };
  };
  let [from, to] = [placeOf('from', 0), placeOf('to', 1)];
  const inside = counts.filter((_, loop) => Math.abs(to.batch[loop] as number) < Math.abs(to.step));
  const across = inside.length > 0;
  const lanes = Math.max(1, ...counts) >= 4 ? 64 : 1;
  const ask = (points: number): Route | undefined =>
    routeOf({ machine, length: points, across, lanes });

  // Real numbers go in pairs. The spectrum of those can be untangled only by a group that has all of it.
  const half = length / 2;
  const task = { readsAcross: across, writesAcross: across, mostLanes: lanes, convolves: false };
  const untangles =
    kind === 'rfft' &&
    length % 2 === 0 &&
    from.places === length &&
    !!tilingOf(machine, { ...task, length: half, untangles: true }) &&
    ask(half)?.digits.length === 1;
  const tangles = kind === 'irfft' && length % 2 === 0;
  const paired = (place: Place, { phase }: Layout): Place => {
    const aligned = [phase, ...place.batch].every((stride) => stride % 2 === 0);
    const joins = aligned && place.step === 1 && place.type === realOf(machine.type);
    return { ...place, step: 2 * place.step, places: half, pairs: joins ? 'joined' : 'apart' };
  };
  if (untangles) from = paired(from, transform.from);
  if (tangles) to = paired(to, transform.to);
  if (kind === 'irfft') {
    from = {
      ...from,
      places: Math.min(transform.from.shape[axis] as number, Math.floor(half) + 1),
    };
  }
  const points = untangles || tangles ? half : length;
  const route = ask(points);
  if (!route) return undefined;

  // The scratch has the result's order of axes.
  const total = volume(route.digits);
  const step = volume(inside);
  const strides = counts.map(
    (_, loop) => volume(counts.slice(loop + 1)) * (volume(counts.slice(loop)) <= step ? 1 : total),
  );
  const scratch = { role: 'scratch', type: machine.type, step, places: total, batch: strides };

  const sign = kind.startsWith('i') ? -1 : 1;
  const scale = transform.scale / (untangles ? 2 : route.convolves ? total : 1);
  const stored = tangles ? 'tangled' : 'conjugate';
  const passes = passesOf(route, counts, [from, scratch, to], {
    opens: kind === 'irfft' ? { sign, half: stored, whole: points } : { sign },
    closes: { sign, scale, untangles },
    chirp: points,
  });
  return {
    steps: passes.map((pass) => passStep(machine, pass)),
    ...(passes.length > 1 && { scratch: { type: machine.type, length: total * volume(counts) } }),
    ...(route.convolves && { tables: tablesOf(machine, points, route) }),
  };
}
