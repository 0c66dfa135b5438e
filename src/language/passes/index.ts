/**
 * What clhost changes in a program. A few passes rewrite it in place, and only a program that needs one
 * of them is compiled from its tree. Guards and `printf` go into twins, which follow the program's text.
 * Load it with `import()`.
 */
import { parse } from '../front/parser.js';
import { printInPlace, tokensOf, type Code } from '../print.js';
import type { Tree } from '../tree.js';
import { withAddressing } from './addressing.js';
import { withAsserts } from './assert.js';
import { withHandlesSpelled } from './handles.js';

export { orderedTwin, twinsOf, type TwinFacts, type Twins } from './twins.js';
export { suitsWholeSize } from './whole-size.js';

/** Undefined if it changes nothing. */
type Pass = (tree: Tree, isObject: boolean) => Code | undefined;

const passes: readonly Pass[] = [withHandlesSpelled, withAsserts];

/** A compiler spares the expansions of macros the first of these, and a function that an assert ends has no result. */
const unwarranted = [
  'parentheses-equality',
  'unused-value',
  'constant-logical-operand',
  'tautological-compare',
  'self-assign',
  'unused-function',
  'return-type',
];

/** Undefined if the program stays as it is. */
export function rewritten(
  given: Tree,
  isObject: boolean,
  needsAddressing = false,
): { tree: Tree; text: string } | undefined {
  let tree = given;
  for (const pass of needsAddressing ? [...passes, withAddressing] : passes) {
    const changed = pass(tree, isObject);
    if (changed) tree = parse(tokensOf(changed));
  }
  if (tree === given) return undefined;
  const pragmas = unwarranted.map((name) => `#pragma clang diagnostic ignored "-W${name}"\n`);
  return { tree, text: pragmas.join('') + printInPlace(tree.tokens) };
}

/** Lines that take back macros, ahead of text in which those are expanded already. */
export const undefining = (macros: readonly string[]): string =>
  macros.map((name) => `#undef ${name}\n`).join('');
