/**
 * What clhost changes in a program. A few passes rewrite it in place, and only a program that needs one
 * of them is compiled from its tree. Guards and `printf` go into twins, which follow the program's text.
 * Load it with `import()`.
 */
import { parse } from '../front/parser.js';
import { printInPlace, tokensOf, type Code } from '../print.js';
import { madeToken, Mistake, Source, type Token } from '../reader/tokens.js';
import type { Tree } from '../tree.js';
import { withAsserts } from './assert.js';
import { withHandlesSpelled } from './handles.js';
import { hasBarriers, inLockstep } from './lockstep/index.js';
import { withVariablesShared } from './lockstep/shared-variables.js';

export { withAddressing } from './addressing.js';
export { withLocalUsersInlined } from './local-users.js';
export { orderedTwin, twinsOf, type TwinFacts, type Twins } from './twins.js';
export { withLocalWatched } from './unset-local/index.js';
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

const ignoring = (warnings: readonly string[]): string =>
  warnings.map((name) => `#pragma clang diagnostic ignored "-W${name}"\n`).join('');

/** Undefined if the program stays as it is. `more` are the passes that its driver or the checked mode needs. */
export function rewritten(
  given: Tree,
  isObject: boolean,
  more: readonly Pass[] = [],
): { tree: Tree; text: string } | undefined {
  let tree = given;
  for (const pass of [...passes, ...more]) {
    const changed = pass(tree, isObject);
    if (changed) tree = parse(tokensOf(changed));
  }
  if (tree === given) return undefined;
  return { tree, text: ignoring(unwarranted) + printInPlace(tree.tokens) };
}

/** Directives stay for the compiler, so the macros of twins are read as calls. */
function tokensOfText(text: string): Token[] {
  return text.split(/(?<!\\)\n/).flatMap((row, index) => {
    const place = { file: '<twins>', line: index + 1 };
    if (row.startsWith('#')) return row.startsWith('#line') ? [] : madeToken('pragma', row, place);
    return Array.from(new Source(row).tokens(), (one) => madeToken(one.kind, one.text, place));
  });
}

/** A program and its twins, with their barriers in lockstep. `source` stands in for the tree's own tokens. */
export function reshaped(tree: Tree, twins: string, source?: string): string | undefined {
  if (!hasBarriers(tree)) return undefined;
  const own = source === undefined ? tree.tokens : tokensOfText(source);
  let changed;
  try {
    const whole = twins ? parse([...own, ...tokensOfText(twins)]) : tree;
    const shared = withVariablesShared(whole);
    changed = inLockstep(shared ? parse(tokensOf(shared)) : whole) ?? shared;
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    // Twins may nest more deeply than the parser follows. They then count as refused by the compiler.
    return `#error ${error.message}`;
  }
  const warnings = [...unwarranted, 'sometimes-uninitialized', 'unused-label', 'unused-variable'];
  return changed === undefined ? undefined : ignoring(warnings) + printInPlace(changed);
}

/** Lines that take back macros, ahead of text in which those are expanded already. */
export const undefining = (macros: readonly string[]): string =>
  macros.map((name) => `#undef ${name}\n`).join('');
