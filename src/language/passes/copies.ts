/** Copies kernels for their twins, with those of their functions that need a copy too. */
import { callsOf } from '../analysis/calls.js';
import { bottomUp, closure } from '../graph.js';
import type { Code } from '../print.js';
import type { Twin } from '../signature.js';
import type { FunctionNode, Tree } from '../tree.js';
import { Unguardable, type Copy } from './copy.js';

/** All overloads of one name. */
interface Made {
  readonly copies: readonly Copy[];
  readonly text: Code;
}

/** Each function comes after those that it calls, and the kernel last. */
export type Parts = readonly Made[];

type MakeCopy = (copied: ReadonlySet<string>, owner: FunctionNode, isTwin: boolean) => Copy;

/** False if the function itself would do. */
const isNeeded = ({ copies }: Made): boolean => copies.some((one) => one.isNeeded);

/** Gives each kernel its twin's parts, or why it can have none. */
export function copyAll(
  tree: Tree,
  kernels: readonly string[],
  copy: MakeCopy,
): Map<string, Parts | string> {
  const { definitions, callees: all } = callsOf(tree);
  // An overload may call an earlier one, and without prototypes no later one. Their copies keep that order.
  const isChain = (name: string): boolean => {
    const declared = tree.functions.get(name) ?? [];
    return declared.length > 1 && declared.every(({ body }) => body);
  };
  const callees = new Map(
    Array.from(all, ([name, called]) => [
      name,
      [...called].filter((one) => one !== name || !isChain(name)),
    ]),
  );
  const below = (names: readonly string[]): Set<string> =>
    closure(
      names.flatMap((name) => callees.get(name) ?? []),
      callees,
    );
  const [copied, made] = [new Set<string>(), new Map<string, Made | string>()];
  function attempt(name: string, isTwin: boolean): Made | string {
    const refusal = Array.from(
      callees.get(name) ?? [],
      (callee) => made.get(callee) ?? 'it is recursive, or has overloads that call each other',
    ).find((one) => typeof one === 'string');
    if (refusal) return refusal;
    try {
      const copies = (definitions.get(name) ?? []).map((owner) => copy(copied, owner, isTwin));
      return { copies, text: copies.map((one) => one.text()) };
    } catch (error) {
      if (error instanceof Unguardable) return error.message;
      throw error;
    }
  }
  const wanted = below(kernels);
  for (const name of bottomUp(callees).filter((one) => wanted.has(one))) {
    const result = attempt(name, false);
    made.set(name, result);
    if (typeof result === 'string' || !isNeeded(result)) continue;
    copied.add(name);
    if (all.get(name)?.has(name)) made.set(name, attempt(name, false));
  }
  return new Map(
    kernels.map((kernel): [string, Parts | string] => {
      const [own, called] = [attempt(kernel, true), below([kernel])];
      if (typeof own === 'string') return [kernel, own];
      const helpers = [...copied].filter((name) => called.has(name));
      return [kernel, [...helpers.map((name) => made.get(name) as Made), own]];
    }),
  );
}

export const differs = (parts: Parts): boolean => parts.some(isNeeded);

/** The checks and the calls of `printf` in a twin. */
export function tablesOf(parts: Parts): Required<Pick<Twin, 'sites'>> & Pick<Twin, 'formats'> {
  const copies = parts.flatMap(({ copies }) => copies);
  const formats = copies.flatMap((one) => Object.entries(one.formats));
  return {
    sites: Object.fromEntries(copies.flatMap((one) => Object.entries(one.sites))),
    formats: formats.length > 0 ? Object.fromEntries(formats) : undefined,
  };
}

/** A function that several twins call stands once. */
export const textOf = (twins: readonly Parts[]): Code =>
  Array.from(new Set(twins.flat()), ({ text }) => text);
