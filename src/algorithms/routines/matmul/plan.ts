/** Chooses the kernel of a product. */
import { isInteger, promote, scalars, type Scalar } from '../../core/scalars.js';
import { volume } from '../../core/view.js';
import type { Plan } from '../plan.js';
import type { Traits } from '../traits.js';
import { blocked } from './blocked.js';
import { stepsOf, type Method } from './launches.js';
import { alignmentOf, isDeep, transposed, type Problem } from './problem.js';
import { onTensorCores } from './tensor.js';
import { isThin, orientedForThin, thin } from './thin.js';
import { tiled } from './tiled.js';

/** The type that holds the values of both operands, or for bytes, either of theirs. */
export function commonType(a: Scalar, b: Scalar): Scalar {
  const type = promote(a, b);
  return type === scalars.half && [a, b].some((each) => isInteger(each) && each.size > 1)
    ? scalars.float
    : type;
}

/**
 * tensor.cl converts nothing, takes bytes only along k, and copies runs of four bytes or more. Halves and
 * bytes that many tiles read need runs of 16 to keep up.
 */
function repackingOf(problem: Problem, name: 'a' | 'b', common: Scalar): Repacking | undefined {
  const { sizes, [name]: operand } = problem;
  const side = name === 'a' ? 'm' : 'n';
  const type = isInteger(common) ? operand.type : common;
  const deep = type.size === 1 || isDeep(operand, side, sizes);
  const least = type.size <= 2 && sizes[name === 'a' ? 'n' : 'm'] >= 512 ? 16 : 4;
  const fits =
    type === operand.type && alignmentOf(operand, deep ? 'k' : side, sizes) * type.size >= least;
  return fits ? undefined : { role: operand.role, type, deep };
}

/** An operand that must first be copied, as `type`, into aligned lines that run along k or not. */
export interface Repacking {
  readonly role: string;
  readonly type: Scalar;
  readonly deep: boolean;
}

export function planProduct(given: Problem, traits: Traits): Plan | Repacking {
  const plan = (problem: Problem, method: (problem: Problem, traits: Traits) => Method): Plan =>
    stepsOf(problem, method(problem, traits), traits);
  const { sizes, out } = given;
  const type = commonType(given.a.type, given.b.type);
  // Consumer GPUs have the instructions for doubles as well, but run them slowly.
  const hasCores =
    !traits.alone && (type.size <= 2 ? traits.generation >= 8 : traits.generation === 9);
  if (isThin(sizes, hasCores)) {
    const problem = orientedForThin(given);
    return plan(problem, traits.alone && problem.sizes.n > 8 ? blocked : thin);
  }
  const problem = Math.abs(out.strides.m) < Math.abs(out.strides.n) ? transposed(given) : given;
  if (traits.alone) return plan(problem, blocked);
  if (!hasCores || sizes.k === 0) return plan(problem, tiled);
  const repacking = repackingOf(problem, 'a', type) ?? repackingOf(problem, 'b', type);
  if (!repacking) return plan(problem, onTensorCores);
  // A small product is done before a copy would be.
  return volume(Object.values(sizes)) < 2 ** 24 ? plan(problem, tiled) : repacking;
}
