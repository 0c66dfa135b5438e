/**
 * An optimizer that sees all calls of a static function may put a kernel's local array into it, in place of
 * a parameter. This marks such functions as used from elsewhere, so that they keep their parameters.
 */
import { callsOf } from '../analysis/calls.js';
import { pointeeOf, spaceOf } from '../front/types.js';
import { closure } from '../graph.js';
import { replaced, type Code } from '../print.js';
import type { Node, Tree, Type } from '../tree.js';

function isLocalPointer(type: Type | undefined): boolean {
  const item = type && pointeeOf(type);
  return !!item && spaceOf(item) === 'local';
}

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

/** Undefined if no such function is left once those that must be inlined are. */
export function withParametersKept(tree: Tree): Code | undefined {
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
  const marks = candidates
    .filter(({ name }) => called.has(name) && (seeing.has(name) || blind.has(name)))
    .sort((a, b) => a.from - b.from)
    .map(({ from }) => [{ from, to: from }, '__attribute__((used))'] as const);
  return marks.length > 0 ? replaced(tokens, tree, marks) : undefined;
}
