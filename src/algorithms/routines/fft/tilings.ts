/** How one pass divides its transforms among work-items, and what that costs. */
import { memoized } from '../../core/memo.js';
import type { Scalar } from '../../core/scalars.js';
import { cheapest, over, powerAbove, powerBelow, roundUp } from '../plan.js';
import type { Traits } from '../traits.js';
import { primeFactors } from './butterflies.js';

export interface Policy {
  /** The elements that a work-item holds, and the largest radix that is not a prime. */
  readonly items: number;
  readonly radix: number;
  /** The same for a transform of 128 KiB or more, which has a compute unit to itself. */
  readonly longRadix: number;
  /** A length with a larger prime factor is left to Bluestein's convolution. */
  readonly prime: number;
  /** Short transforms share a group of about this size. */
  readonly group: number;
  /** The run of memory that lanes side by side should cover, unless their tile then exceeds `tileBytes`. */
  readonly runBytes: number;
  readonly tileBytes: number;
}

const onCpu: Policy = {
  items: 1,
  radix: 16,
  longRadix: 16,
  prime: 31,
  group: 1,
  runBytes: 64,
  tileBytes: 256 * 1024,
};

/** By the strategy, and the bytes of a complex number. */
export const policies: Record<'groups' | 'alone', Record<number, Policy>> = {
  groups: {
    8: {
      items: 16,
      radix: 25,
      longRadix: 32,
      prime: 61,
      group: 128,
      runBytes: 128,
      tileBytes: 72 * 1024,
    },
    16: {
      items: 8,
      radix: 12,
      longRadix: 16,
      prime: 31,
      group: 128,
      runBytes: 128,
      tileBytes: 72 * 1024,
    },
  },
  alone: { 8: onCpu, 16: onCpu },
};

/** A device, and the complex type that it computes in. */
export interface Machine {
  readonly traits: Traits;
  readonly type: Scalar;
  readonly policy: Policy;
}

export const machineOf = memoized(({ traits, type }: Omit<Machine, 'policy'>): Machine => ({
  traits,
  type,
  policy: policies[traits.alone ? 'alone' : 'groups'][type.size] as Policy,
}));

/** What a pass has to do. */
export interface Task {
  readonly length: number;
  /** Whether neighbouring lanes lie closer in memory than neighbouring elements, where it reads and writes. */
  readonly readsAcross: boolean;
  readonly writesAcross: boolean;
  readonly mostLanes: number;
  readonly convolves: boolean;
  readonly untangles: boolean;
}

export interface Stage {
  readonly radix: number;
  /** The product of the radices before it in its transform. */
  readonly span: number;
  readonly convolves: boolean;
  /** What it writes has `gap` unused elements after each `block`. */
  readonly block: number;
  readonly gap: number;
}

export interface Tiling {
  readonly stages: readonly Stage[];
  readonly lanes: number;
  readonly vector: number;
  readonly group: number;
  readonly pitch: number;
  /** For each element, where a pass that only copies costs 1. */
  readonly cost: number;
}

export function divisorsOf(whole: number): number[] {
  let divisors = [1];
  for (const prime of primeFactors(whole)) {
    divisors = [...new Set([...divisors, ...divisors.map((divisor) => divisor * prime)])];
  }
  return divisors.sort((a, b) => a - b);
}

const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

/** The fewest radices, as even as they can be, and the largest first. */
const radicesOf = memoized(({ length, most }: { length: number; most: number }): number[] => {
  const prime = primeFactors(length).at(-1) ?? 1;
  if (length <= most || length === prime) return [length];
  const firsts = divisorsOf(length).filter((d) => d % prime === 0 && d <= Math.max(most, prime));
  const choices = firsts.map((first) => [first, ...radicesOf({ length: length / first, most })]);
  const best = cheapest(choices, (radices) => 100 * radices.length + sum(radices));
  return (best as number[]).sort((a, b) => b - a);
});

function stagesOf({ traits, type, policy }: Machine, task: Task): Stage[] {
  const { length, convolves } = task;
  const radices = radicesOf({
    length,
    most: length * type.size >= 2 ** 17 ? policy.longRadix : policy.radix,
  });
  const stages: Stage[] = [];
  const add = (radix: number, span: number, turns = false): void => {
    const written = turns ? 1 : span;
    const collides = !traits.alone && radix % 4 === 0 && written * type.size < 128;
    const gap = collides && written * radix < length ? written : 0;
    stages.push({ radix, span, convolves: turns, block: written * radix, gap });
  };
  // A stage of radix 1 gathers what the work-items of the next would touch in short runs. The cache
  // makes up for those, unless there is no other stage, or they lie a power of two apart.
  const isAwkward = radices.length === 1 || length === powerBelow(length);
  const scatters = (radix: number | undefined, across: boolean): boolean =>
    length > 1 &&
    (traits.alone || (!across && isAwkward && (length / (radix as number)) * type.size < 64));

  if (scatters(radices[0], task.readsAcross) || length === 1) add(1, 1);
  let span = 1;
  for (const [index, radix] of radices.entries()) {
    add(radix, span, convolves && index === radices.length - 1);
    span *= radix;
  }
  span = radices.at(-1) as number;
  for (const radix of convolves ? radices.toReversed().slice(1) : []) {
    add(radix, span);
    span *= radix;
  }
  if (task.untangles || scatters(stages.at(-1)?.radix, task.writesAcross)) add(1, 1);
  return stages;
}

/** About how many instructions the stages take for each element. */
function instructionsOf(stages: readonly Stage[]): number {
  const ofButterfly = (radix: number): number =>
    sum(primeFactors(radix).map((prime) => (prime === 2 ? 2.7 : prime + 2.5)));
  const ofStage = ({ radix, span, convolves }: Stage): number =>
    ofButterfly(radix) * (convolves ? 2 : 1) + (span > 1 ? 6 + 40 / radix : 0) + 4;
  return sum(stages.map(ofStage));
}

function onVectors(machine: Machine, task: Task, stages: Stage[]): Tiling | undefined {
  const { traits, type, policy } = machine;
  const widest = Math.min(8, (2 * traits.vectorBytes) / type.size);
  // Narrower vectors, down to 16 bytes, cost less than tiles that overflow the cache.
  const cached = powerBelow(policy.tileBytes / 2 / task.length / type.size);
  const vector = Math.min(widest, Math.max(cached, 32 / type.size));
  const bytes = task.length * vector * type.size;
  if (bytes > policy.tileBytes) return undefined;
  const work =
    (instructionsOf(stages) / 60) * Math.sqrt(widest / vector) * (1 + bytes / policy.tileBytes);
  // Elements that lie far apart defeat the processor's prefetching.
  const memory = task.readsAcross || task.writesAcross ? 3 : 1;
  const cost = ((memory + work) * vector) / Math.min(vector, task.mostLanes);
  // A gap after each run that the next stage reads keeps its runs in different sets of the cache.
  const spaced = stages.map((stage, index) => ({
    ...stage,
    block: task.length / (stages[index + 1]?.radix ?? 1),
    gap: 1,
  }));
  const pitch = task.length + Math.max(...stages.map(({ radix }) => radix));
  return { stages: spaced, lanes: vector, vector, group: 1, pitch, cost };
}

function inGroups(machine: Machine, task: Task, stages: Stage[]): Tiling | undefined {
  const { traits, type, policy } = machine;
  const { length } = task;
  const across = task.readsAcross || task.writesAcross;
  const padded = Math.max(...stages.map(({ block, gap }) => length + (length / block) * gap));
  const banks = 128 / type.size;

  const withLanes = (lanes: number, items: number): Tiling | undefined => {
    // Work-items that go across the lanes must meet different banks.
    const skew = across ? Math.max(1, banks / lanes) : length < 4 * banks ? 1 : 0;
    const pitch = skew && lanes > 1 ? roundUp(padded - skew, 2 * skew) + skew : padded;
    const shares = stages.map(({ radix }) => Math.max(1, Math.floor(items / radix)) * radix);
    const group = roundUp(Math.max(...shares.map((share) => over(lanes * length, share))), 32);
    const held = stages.map(({ radix }) => over(lanes * length, radix * group) * radix);
    const registers = (Math.max(...held) * type.size) / 4 + 28;
    const bytes = lanes * pitch * type.size;
    const fits = group <= traits.widest && bytes <= traits.localBytes;
    if (!fits || registers * roundUp(group, 128) > 65_536) return undefined;

    const run = across ? lanes * type.size : 128;
    const memory = Math.max(1, 0.85 + 20 / run);
    const work = instructionsOf(stages) / 110;
    // Groups that share a compute unit hide each other's waits.
    const together = Math.min(traits.localBytes / bytes, 65_536 / (1.15 * registers * group));
    const overlap = together < 2 ? 0.9 : together < 3 ? 0.45 : 0.2;
    const cost = Math.max(memory, work) + overlap * Math.min(memory, work);
    return { stages, lanes, vector: 1, group, pitch, cost };
  };

  const group = across || task.convolves ? policy.group : policy.group / 2;
  const least =
    !across && !task.convolves && length * type.size >= 2 ** 16 ? 2 * policy.items : policy.items;
  let lanes = Math.max(1, Math.floor((group * policy.items) / Math.max(length, 8)));
  if (across) {
    let wanted = policy.runBytes / type.size;
    while (wanted * type.size > 32 && wanted * padded * type.size > policy.tileBytes) wanted /= 2;
    lanes = Math.min(Math.max(powerBelow(lanes), wanted), powerAbove(task.mostLanes));
  }
  for (; lanes >= 1; lanes = Math.floor(lanes / 2)) {
    const items = Math.max(least, ...stages.map(({ radix }) => radix));
    const tiling = withLanes(lanes, items) ?? withLanes(lanes, 2 * items);
    if (tiling) return tiling;
  }
  return undefined;
}

/** Undefined if one pass cannot do it. */
export function tilingOf(machine: Machine, task: Task): Tiling | undefined {
  const { traits, type, policy } = machine;
  if (task.length * type.size > Math.max(traits.localBytes, policy.tileBytes)) return undefined;
  if ((primeFactors(task.length).at(-1) ?? 1) > policy.prime) return undefined;
  return (traits.alone ? onVectors : inGroups)(machine, task, stagesOf(machine, task));
}
