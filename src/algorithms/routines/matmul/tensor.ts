/** Fits tensor.cl to a product. */
import { instance, type Constants } from '../plan.js';
import type { Traits } from '../traits.js';
import type { Method } from './launches.js';
import { isDeep, type Matrices, type Problem } from './problem.js';
import ptxText from './ptx.cl';
import stripsText from './strips.cl';
import operandText from './tensor-operand.cl';
import tensorText from './tensor.cl';
import { inTiles, operandsOf } from './tiled.js';
import { choose, groupOf, tensorTilings, type Tiling } from './tilings.js';
import warpGroupsText from './warp-groups.cl';
import warpsText from './warps.cl';

/** tensor.cl keeps its strips in local memory, and in the end, 16 rows of each warp's totals. */
function localBytesOf(
  { a, total }: Problem,
  { height, width, depth, rows, stages, inWarpGroups }: Tiling,
): number {
  const slab = (height / rows) * 16 * (width + 8) * total.size;
  return Math.max(
    slab,
    stages * (height + width) * depth * a.type.size + (inWarpGroups ? 1024 : 0),
  );
}

const byte = ({ type }: Matrices): string => (type.kind === 'signed' ? 's8' : 'u8');

/** The instruction names each of a work-item's totals. */
function warpGroupConstants({ a, b, sizes }: Problem, columns: number): Constants {
  const count = columns / 2;
  const each = (write: (index: number) => string): string =>
    Array.from({ length: count }, (_, index) => write(index)).join(', ');
  const operands = `{${each((index) => `%${index}`)}}, %${count}, %${count + 1}, 1`;
  const turns = [!isDeep(a, 'm', sizes), !isDeep(b, 'n', sizes)].map(Number).join(', ');
  return {
    SUMS: each((index) => `SUM(sums[${index >> 2}][${index % 4}])`),
    GROUP_INSTRUCTION:
      a.type.size === 1
        ? `"m64n${columns}k32.s32.${byte(a)}.${byte(b)} ${operands};"`
        : `"m64n${columns}k16.f32.f16.f16 ${operands}, 1, 1, ${turns};"`,
  };
}

export function onTensorCores(problem: Problem, traits: Traits): Method {
  const { sizes, a, b, total } = problem;
  const { size } = a.type;
  const fits = (tiling: Tiling): boolean =>
    localBytesOf(problem, tiling) <= traits.localBytes &&
    (!tiling.inWarpGroups || traits.generation === 9);
  const choice = choose(
    { tilings: (tensorTilings[size] as Tiling[]).filter(fits), size, team: 32 },
    sizes,
    traits,
  );
  const operands = operandsOf(problem, choice.tiling).map(
    ({ name, constants, count, alignment }) => {
      const copy = alignment * size >= 16 ? 16 : Math.max(size, 4);
      return instance(operandText, {
        ...constants,
        OPERAND: name,
        IS_A: name === 'a',
        COPY: copy,
        WHOLE_COPIES: (count * size) % copy === 0,
      });
    },
  );
  const method = inTiles(sizes, choice);
  const { inWarpGroups, stages, columns } = choice.tiling;
  const step = size <= 2 ? 32 / size : 8;
  return {
    ...method,
    text: [
      ptxText,
      ...operands,
      stripsText,
      inWarpGroups ? warpGroupsText : warpsText,
      tensorText,
    ].join(''),
    group: groupOf(choice.tiling, 32),
    constants: {
      ...method.constants,
      SIZE: size,
      STEP: step,
      STAGES: stages,
      AHEAD: stages - (inWarpGroups ? 2 : 1),
      WARP_GROUPS: !!inWarpGroups,
      ...(inWarpGroups && warpGroupConstants(problem, columns)),
      LOCAL_BYTES: localBytesOf(problem, choice.tiling),
      piece_t: size <= 2 ? 'uint' : a.type.name,
      sum_t: size <= 2 ? total.name : 'double',
      INSTRUCTION:
        size === 1
          ? `"m16n8k32.row.col.s32.${byte(a)}.${byte(b)}.s32"`
          : size === 2
            ? '"m16n8k16.row.col.f32.f16.f16.f32"'
            : '"m16n8k8.row.col.f64.f64.f64.f64"',
    },
  };
}
