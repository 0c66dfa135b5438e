/** The functions of a tree that have a body, and who calls whom. Overloads go by their one name. */
import { entryOf } from '../../base/maps.js';
import { spaceOf } from '../front/types.js';
import { closure, reversed } from '../graph.js';
import { nodesIn, type FunctionNode, type Node, type Tree } from '../tree.js';

export interface Calls {
  readonly definitions: ReadonlyMap<string, readonly FunctionNode[]>;
  readonly kernels: readonly FunctionNode[];
  /** All nodes of the definitions of each name. */
  readonly nodes: ReadonlyMap<string, readonly Node[]>;
  /** The program's own functions that each one calls. */
  readonly callees: ReadonlyMap<string, ReadonlySet<string>>;
  /** The functions that have such a node, or can reach one that has. */
  readonly reaching: (test: (node: Node) => boolean) => Set<string>;
}

/** What clhost's own headers and passes declare. Analyses leave it alone. */
export const isOwnName = (name: string): boolean => name.startsWith('clhost_');

function survey(tree: Tree): Calls {
  const definitions = new Map<string, FunctionNode[]>();
  for (const node of tree.body)
    if (node.kind === 'function' && !isOwnName(node.name))
      entryOf(definitions, node.name, () => []).push(node);
  const nodes = new Map(Array.from(definitions, ([name, all]) => [name, all.flatMap(nodesIn)]));
  const calledBy = (node: Node): string[] =>
    node.kind === 'call' && node.callee.length > 0 && definitions.has(node.name) ? [node.name] : [];
  const callees = new Map(
    Array.from(nodes, ([name, all]) => [name, new Set(all.flatMap(calledBy))]),
  );
  const callers = reversed(callees);
  return {
    definitions,
    kernels: [...definitions.values()].flat().filter(({ isKernel }) => isKernel),
    nodes,
    callees,
    reaching: (test) =>
      closure(
        [...nodes].flatMap(([name, all]) => (all.some(test) ? name : [])),
        callers,
      ),
  };
}

const surveys = new WeakMap<Tree, Calls>();

export const callsOf = (tree: Tree): Calls => entryOf(surveys, tree, () => survey(tree));

const isShared = (node: Node): boolean =>
  node.kind === 'declarator' &&
  node.variable.type.kind !== 'array' &&
  spaceOf(node.variable.type) === 'local';

/** Whether a program has local variables that are no arrays. */
export const sharesVariables = (tree: Tree): boolean => callsOf(tree).reaching(isShared).size > 0;
