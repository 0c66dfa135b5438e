/**
 * An optimizer that sees all calls of a static function may put a kernel's local array into it, in place of
 * a parameter. This has such functions inlined, even against a `noinline`. Marking them as `used` would not do:
 * PoCL then keeps a copy, which ends the process as it loads if it asks for a work-item's place.
 */
import { callsOf } from '../analysis/calls.js';
import { isLocalPointer, spaceOf } from '../front/types.js';
import { closure } from '../graph.js';
import { replaced, type Code } from '../print.js';
import type { Node, Span, Tree } from '../tree.js';

const declaresLocal = (node: Node): boolean =>
  node.kind === 'declarator' && spaceOf(node.variable.type) === 'local';

/** The function, if a node calls one that takes local memory as a generic pointer. */
function losingSight(node: Node): string[] {
  if (node.kind !== 'call') return [];
  const isHidden = node.args.some(
    ({ type }, at) =>
      isLocalPointer(type) &&
      node.callee.some(({ parameters }) => !isLocalPointer(parameters[at]?.type)),
  );
  return isHidden ? [node.name] : [];
}

/** The attribute follows a parenthesis or a comma, unlike a parameter of that name. */
const isNoinline = (tokens: Tree['tokens'], at: number): boolean =>
  /^[(,](__)?noinline(__)?$/.test(`${tokens[at - 1]?.text}${tokens[at]?.text}`);

/** Undefined if no such function is left once those that must be inlined are. */
export function withLocalUsersInlined(tree: Tree): Code | undefined {
  const { tokens } = tree;
  const { definitions, kernels, nodes, callees, reaching } = callsOf(tree);
  const candidates = [...definitions.values()].flat().filter(({ isStatic, from, nameAt }) => {
    const words = tokens.slice(from, nameAt);
    return isStatic && !words.some(({ text }) => text.includes('always_inline'));
  });
  if (candidates.length === 0) return undefined;
  const called = closure(
    kernels.flatMap(({ name }) => (nodes.get(name)?.some(declaresLocal) ? name : [])),
    callees,
  );
  const seeing = reaching((node) => 'type' in node && isLocalPointer(node.type));
  const blind = closure([...nodes.values()].flat().flatMap(losingSight), callees);
  const chosen = candidates.filter(
    ({ name }) => called.has(name) && (seeing.has(name) || blind.has(name)),
  );
  if (chosen.length === 0) return undefined;
  const marks = new Map<number, readonly [Span, Code]>();
  for (const { name, from } of chosen) {
    marks.set(from, [{ from, to: from }, '__attribute__((always_inline))']);
    for (const { from, to, body } of tree.functions.get(name) ?? [])
      for (let at = from; at < (body?.from ?? to); at++)
        if (isNoinline(tokens, at)) marks.set(at, [{ from: at, to: at + 1 }, 'always_inline']);
  }
  return replaced(
    tokens,
    tree,
    [...marks.values()].sort(([a], [b]) => a.from - b.from),
  );
}
