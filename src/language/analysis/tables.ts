/** Arrays of constant integers that nothing changes, such as a permutation. */
import { entryOf } from '../../base/maps.js';
import { isInteger, spaceOf, wrapped } from '../front/types.js';
import {
  holderOf,
  targetOf,
  type Expression,
  type Node,
  type Tree,
  type Type,
  type Variable,
} from '../tree.js';
import { callsOf } from './calls.js';

type Tables = Map<Variable, readonly [least: number, most: number]>;

const itemOf = (type: Type): Type => (type.kind === 'array' ? itemOf(type.of) : type);
const leavesOf = (node: Expression): Expression[] =>
  node.kind === 'list' ? node.items.flatMap(leavesOf) : [node];

function find(tree: Tree): Tables {
  const inFunctions = [...callsOf(tree).nodes.values()].flat();
  const outside = tree.body.flatMap((node): readonly Node[] =>
    node.kind === 'declaration' ? node.declarators : [],
  );
  // An array whose every mention is indexed down to a number gives no pointer away.
  const indexed = new Set<Node>(
    inFunctions.flatMap((node) => (node.kind === 'index' ? node.base : [])),
  );
  const exposed = new Set<Variable | undefined>();
  for (const node of inFunctions) {
    const target = targetOf(node);
    if (target) exposed.add(holderOf(target));
    if ('type' in node && node.type.kind === 'array' && !indexed.has(node))
      exposed.add(holderOf(node));
  }
  const tables: Tables = new Map();
  for (const node of [...outside, ...inFunctions]) {
    if (node.kind !== 'declarator' || node.initial?.kind !== 'list') continue;
    const { variable, initial } = node;
    const item = itemOf(variable.type);
    const isFixed =
      spaceOf(item) === 'constant' ||
      (variable.storage === 'block' && !variable.isAddressed && !exposed.has(variable));
    if (!isFixed || !isInteger(item)) continue;
    // What the list leaves out is zero.
    let [least, most] = [0, 0];
    for (const { value } of leavesOf(initial)) {
      const number = Number(wrapped(value, item) ?? NaN);
      [least, most] = [Math.min(least, number), Math.max(most, number)];
    }
    if (Number.isSafeInteger(most - least)) tables.set(variable, [least, most]);
  }
  return tables;
}

const known = new WeakMap<Tree, Tables>();

/** For each, the range of its elements. */
export const tablesOf = (tree: Tree): Tables => entryOf(known, tree, () => find(tree));
