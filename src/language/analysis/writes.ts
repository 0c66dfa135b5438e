/** Which pointers to `const` a program may write through after all. */
import { entryOf } from '../../base/maps.js';
import { pointeeOf, spaceOf } from '../front/types.js';
import { closure } from '../graph.js';
import {
  ungrouped,
  type Expression,
  type Node,
  type Tree,
  type Type,
  type Variable,
} from '../tree.js';
import { callsOf } from './calls.js';

const readers = /^(vload\w*|prefetch|printf|intel_sub_group_block_read\w*)$/;

/** Where a pointer can be: in a variable, in the result of a function, or out of sight. */
type Holder = Variable | string;
const anywhere = '';

function allowsWriting(type: Type): boolean {
  const to = pointeeOf(type);
  if (to?.kind === 'array') return allowsWriting(to);
  return !to || !(to.isConst ?? spaceOf(to) === 'constant');
}

/** The holders of the pointer through which an expression that has an address is reached. */
function behind(expression: Expression): Holder[] {
  const node = ungrouped(expression);
  if (node.kind === 'dereference') return holdersOf(node.operand);
  if (node.kind === 'name') return node.variable ? [node.variable] : [];
  if (node.kind !== 'index' && node.kind !== 'member') return [];
  return pointeeOf(node.base.type) ? holdersOf(node.base) : behind(node.base);
}

/** Those that the value of an expression may come from, if it is a pointer. */
function holdersOf(node: Expression): Holder[] {
  if (node.type.kind === 'number' || node.type.kind === 'record') return [];
  switch (node.kind) {
    case 'group':
    case 'cast':
    case 'step':
      return holdersOf(node.operand);
    case 'address':
      return behind(node.operand);
    case 'binary':
    case 'assignment':
      return [node.left, node.right].flatMap(holdersOf);
    case 'choice':
      return [node.ifTrue, node.ifFalse].flatMap(holdersOf);
    case 'call':
      return [node.name];
    case 'statements': {
      const last = node.body.kind === 'block' ? node.body.body.at(-1) : undefined;
      return last?.kind === 'expression' && last.value ? holdersOf(last.value) : [];
    }
    default:
      return node.kind === 'name' || node.type.kind === 'array' ? behind(node) : [];
  }
}

/** The variables that are pointers without `const`, or whose value loses it on some path. */
export function writtenPointers(tree: Tree): Set<Holder> {
  const { nodes, definitions } = callsOf(tree);
  const sources = new Map<Holder, Holder[]>();
  const flow = (from: readonly Holder[], to: Holder): void => {
    if (from.length > 0) entryOf(sources, to, () => []).push(...from);
  };
  const declare = (variable: Variable): void => {
    const { type, isAddressed, storage } = variable;
    const isPlain = type.kind === 'pointer' && !isAddressed && storage !== 'static';
    if (!isPlain || allowsWriting(type)) flow([variable], anywhere);
  };

  function follow(node: Node, owner: string): void {
    if (node.kind === 'function') {
      node.parameters.forEach(declare);
      if (allowsWriting(node.result)) flow([node.name], anywhere);
    } else if (node.kind === 'declarator') {
      declare(node.variable);
      if (node.initial) flow(holdersOf(node.initial), node.variable);
    } else if (node.kind === 'return' && node.value) flow(holdersOf(node.value), owner);
    else if (node.kind === 'list') flow(node.items.flatMap(holdersOf), anywhere);
    else if (node.kind === 'cast' && allowsWriting(node.type))
      flow(holdersOf(node.operand), anywhere);
    else if (node.kind === 'assignment') {
      const left = ungrouped(node.left);
      const isOwn = left.kind === 'name' && left.variable?.storage !== 'program';
      flow(holdersOf(node.right), (isOwn && left.variable) || anywhere);
    } else if (node.kind === 'call') {
      const versions = node.callee.length > 0 ? definitions.get(node.name) : undefined;
      for (const [index, argument] of node.args.entries()) {
        const isRead = readers.test(node.name) || (node.name.startsWith('async_') && index > 0);
        const targets = versions?.flatMap(({ parameters }) => parameters[index] ?? []) ?? [];
        for (const target of targets) flow(holdersOf(argument), target);
        if (!isRead && (!versions || node.mayBeBuiltIn)) flow(holdersOf(argument), anywhere);
      }
    }
  }

  for (const [owner, all] of nodes) {
    for (const node of all) {
      if (node.kind === 'assembly')
        for (const { parameters } of definitions.get(owner) ?? []) flow(parameters, anywhere);
      else follow(node, owner);
    }
  }
  return closure<Holder>([anywhere], sources);
}
