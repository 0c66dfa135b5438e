/** The kernels that a driver gets right as they are, such as the textbook's sum, and runs up to twice as fast so. */
import type { Loop } from '../../bounds/loops.js';
import { nodesIn, type Node, type Statement } from '../../tree.js';

export const isLoop = (node: Node): node is Loop => /^(for|while|do)$/.test(node.kind);

const isJump = ({ kind }: Node): boolean => /^(return|goto|break|continue)$/.test(kind);

const isComparison = (node: Node): boolean =>
  node.kind === 'binary' && /^[=!]=$/.test(node.operator) && !!node.right.value;

/**
 * Each barrier is a statement under no condition, with no jump past it. There is one loop at most,
 * with no branch between a barrier and its next test, and nothing that may become a `switch`.
 * `below` has the nodes of the functions that it calls.
 */
export function isPlain(
  body: Statement,
  below: readonly Node[],
  waits: (node: Node) => boolean,
): boolean {
  const own = nodesIn(body);
  const last = own.findLast(waits)?.to ?? 0;
  // Of the guards' macros, `clhost_at` is a mere cast.
  const isBranch = (node: Node): boolean =>
    node.kind === 'if' ||
    node.kind === 'choice' ||
    (node.kind === 'binary' && /^(&&|\|\|)$/.test(node.operator)) ||
    (node.kind === 'call' && (node.callee.length > 0 || /^clhost_(?!at$)/.test(node.name)));
  let hasBranched = false;

  function fits(node: Node, isInLoop: boolean): boolean {
    const nodes = nodesIn(node);
    if (!nodes.some(waits)) {
      hasBranched ||= nodes.some(isBranch);
      const leaves = (part: Node): boolean => isJump(part) && (isInLoop || part.from < last);
      return !nodes.some((part) => isLoop(part) || leaves(part));
    }
    if (node.kind === 'block') return node.body.every((one) => fits(one, isInLoop));
    if (node.kind === 'expression') {
      hasBranched = false;
      return node.value?.kind === 'call' && node.value.name === 'barrier';
    }
    if (node.kind !== 'for' && node.kind !== 'while') return false;
    const isStraight = (part?: Node): boolean =>
      !part || (!nodesIn(part).some(waits) && fits(part, true) && !hasBranched);
    const { start, condition, step } = node;
    const enters = !hasBranched && [start, condition].every(isStraight);
    return enters && fits(node.body, true) && !hasBranched && isStraight(step);
  }

  const all = [...own, ...below];
  return (
    !below.some((node) => isLoop(node) || waits(node) || node.kind === 'goto') &&
    own.filter(isLoop).length < 2 &&
    !all.some(({ kind }) => kind === 'switch') &&
    all.filter(isComparison).length < 3 &&
    fits(body, false)
  );
}
