/** Which functions have a barrier that they may skip, other than by the ending of one loop around it. */
import { nodesIn, type Node, type Tree } from '../tree.js';
import { callsOf } from './calls.js';

const isBarrier = (node: Node): boolean =>
  node.kind === 'call' && /barrier|work_group_|^wait_group_events$/.test(node.name);

const isLoop = ({ kind }: Node): boolean => kind === 'for' || kind === 'while' || kind === 'do';

/** The parts of a node that a condition decides on. */
function optionalIn(node: Node): (Node | undefined)[] {
  if (node.kind === 'switch') return [node.body];
  if (node.kind === 'binary') return /^(&&|\|\|)$/.test(node.operator) ? [node.right] : [];
  if (node.kind !== 'if' && node.kind !== 'choice') return [];
  return node.condition.value === undefined ? [node.ifTrue, node.ifFalse] : [];
}

/** Their callers count too. */
export function withConditionalBarriers(tree: Tree): Set<string> {
  const { reaching } = callsOf(tree);
  const waiting = reaching(isBarrier);
  const waits = (node: Node): boolean =>
    isBarrier(node) || (node.kind === 'call' && waiting.has(node.name));
  const loopsOnBarrier = (node: Node): boolean => isLoop(node) && nodesIn(node).some(waits);
  const looping = reaching(loopsOnBarrier);
  // A compiler makes a condition of a loop that it finds to run once at most.
  const hasInnerLoop = (outer: Node): boolean =>
    nodesIn(outer).some(
      (node) =>
        node !== outer &&
        (loopsOnBarrier(node) || (node.kind === 'call' && looping.has(node.name))),
    );
  const leaves = ({ kind }: Node): boolean => kind === 'return' || kind === 'goto';
  return reaching((root) => {
    if (root.kind !== 'function' || !waiting.has(root.name)) return false;
    const nodes = nodesIn(root);
    const barriers = nodes.filter(waits);
    const hasBarrier = (part?: Node): boolean =>
      !!part && barriers.some(({ from }) => part.from <= from && from < part.to);
    return nodes.some(
      (node) =>
        optionalIn(node).some(hasBarrier) ||
        (leaves(node) && barriers.some(({ from }) => from >= node.to)) ||
        (isLoop(node) && hasBarrier(node) && (nodesIn(node).some(leaves) || hasInnerLoop(node))),
    );
  });
}
