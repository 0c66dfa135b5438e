/**
 * A stray load into a variable is a fault only once its value is used, and until then it waits in the
 * variable's shadow. Shadows cost time, so this finds the values that are sure to be used and need none.
 */
import { entryOf } from '../../../base/maps.js';
import { changesIn, type Loop } from '../../bounds/loops.js';
import { isFollowed } from '../../bounds/path.js';
import { closure } from '../../graph.js';
import { childrenOf, holderOf, nodesIn, ungrouped } from '../../tree.js';
import type { Expression, FunctionNode, Node, Statement, Variable } from '../../tree.js';

/** A declarator, or a change that is a statement of its own. */
interface Definition {
  readonly node: Node;
  readonly variable: Variable;
  /** None for `++` and `--`. */
  readonly value?: Expression;
  /** Whether nothing of the variable's earlier value is left. */
  readonly replaces: boolean;
}

function definitionOf(given: Node): Definition | undefined {
  const node = given.kind === 'expression' && given.value ? ungrouped(given.value) : given;
  const defining = (
    variable?: Variable,
    value?: Expression,
    replaces = false,
  ): Definition | undefined =>
    variable && isFollowed(variable) && /^(number|record)$/.test(variable.type.kind)
      ? { node, variable, value, replaces }
      : undefined;
  if (node.kind === 'declarator' && node.initial && node.initial.kind !== 'list')
    return defining(node.variable, node.initial, true);
  if (node === given) return undefined;
  if (node.kind === 'step') return defining(holderOf(node.operand));
  if (node.kind !== 'assignment') return undefined;
  const replaces = !node.operator && ungrouped(node.left).kind === 'name';
  return defining(holderOf(node.left), node.right, replaces);
}

/** The variables into which `definitions` can carry a stray load. */
function reachedBy(
  definitions: readonly Definition[],
  mayStray: (node: Node) => boolean,
): Set<Variable> {
  const [first, flows] = [[] as Variable[], new Map<Variable, Variable[]>()];
  for (const { variable, value } of definitions) {
    for (const part of value ? nodesIn(value) : []) {
      if (part.kind === 'name' && part.variable)
        entryOf(flows, part.variable, () => []).push(variable);
      else if (mayStray(part)) first.push(variable);
    }
  }
  return closure(first, flows);
}

/** The variables that an expression reads on every way through it. */
function surelyRead(node: Node): Variable[] {
  if (node.kind === 'name') return node.variable ? [node.variable] : [];
  if (node.kind === 'choice') return surelyRead(node.condition);
  if (node.kind === 'binary' && /^(&&|\|\|)$/.test(node.operator)) return surelyRead(node.left);
  if (node.kind === 'assignment' && holderOf(node.left)) return surelyRead(node.right);
  return node.kind === 'statements' ? [] : childrenOf(node).flatMap(surelyRead);
}

type Demanded = ReadonlySet<Variable>;

/** What is demanded where `break` and `continue` lead. */
interface Exits {
  readonly break: Demanded;
  readonly continue: Demanded;
  readonly depth: number;
}

const nothing: Demanded = new Set();
/** Each level of loops multiplies the work. */
const maxDepth = 5;

const both = (a: Demanded, b: Demanded): Demanded => new Set([...a].filter((one) => b.has(one)));

/** Goes through statements backwards, with the variables whose values are used on every way from there. */
class Demand {
  /** The definitions whose values are. */
  readonly used = new Set<Node>();

  constructor(private readonly suspects: ReadonlySet<Variable>) {}

  before(node: Node | undefined, after: Demanded, exits: Exits): Demanded {
    if (!node) return after;
    const definition = definitionOf(node);
    if (definition) return this.#defining(definition, after);
    const inner = (part: Statement | undefined): Demanded => this.before(part, after, exits);
    switch (node.kind) {
      case 'if':
        return this.#using(node.condition, both(inner(node.ifTrue), inner(node.ifFalse)));
      case 'for':
      case 'while':
      case 'do':
        return this.before(node.start, this.#looping(node, after, exits.depth + 1), exits);
      case 'switch':
        this.before(node.body, after, { ...exits, break: after });
        return this.#using(node.condition, nothing);
      case 'break':
      case 'continue':
        return exits[node.kind];
      case 'goto':
        return nothing;
      case 'return':
        return this.#using(node.value, nothing);
      case 'expression':
        return this.#using(node.value, after);
      case 'declarator':
        return this.#using(node.initial, after);
      default:
        return childrenOf(node).reduceRight((next, part) => this.before(part, next, exits), after);
    }
  }

  #defining({ node, variable, value, replaces }: Definition, after: Demanded): Demanded {
    const isUsed = after.has(variable);
    this.used[isUsed ? 'add' : 'delete'](node);
    const before = this.#using(value, after, isUsed);
    if (replaces && value && !surelyRead(value).includes(variable)) before.delete(variable);
    return before;
  }

  #using(node: Expression | undefined, after: Demanded, isUsed = true): Set<Variable> {
    // Statements inside an expression may leave it.
    const mayLeave = !!node && nodesIn(node).some(({ kind }) => kind === 'statements');
    const before = new Set(mayLeave ? nothing : after);
    if (!node) return before;
    for (const variable of changesIn(node).keys()) before.delete(variable);
    for (const variable of isUsed ? surelyRead(node) : [])
      if (this.suspects.has(variable)) before.add(variable);
    return before;
  }

  #looping({ kind, condition, step, body }: Loop, after: Demanded, depth: number): Demanded {
    let test: Demanded = this.#using(condition, depth > maxDepth ? nothing : after);
    for (;;) {
      const end = this.#using(step, test);
      const top = this.before(body, end, { break: after, continue: end, depth });
      const next = both(test, this.#using(condition, top));
      if (next.size === test.size) return kind === 'do' ? top : test;
      test = next;
    }
  }
}

export interface Shadows {
  readonly variables: ReadonlySet<Variable>;
  /** The declarators and assignments whose faults wait. All others count at once. */
  readonly waiting: ReadonlySet<Node>;
}

export function shadowsOf(owner: FunctionNode, mayStray: (node: Node) => boolean): Shadows {
  const all = nodesIn(owner).flatMap((node) => definitionOf(node) ?? []);
  const suspects = reachedBy(all, mayStray);
  const demand = new Demand(suspects);
  if (suspects.size > 0)
    demand.before(owner.body, nothing, { break: nothing, continue: nothing, depth: 0 });
  const waiting = all.filter(({ node }) => !demand.used.has(node));
  return {
    variables: reachedBy(waiting, mayStray),
    waiting: new Set(waiting.map(({ node }) => node)),
  };
}
