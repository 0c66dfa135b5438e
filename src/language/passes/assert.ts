/**
 * Each function that can reach an assert gets the record as a parameter. Where a work-item may end
 * early, each also gets its state, and looks at that after every call that may have ended it. The state
 * is 0 if the work-item must go on after a failure, 1 if it may end, and 2 once it has.
 */
import { callsOf } from '../analysis/calls.js';
import { assertFunction, factsOfKernels } from '../analysis/facts.js';
import { isVoid } from '../front/types.js';
import { around, code, replaced, type Code } from '../print.js';
import { recordParameter, type Feature } from '../signature.js';
import {
  ungrouped,
  type Call,
  type Expression,
  type FunctionNode,
  type Node,
  type Span,
  type Tree,
} from '../tree.js';
import { endOfList } from './copy.js';
import { afterFusing } from './fusing.js';

/** Other work-items or kernels may wait for one that uses these, so it must go on. */
const awaited: readonly Feature[] = ['barrier', 'group', 'atomic', 'pipe', 'channel', 'enqueue'];

function withoutVoid(expression: Expression): Expression {
  const node = ungrouped(expression);
  return node.kind === 'cast' && isVoid(node.type) ? withoutVoid(node.operand) : node;
}

/** The assert that a statement consists of, if it does. */
function assertIn(node: Node): Call | undefined {
  const value = node.kind === 'expression' && node.value ? withoutVoid(node.value) : undefined;
  return value?.kind === 'call' && value.name === assertFunction ? value : undefined;
}

const isRecord = (node: Node | undefined): boolean =>
  node?.kind === 'name' && node.name === recordParameter;

/** `isObject`: other objects may call its functions. Undefined if nothing asserts. */
export function withAsserts(tree: Tree, isObject: boolean): Code | undefined {
  const { tokens } = tree;
  const calls = callsOf(tree);
  const asserting = calls.reaching(isRecord);
  if (asserting.size === 0) return undefined;
  const facts = factsOfKernels(tree);
  const mayEnd = (name: string): boolean =>
    facts.get(name)?.uses.every((feature) => !awaited.includes(feature)) ?? false;
  const stating = calls.reaching((node) => !!assertIn(node));
  const ending = [...stating].some(mayEnd) ? stating : new Set<string>();
  // What is called from outside the source starts a state of its own.
  const isRoot = (name: string): boolean =>
    !!tree.functions.get(name)?.some(({ isKernel }) => isKernel) ||
    (isObject && !tree.functions.get(name)?.some(({ isStatic }) => isStatic));
  const takesState = (name: string): boolean => ending.has(name) && !isRoot(name);

  function head(node: FunctionNode): [Span, Code][] {
    const { name, nameAt, parameters, isKernel } = node;
    const lacksRecord = parameters.at(-1)?.name !== recordParameter;
    const added = [
      ...(lacksRecord ? [`__global uint *${recordParameter}`] : []),
      ...(takesState(name) ? ['__private uchar *clhost_s'] : []),
    ];
    // This changes the symbol, so that a call from another object, which passes no record, fails to link.
    const mark = lacksRecord && isObject && !isKernel ? '__attribute__((overloadable))' : '';
    const list = added.map((text, index) => (index + parameters.length > 0 ? `, ${text}` : text));
    return [
      [{ from: nameAt, to: nameAt }, mark],
      [endOfList(node), [list, ')']],
    ];
  }

  function definition(node: FunctionNode): Code {
    const { name, body } = node;
    if (body?.kind !== 'block') return replaced(tokens, node, head(node));
    const from = afterFusing(tokens, body);
    const opening = tokens.slice(body.from, from);
    const inside = replaced(
      tokens,
      { from, to: body.to - 1 },
      body.body.map((one) => [one, print(one)]),
    );
    const start = isRoot(name)
      ? `uchar clhost_own = ${Number(mayEnd(name))}; __private uchar *clhost_s __attribute__((unused)) = &clhost_own;`
      : '';
    const whole = ending.has(name)
      ? code`${opening} ${start} ${inside} clhost_e: __attribute__((unused)); }`
      : code`${opening} ${inside} }`;
    return replaced(tokens, node, [...head(node), [body, whole]]);
  }

  function call(node: Call): Code {
    const { name, args, to } = node;
    const added = [
      ...(isRecord(args.at(-1)) ? [] : [recordParameter]),
      ...(takesState(name) ? ['clhost_s'] : []),
    ];
    const list = added.map((text, index) => (index + args.length > 0 ? `, ${text}` : text));
    const whole = replaced(tokens, node, [
      ...args.map((one) => [one, print(one)] as const),
      [{ from: to - 1, to: to - 1 }, list],
    ]);
    if (!takesState(name)) return whole;
    const leave = 'if (*clhost_s > 1) goto clhost_e;';
    // Without `__extension__`, the parenthesis would start a vector literal in `(int4)f(x).y`.
    return node.callee.every(({ result }) => isVoid(result))
      ? code`({ ${whole}; ${leave} })`
      : code`__extension__ ({ __auto_type clhost_r = ${whole}; ${leave} clhost_r; })`;
  }

  function print(node: Node): Code {
    if (node.kind === 'function' && asserting.has(node.name)) return definition(node);
    if (node.kind === 'call' && node.callee.length > 0 && asserting.has(node.name))
      return call(node);
    const stated = ending.size > 0 && assertIn(node);
    if (stated)
      return code`{ if (!${print(stated)} && *clhost_s) { *clhost_s = 2; goto clhost_e; } }`;
    return around(tokens, node, print);
  }

  return around(tokens, tree, print);
}
