/**
 * Gives each kernel that has barriers the one shape that a driver cannot get wrong as it turns them into
 * loops over work-items. Every work-item reaches every barrier, each loop around one has a single way out,
 * at its end, and all else stands under a condition that seems to differ between work-items.
 */
import { callsOf } from '../../analysis/calls.js';
import { closure, reversed } from '../../graph.js';
import { around, replaced, type Code } from '../../print.js';
import { nodesIn, type FunctionNode, type Node, type Tree } from '../../tree.js';
import { endOfList } from '../copy.js';
import { Body, copyPrefix } from './body.js';
import { isPlain } from './plain.js';

const isBarrier = (node: Node): boolean =>
  node.kind === 'call' &&
  node.callee.length === 0 &&
  /^(barrier$|(work|sub)_group_)/.test(node.name);

const kernelStart = [
  // It is zero, but a compiler cannot tell that all work-items agree on it.
  'int clhost_to = -(get_local_id(0) >= get_local_size(0));',
  // The optimizer would make a private variable of a plain `local int`.
  '__local int clhost_box[2]; __local int *clhost_vote = clhost_box + (get_local_size(0) >> 31);',
  'uint clhost_site = 0;',
];

export const hasBarriers = (tree: Tree): boolean => callsOf(tree).reaching(isBarrier).size > 0;

/** Undefined if all kernels can stay as they are. Other functions stay too, and kernels call copies of them. */
export function inLockstep(tree: Tree): Code | undefined {
  const nodes = new Map(Array.from(tree.functions, ([name, all]) => [name, all.flatMap(nodesIn)]));
  const calledBy = (node: Node): string[] =>
    node.kind === 'call' && node.callee.length > 0 ? [node.name] : [];
  const callees = new Map(Array.from(nodes, ([name, all]) => [name, all.flatMap(calledBy)]));
  const below = ({ name }: FunctionNode): string[] => [
    ...closure(callees.get(name) ?? [], callees),
  ];
  const waiting = closure(
    [...nodes].flatMap(([name, all]) => (all.some(isBarrier) ? name : [])),
    reversed(callees),
  );
  const waits = (node: Node): boolean =>
    isBarrier(node) || calledBy(node).some((name) => waiting.has(name));
  const kernels = [...tree.functions.values()].flat().filter((node) => {
    if (!node.isKernel || !node.body || !waiting.has(node.name)) return false;
    return !isPlain(
      node.body,
      below(node).flatMap((name) => nodes.get(name) ?? []),
      waits,
    );
  });
  if (kernels.length === 0) return undefined;
  const called = new Set(kernels.flatMap(below));
  const { tokens } = tree;

  /** `from` is where its specifiers start. */
  function copyOf(node: Node, from: number): Code {
    if (node.kind !== 'function' || !called.has(node.name) || !waiting.has(node.name)) return [];
    const { name, nameAt, parameters, isKernel, isStatic, body } = node;
    const front = tokens
      .slice(from, nameAt)
      .filter(({ text }) => isStatic || !/^(__)?inline(__)?$/.test(text));
    return [
      isKernel ? 'void' : front,
      copyPrefix + name,
      tokens.slice(nameAt + 1, endOfList(node).from),
      `${parameters.length > 0 ? ',' : ''} int clhost_to, __local int *clhost_vote, uint clhost_site)`,
      isKernel ? [] : tokens.slice(node.list.to, body?.from ?? node.to),
      body ? new Body([...tokens], node, waits).text([]) : ';',
    ];
  }

  function own(node: FunctionNode): Code {
    if (!node.body || !kernels.includes(node)) return replaced(tokens, node);
    return replaced(tokens, node, [
      [node.body, new Body([...tokens], node, waits).text(kernelStart)],
    ]);
  }

  return around(tokens, tree, (node) =>
    node.kind === 'function'
      ? [own(node), copyOf(node, node.from)]
      : [
          replaced(tokens, node),
          node.kind === 'declaration' ? node.declarators.map((one) => copyOf(one, node.from)) : [],
        ],
  );
}
