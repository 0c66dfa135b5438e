/** What the text of a loop tells: which variables it changes, and whether one of them counts its turns. */
import { entryOf } from '../../base/maps.js';
import { callsOf } from '../analysis/calls.js';
import { bitsIn, isInteger, isSigned } from '../front/types.js';
import { holderOf, nodesIn, targetOf, ungrouped } from '../tree.js';
import type { Expression, Node, NumberType, Statement, Tree, Variable } from '../tree.js';
import { isFollowed } from './path.js';

export type Loop = Extract<Statement, { step?: Expression }>;
export type Change = Extract<Expression, { kind: 'step' | 'assignment' }>;

const changes = new WeakMap<Node, Map<Variable, Change[]>>();

/** The variables that some code changes, and where. */
export function changesIn(root: Node): ReadonlyMap<Variable, readonly Change[]> {
  return entryOf(changes, root, () => {
    const found = new Map<Variable, Change[]>();
    for (const node of nodesIn(root)) {
      const target = targetOf(node);
      const variable = target && holderOf(target);
      if (variable) entryOf(found, variable, () => []).push(node as Change);
    }
    return found;
  });
}

/** The operator and the operand of `i += n`, `i = i + n` or `i++`. */
export function formOf(change: Change): { operator: string; by?: Expression } {
  if (change.kind === 'step') return { operator: change.operator };
  const right = ungrouped(change.right);
  const isLong = !change.operator && right.kind === 'binary' && right.left.kind === 'name';
  return isLong && right.left.variable === holderOf(change.left)
    ? { operator: right.operator, by: right.right }
    : { operator: change.operator, by: right };
}

/** The operands of a chain such as `a, b, c`. */
export function chainOf(operator: ',' | '&&', expression?: Expression): Expression[] {
  const node = expression && ungrouped(expression);
  if (node?.kind !== 'binary' || node.operator !== operator) return node ? [node] : [];
  return [...chainOf(operator, node.left), ...chainOf(operator, node.right)];
}

/** The statements of a loop's body that each whole turn runs. */
export function alwaysRunIn(body: Statement): readonly Statement[] {
  if (nodesIn(body).some(({ kind }) => kind === 'continue')) return [];
  return body.kind === 'block' ? body.body : [body];
}

export interface Turn {
  readonly changed: ReadonlyMap<Variable, readonly Change[]>;
  readonly declared: ReadonlySet<Variable>;
  /** Whether an expression gives the same in each turn as before the first, and has no effect. */
  readonly isSteady: (root: Node) => boolean;
}

const turns = new WeakMap<Loop, Turn>();

export function turnOf(loop: Loop): Turn {
  return entryOf(turns, loop, () => {
    const changed = new Map<Variable, Change[]>();
    for (const part of [loop.condition, loop.step, loop.body])
      for (const [variable, list] of part ? changesIn(part) : [])
        entryOf(changed, variable, () => []).push(...list);
    const declared = new Set(
      nodesIn(loop.body).flatMap((node) => (node.kind === 'declarator' ? node.variable : [])),
    );
    function isFixed(node: Node): boolean {
      if (node.kind === 'call') return node.name.startsWith('get_') && node.callee.length === 0;
      if (node.kind === 'member') return !node.isArrow;
      if (node.kind !== 'name') return /^(literal|group|cast|binary|unary|size)$/.test(node.kind);
      const { variable, value } = node;
      if (!variable || value !== undefined) return true;
      return isFollowed(variable) && !changed.has(variable) && !declared.has(variable);
    }
    return { changed, declared, isSteady: (root) => nodesIn(root).every(isFixed) };
  });
}

/** A loop that goes on only while `counter < bound` or the like, and ends each turn by moving the counter that way. */
export interface Counting {
  readonly counter: Expression & { readonly variable: Variable; readonly type: NumberType };
  readonly bound: Expression;
  readonly isUpward: boolean;
  /** Whether the counter may equal the bound. */
  readonly isInclusive: boolean;
  /** None for `++` and `--`. */
  readonly stride: Expression | undefined;
}

export function countingOf(loop: Loop): Counting | undefined {
  const { kind, condition, step, body } = loop;
  const { changed, isSteady } = turnOf(loop);
  const last = alwaysRunIn(body).at(-1);
  const ending = [
    ...chainOf(',', step),
    ...chainOf(',', last?.kind === 'expression' ? last.value : undefined),
  ];
  function counting(side: Expression, operator: string, bound: Expression): Counting | undefined {
    const counter = ungrouped(side);
    const variable = counter.kind === 'name' ? counter.variable : undefined;
    if (!variable || !isFollowed(variable)) return undefined;
    const { type } = variable;
    const [change, other] = changed.get(variable) ?? [];
    if (!change || other || !isInteger(type) || type.isLoose || bitsIn(type) < 32) return undefined;
    // What follows it in the body would see the counter past its bound.
    if (change !== ending.at(-1) && !chainOf(',', step).includes(change)) return undefined;
    const { operator: sign, by: stride } = formOf(change);
    const isUpward = operator.startsWith('<');
    const isFit = (part = bound): boolean => isInteger(part.type) && isSteady(part);
    if (sign !== (isUpward ? '+' : '-') || !isFit() || !isFit(stride)) return undefined;
    const isInclusive = operator.endsWith('=');
    return { counter: { ...counter, variable, type }, bound, isUpward, isInclusive, stride };
  }
  for (const test of kind === 'do' ? [] : chainOf('&&', condition)) {
    if (test.kind !== 'binary' || !/^[<>]=?$/.test(test.operator)) continue;
    const { left, operator, right } = test;
    const mirrored = (operator.startsWith('<') ? '>' : '<') + operator.slice(1);
    const found = counting(left, operator, right) ?? counting(right, mirrored, left);
    if (found) return found;
  }
  return undefined;
}

const isGroupCall = (node: Node): boolean =>
  node.kind === 'call' && /barrier|(work|sub|wait)_group_/.test(node.name);
const waiting = new WeakMap<Tree, ReadonlySet<string>>();

/** Whether all work-items of a group must take the same way through a loop, as it has a barrier or the like. */
export function isShared(tree: Tree, loop: Loop): boolean {
  const functions = entryOf(waiting, tree, () => callsOf(tree).reaching(isGroupCall));
  return nodesIn(loop).some(
    (node) => isGroupCall(node) || (node.kind === 'call' && functions.has(node.name)),
  );
}

/** Whether the zero of a stray load could keep a loop from ending. A guard then breaks out of it. */
export function maySpin(tree: Tree, loop: Loop): boolean {
  const counting = countingOf(loop);
  const isFinite =
    !!counting &&
    (counting.stride?.value ?? Number(!counting.stride)) > 0 &&
    (!counting.isInclusive || isSigned(counting.counter.type));
  return !isFinite && loop.condition?.value !== 0n && !isShared(tree, loop);
}
