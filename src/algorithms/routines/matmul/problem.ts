/** A product as its kernels see it: five axes, and each array's strides along them. */
import type { Code } from '../../core/operands.js';
import type { Scalar } from '../../core/scalars.js';

export const axes = ['outer', 'inner', 'm', 'n', 'k'] as const;
export type ByAxis = Readonly<Record<(typeof axes)[number], number>>;

export interface Matrices {
  readonly role: string;
  readonly type: Scalar;
  /** The index of the first element, modulo 16. */
  readonly phase: number;
  /** 0 along an axis that it lacks. */
  readonly strides: ByAxis;
}

export interface Problem {
  readonly sizes: ByAxis;
  readonly a: Matrices;
  readonly b: Matrices;
  readonly out: Matrices;
  /** The type in which products are added up. */
  readonly total: Scalar;
  /** Defines `term_at`, which finishes a total. Without it, totals are stored as they are. */
  readonly ending: Code | undefined;
  /** Whether its rows are the columns of the user's product. */
  readonly isTransposed: boolean;
}

const turned = ({ m, n, ...rest }: ByAxis): ByAxis => ({ ...rest, m: n, n: m });

/** The same work, as the product of the transposes in the other order. */
export function transposed(problem: Problem): Problem {
  const { sizes, a, b, out, isTransposed } = problem;
  const turn = (given: Matrices): Matrices => ({ ...given, strides: turned(given.strides) });
  return {
    ...problem,
    sizes: turned(sizes),
    a: turn(b),
    b: turn(a),
    out: turn(out),
    isTransposed: !isTransposed,
  };
}

/** Whether an operand's elements lie closer along k than along its other axis. */
export function isDeep({ strides }: Matrices, side: 'm' | 'n', sizes: ByAxis): boolean {
  if (sizes.k === 1) return strides[side] !== 1;
  if (sizes[side] === 1) return true;
  return Math.abs(strides.k) <= Math.abs(strides[side]);
}

/** The most elements, up to 16, that lie together and aligned wherever a run along `axis` can start. */
export function alignmentOf(
  { phase, strides }: Matrices,
  axis: keyof ByAxis,
  sizes: ByAxis,
): number {
  if (strides[axis] !== 1 && sizes[axis] > 1) return 0;
  const steps = axes
    .filter((other) => other !== axis && sizes[other] > 1)
    .map((other) => strides[other]);
  return [16, 8, 4, 2].find((run) => [phase, ...steps].every((step) => step % run === 0)) ?? 1;
}
