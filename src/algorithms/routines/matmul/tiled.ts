/** Fits tiled.cl to a product, and has what the other kernel for tiles shares with it. */
import { instance, over, type Constants } from '../plan.js';
import type { Traits } from '../traits.js';
import type { Method } from './launches.js';
import { alignmentOf, isDeep, type ByAxis, type Matrices, type Problem } from './problem.js';
import operandText from './tiled-operand.cl';
import tiledText from './tiled.cl';
import { choose, groupOf, plainTilings, type Choice, type Tiling } from './tilings.js';

interface Operand {
  readonly name: 'a' | 'b';
  /** The elements of one of its lines in memory, and how those are aligned. */
  readonly count: number;
  readonly alignment: number;
  readonly constants: Constants;
}

/** The two operands, for code that is the same for both. */
export function operandsOf({ a, b, sizes }: Problem, { height, width }: Tiling): Operand[] {
  const describe = (
    name: 'a' | 'b',
    matrices: Matrices,
    axis: 'm' | 'n',
    side: number,
  ): Operand => {
    const deep = isDeep(matrices, axis, sizes);
    const along = deep ? 'k' : axis;
    const constants = {
      'OF(name)': `name##_${name}`,
      SIDE: side,
      DEEP: deep,
      SIDE_STRIDE: `${name}_${axis}`,
      DEPTH_STRIDE: `${name}_k`,
    };
    return { name, count: sizes[along], alignment: alignmentOf(matrices, along, sizes), constants };
  };
  return [describe('a', a, 'm', height), describe('b', b, 'n', width)];
}

export function inTiles(
  { outer, inner, m, n }: ByAxis,
  { tiling, parts }: Choice,
): Omit<Method, 'text' | 'group'> {
  const { height, width, depth, rows, columns } = tiling;
  return {
    parts,
    depth,
    constants: { HEIGHT: height, WIDTH: width, DEPTH: depth, ROWS: rows, COLUMNS: columns },
    groupsOf: (count) => outer * inner * over(m, height) * over(n, width) * count,
  };
}

export function tiled(problem: Problem, traits: Traits): Method {
  const { sizes, total } = problem;
  const fits = (tiling: Tiling): boolean =>
    groupOf(tiling, 1) <= traits.widest &&
    (tiling.height + tiling.width + 8) * tiling.depth * total.size <= traits.localBytes;
  const choice = choose(
    { tilings: (plainTilings[total.size] as Tiling[]).filter(fits), size: total.size, team: 1 },
    sizes,
    traits,
  );
  const operands = operandsOf(problem, choice.tiling).map(({ name, alignment, count, constants }) =>
    instance(operandText, {
      ...constants,
      RUN: alignment >= 4 && count % 4 === 0 ? 4 : 1,
      LOAD: `LOAD_${name.toUpperCase()}`,
      LOAD4: `LOAD4_${name.toUpperCase()}`,
    }),
  );
  return {
    ...inTiles(sizes, choice),
    text: operands.join('') + tiledText,
    group: groupOf(choice.tiling, 1),
  };
}
