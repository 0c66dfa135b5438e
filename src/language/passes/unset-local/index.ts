/**
 * For the checked mode: finds uses of local memory that nothing has stored to. Oclgrind's starts as zeros,
 * which hides them, and its own search for them fails right kernels that use `float3`, padding or `frexp`.
 *
 * Each store marks its words, and a load of words that all lack a mark is a fault. As with a guard, the fault
 * of a load into a variable waits until that is used. It is told by a load from `unsetAddress`, which Oclgrind
 * logs with its line and work-item.
 */
import { callsOf, isOwnName } from '../../analysis/calls.js';
import { reachesOf } from '../../analysis/memory.js';
import { isOpaque } from '../../front/types.js';
import { around, code, replaced, type Code } from '../../print.js';
import type { Node, Tree } from '../../tree.js';
import { endOfList } from '../copy.js';
import { baseOf, isLocal, pointsToLocal } from './places.js';
import { support } from './support.js';
import { WatchedBody } from './watched-body.js';

/** Undefined if it uses no local memory, or may store there unseen. */
export function withLocalWatched(tree: Tree): Code | undefined {
  const { tokens } = tree;
  const { definitions, kernels, nodes, reaching } = callsOf(tree);
  const watched = reaching((node) => isLocal(node) || pointsToLocal(node));

  function hides(node: Node): boolean {
    if (node.kind !== 'call') return isOpaque(baseOf(node)?.type, /^$/);
    const { name, callee, args, mayBeBuiltIn } = node;
    if (callee.length === 0)
      return name === '__builtin_choose_expr' || (args.some(pointsToLocal) && !reachesOf(node));
    if (!definitions.has(name))
      return !isOwnName(name) && args.some(({ type }) => type.kind !== 'number');
    // Neither can be given the bitmap.
    return watched.has(name) && (mayBeBuiltIn || kernels.some((kernel) => kernel.name === name));
  }
  if (watched.size === 0 || [...nodes.values()].some((all) => all.some(hides))) return undefined;

  function print(node: Node): Code {
    if (node.kind !== 'function') return around(tokens, node, print);
    if (!watched.has(node.name)) return replaced(tokens, node);
    const { body, isKernel, parameters } = node;
    const added = code`${parameters.length > 0 ? ',' : []} __local uint *clhost_bitmap)`;
    return replaced(tokens, node, [
      ...(isKernel ? [] : [[endOfList(node), added] as const]),
      ...(body ? [[body, new WatchedBody(tokens, watched, node, print).text()] as const] : []),
    ]);
  }

  return [support, around(tokens, tree, print)];
}
