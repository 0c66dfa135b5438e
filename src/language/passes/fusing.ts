/**
 * The pragmas outside functions that say whether `a * b + c` may be rounded once. Each holds until the next,
 * so the copy of a function, which stands elsewhere, needs the one that held for the function.
 */
import { entryOf } from '../../base/maps.js';
import { isOwnName } from '../analysis/calls.js';
import type { Code } from '../print.js';
import { madeToken, type Token } from '../reader/tokens.js';
import type { Span, Tree } from '../tree.js';

interface Fusing {
  readonly at: number;
  /** None for clang's own pragmas, which cannot be taken back. */
  readonly state: string | undefined;
}

const isFusing = ({ kind, text }: Token): boolean =>
  kind === 'pragma' && /FP_CONTRACT|clang fp|float_control/.test(text);

const known = new WeakMap<Tree, readonly Fusing[]>();

function fusingsOf(tree: Tree): readonly Fusing[] {
  const isOutside = (at: number): boolean =>
    !tree.body.some(({ from, to }) => from <= at && at < to);
  return entryOf(known, tree, () =>
    tree.tokens.flatMap((token, at) =>
      isFusing(token) && isOutside(at)
        ? { at, state: /FP_CONTRACT\s+(ON|OFF|DEFAULT)\b/.exec(token.text)?.[1] }
        : [],
    ),
  );
}

/** Whether `fusingAt` serves for each function. */
export function canRepeatFusing(tree: Tree): boolean {
  const first = tree.body.find((node) => node.kind === 'function' && !isOwnName(node.name));
  const all = fusingsOf(tree);
  return all.every(({ state }) => state) || all.every(({ at }) => at < (first?.from ?? 0));
}

/** The pragma that holds at a token. Empty if the program has none to repeat. */
export function fusingAt(tree: Tree, position: number): Code {
  const all = fusingsOf(tree);
  if (all.length === 0 || !all.every(({ state }) => state)) return [];
  const state = all.findLast(({ at }) => at < position)?.state ?? 'DEFAULT';
  return madeToken('pragma', `#pragma OPENCL FP_CONTRACT ${state}`, tree.tokens[position] as Token);
}

/** Where a block goes on behind its `{` and its own pragmas of this kind, which nothing may precede. */
export function afterFusing(tokens: readonly Token[], { from }: Span): number {
  let at = from + 1;
  while (isFusing(tokens[at] as Token)) at++;
  return at;
}
