/** Local memory that a kernel reads, though nothing can have stored there yet, as with counters that are not zeroed. */
import { pointeeOf, spaceOf } from '../front/types.js';
import type { Token } from '../reader/tokens.js';
import type { KernelFacts } from '../signature.js';
import {
  childrenOf,
  nodesIn,
  type FunctionNode,
  type Node,
  type Tree,
  type Variable,
} from '../tree.js';
import { callsOf } from './calls.js';

const isShared = (node: Node): boolean =>
  node.kind === 'declarator' &&
  node.variable.type.kind !== 'array' &&
  spaceOf(node.variable.type) === 'local';

/** Whether a program has local variables that are no arrays. */
export const sharesVariables = (tree: Tree): boolean => callsOf(tree).reaching(isShared).size > 0;

const updates = /^atom(ic)?_(add|sub|inc|dec|min|max|and|or|xor|fetch_\w+)$/;

/** Whether a mention of a variable only reads it, or updates what it has read. */
function reads(name: Node, parents: ReadonlyMap<Node, Node>): boolean {
  for (let node = name, parent; (parent = parents.get(node)); node = parent) {
    if (!('type' in node)) return false;
    const isAddress = !!pointeeOf(node.type);
    if (parent.kind === 'call' && isAddress) return updates.test(parent.name);
    if (parent.kind === 'assignment' && parent.left === node)
      return !isAddress && parent.operator !== '';
    const leadsOn = isAddress
      ? /^(group|cast|index|member|dereference|binary)$/
      : /^(group|member|address)$/;
    if (!leadsOn.test(parent.kind)) return !isAddress;
  }
  return false;
}

export function unsetLocalOf({ tokens }: Tree, kernel: FunctionNode): KernelFacts['unsetLocal'] {
  const nodes = nodesIn(kernel);
  const mentions = nodes.flatMap((node) =>
    node.kind === 'name' && node.variable ? { node, variable: node.variable } : [],
  );
  const isOwn = ({ type, storage }: Variable): boolean =>
    spaceOf(storage === 'parameter' ? (pointeeOf(type) ?? type) : type) === 'local';
  const local = mentions.filter(({ variable }) => isOwn(variable));
  if (local.length === 0) return undefined;
  const parents = new Map(
    nodes.flatMap((node) => childrenOf(node).map((child) => [child, node] as const)),
  );
  // A store may precede what is written ahead of it in its statement or its loops, and with a `goto` anything.
  const jumps = nodes.some(({ kind }) => kind === 'goto');
  const setFrom = new Map<Variable, number>();
  for (const { node, variable } of local) {
    if (reads(node, parents) || setFrom.has(variable)) continue;
    let { from } = node;
    for (let outer = parents.get(node); outer; outer = parents.get(outer))
      if (/^(for|while|do|expression|declarator)$/.test(outer.kind)) ({ from } = outer);
    setFrom.set(variable, jumps ? 0 : from);
  }
  const first = local.find(({ node, variable }) => node.from < (setFrom.get(variable) ?? Infinity));
  if (!first) return undefined;
  const { file, line } = tokens[first.node.from] as Token;
  return { name: first.variable.name, file, line };
}
