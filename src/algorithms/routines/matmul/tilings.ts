/** The tilings of the kernels for GPUs, and the choice among them. */
import { cheapest, over } from '../plan.js';
import type { Traits } from '../traits.js';
import type { ByAxis } from './problem.js';

export interface Tiling {
  /** A group's tile, and how far along k it goes at a time. */
  readonly height: number;
  readonly width: number;
  readonly depth: number;
  /** The part of the tile that a work-item makes, or on tensor cores, a warp. */
  readonly rows: number;
  readonly columns: number;
  /** The strips that local memory holds. */
  readonly stages: number;
  /** About how many multiplications a compute unit does in a cycle, if it never waits. */
  readonly rate: number;
  /** Whether warps multiply in fours, as only Hopper's can. */
  readonly inWarpGroups?: boolean;
}

type Row = [
  height: number,
  width: number,
  depth: number,
  rows: number,
  columns: number,
  stages: number,
  rate: number,
];

const table = (...rows: Row[]): readonly Tiling[] =>
  rows.map(([height, width, depth, rows, columns, stages, rate]) => ({
    height,
    width,
    depth,
    rows,
    columns,
    stages,
    rate,
  }));

/** For tiled.cl, by the bytes of a total. */
export const plainTilings: Readonly<Record<number, readonly Tiling[]>> = {
  4: table(
    [128, 128, 16, 8, 8, 1, 90],
    [64, 64, 16, 4, 4, 1, 60],
    [128, 16, 16, 4, 4, 1, 40],
    [16, 128, 16, 4, 4, 1, 40],
    [32, 32, 16, 4, 4, 1, 40],
  ),
  8: table(
    [64, 64, 16, 4, 4, 1, 35],
    [128, 16, 8, 4, 4, 1, 22],
    [16, 128, 8, 4, 4, 1, 22],
    [32, 32, 8, 4, 4, 1, 22],
  ),
};

/** For tensor.cl, with depths in bytes and the rates of halves. */
const narrow = [
  ...table([128, 256, 128, 16, 256, 4, 1550], [64, 128, 128, 16, 128, 4, 1250]).map((tiling) => ({
    ...tiling,
    inWarpGroups: true,
  })),
  ...table(
    [64, 64, 128, 32, 32, 3, 800],
    [128, 64, 64, 64, 32, 3, 700],
    [32, 32, 128, 16, 16, 4, 500],
    [64, 16, 128, 16, 16, 3, 330],
    [16, 64, 128, 16, 16, 3, 330],
  ),
];

const floats = table(
  [64, 64, 32, 32, 32, 3, 112],
  [64, 32, 16, 32, 16, 4, 114],
  [32, 64, 16, 16, 32, 4, 116],
  [64, 16, 32, 16, 16, 3, 91],
  [16, 64, 32, 16, 16, 3, 99],
  [64, 16, 16, 32, 16, 3, 67],
  [16, 128, 16, 16, 32, 4, 89],
  [16, 16, 16, 16, 16, 3, 56],
);

/** For tensor.cl, by the bytes of an operand's element. The rates were fitted to timings on an H200. */
export const tensorTilings: Readonly<Record<number, readonly Tiling[]>> = {
  1: narrow.map((tiling) => ({ ...tiling, rate: 1.75 * tiling.rate })),
  2: narrow.map((tiling) => ({ ...tiling, depth: tiling.depth / 2 })),
  4: floats,
  8: table([64, 64, 16, 32, 32, 3, 135]).concat(floats.slice(1, 5), floats.slice(-1)),
};

export interface Choice {
  readonly tiling: Tiling;
  /** How many parts k is cut into. */
  readonly parts: number;
}

/** What a kernel's tilings have in common. */
export interface Family {
  readonly tilings: readonly Tiling[];
  /** The bytes of an element in local memory. */
  readonly size: number;
  /** The work-items that share `rows` x `columns`. */
  readonly team: number;
}

export const groupOf = ({ height, width, rows, columns }: Tiling, team: number): number =>
  (team * height * width) / (rows * columns);

/**
 * The tiling and the parts that take the fewest cycles. A compute unit is either busy multiplying, or has
 * too few work-items to hide the wait for each strip. Two launches take the host some 30 µs.
 */
export function choose({ tilings, size, team }: Family, sizes: ByAxis, { units }: Traits): Choice {
  const { outer, inner, m, n, k } = sizes;
  const choices = tilings.flatMap((tiling) => {
    const tiles = outer * inner * over(m, tiling.height) * over(n, tiling.width);
    const counts = [1, 2, 4, 8].map((each) => Math.floor((each * units) / tiles));
    const useful = counts.filter((parts) => parts > 1 && parts * 4 * tiling.depth <= k);
    return [1, ...useful].map((parts) => ({ tiling, parts, each: over(tiles * parts, units) }));
  });
  return cheapest(choices, ({ tiling, parts, each }) => {
    const { height, width, depth, rate } = tiling;
    const strips = over(over(k, parts), depth);
    const busy = (each * height * width * ((strips + 1) * depth + 20)) / rate;
    const turns = Math.max(1, (each * groupOf(tiling, team)) / 270);
    const waiting = 540 * (strips + 2) * Math.sqrt((depth * size) / 64) * turns;
    const multiplying = Math.cbrt(busy ** 3 + waiting ** 3);
    const adding = 9000 + parts * (9 + (0.5 * outer * inner * m * n) / units);
    return parts > 1 ? Math.max(multiplying + adding, 55_000) : multiplying;
  }) as Choice;
}
