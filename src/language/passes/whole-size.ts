/** Whether a program can take the macro of ../whole-size.ts. */
import { callsOf } from '../analysis/calls.js';
import type { Node, Tree } from '../tree.js';

const noticing = /^get_global_(id|size|offset)$/;

/** It must ask for the size of its range, and be unable to notice that macro or the third dimension. */
export function suitsWholeSize(tree: Tree, macros: readonly string[]): boolean {
  if ([...macros, ...tree.functions.keys()].some((name) => noticing.test(name))) return false;
  const { reaching } = callsOf(tree);
  const notices = (node: Node): boolean =>
    node.kind === 'call' && noticing.test(node.name) && !((node.args[0]?.value ?? 2n) < 2n);
  const asks = (node: Node): boolean => node.kind === 'call' && node.name === 'get_global_size';
  return reaching(asks).size > 0 && reaching(notices).size === 0;
}
