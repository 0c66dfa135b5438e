/**
 * A loop that changes nothing but its own variables can be run again. So its first run only clamps each
 * index, which is cheap. If any was outside, the variables get their old values back, and it runs with checks.
 */
import { entryOf } from '../../../base/maps.js';
import { callsOf } from '../../analysis/calls.js';
import { isIndirect, isPure, reachesOf } from '../../analysis/memory.js';
import { turnOf, type Loop } from '../../bounds/loops.js';
import { isFollowed } from '../../bounds/path.js';
import { holderOf, nodesIn, targetOf, type Node, type Tree, type Variable } from '../../tree.js';

/** A call of one of the program's own functions has none by itself. */
function hasEffect(tree: Tree, node: Node): boolean {
  if (node.kind === 'call') {
    if (node.callee.length > 0)
      return node.mayBeBuiltIn || !callsOf(tree).definitions.has(node.name);
    return !isPure(node) || !reachesOf(node)?.every(({ isWrite }) => !isWrite);
  }
  const target = targetOf(node);
  const variable = target && !isIndirect(target) && holderOf(target);
  return !!target && !(variable && isFollowed(variable));
}

const effectful = new WeakMap<Tree, ReadonlySet<string>>();

/** The variables to restore before a loop is run again. Undefined if that would not undo all that it did. */
export function undoOf(tree: Tree, loop: Loop): Variable[] | undefined {
  const { changed, declared } = turnOf(loop);
  const functions = entryOf(effectful, tree, () =>
    callsOf(tree).reaching((node) => hasEffect(tree, node)),
  );
  const isFinal = (node: Node): boolean =>
    /^(return|goto)$/.test(node.kind) ||
    hasEffect(tree, node) ||
    (node.kind === 'call' && functions.has(node.name));
  if ([loop.condition, loop.step, loop.body].some((part) => part && nodesIn(part).some(isFinal)))
    return undefined;
  const outer = [...changed].filter(([variable]) => !declared.has(variable));
  // A pointer that is only moved keeps its span.
  const isPlain = outer.every(
    ([{ type }, changes]) =>
      type.kind === 'number' ||
      (type.kind === 'pointer' && changes.every(({ operator }) => operator)),
  );
  return isPlain ? outer.map(([variable]) => variable) : undefined;
}
