/**
 * If a kernel stores to a local variable ahead of each load, as it does when all work-items clear a flag,
 * PoCL's optimizer makes the variable private. It leaves one alone whose address is compared.
 */
import { spaceOf } from '../../front/types.js';
import { replaced, type Code } from '../../print.js';
import { childrenOf, nodesIn } from '../../tree.js';
import type { FunctionNode, Node, Tree, Type, Variable } from '../../tree.js';

/** The optimizer splits an array into variables if it sees no more of its elements than this in use. */
const maxParts = 16;

const countOf = (type: Type): number =>
  type.kind === 'array' ? (type.length ?? 1) * countOf(type.of) : 1;

function isAtRisk(kernel: FunctionNode, variable: Variable): boolean {
  if (spaceOf(variable.type) !== 'local') return false;
  const isVarying = (node: Node): boolean =>
    node.kind === 'index' &&
    node.base.kind === 'name' &&
    node.base.variable === variable &&
    node.index.value === undefined;
  return countOf(variable.type) <= maxParts || !nodesIn(kernel).some(isVarying);
}

/** Undefined if no variable is at risk. */
export function withVariablesShared(tree: Tree): Code | undefined {
  const kernels = tree.body.filter(
    (node): node is FunctionNode => node.kind === 'function' && node.isKernel,
  );
  const marks = kernels.flatMap((kernel) =>
    (kernel.body ? childrenOf(kernel.body) : []).flatMap((statement) =>
      (statement.kind === 'declaration' ? statement.declarators : []).flatMap((one) => {
        if (one.kind !== 'declarator' || !isAtRisk(kernel, one.variable)) return [];
        // Nothing lies in the last page.
        const text = `__builtin_assume((size_t)&${one.variable.name} != (size_t)-4096);`;
        return [[{ from: statement.to, to: statement.to }, text] as const];
      }),
    ),
  );
  return marks.length > 0 ? replaced(tree.tokens, tree, marks) : undefined;
}
