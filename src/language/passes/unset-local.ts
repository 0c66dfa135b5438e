/**
 * For the checked mode: finds reads of local memory that nothing has stored to. Oclgrind's starts as zeros,
 * which hides them, and its own search for them fails right kernels that use `float3`, padding or `frexp`.
 *
 * Each store marks its words in a bitmap of the work-group. A read of words that all lack a mark first loads
 * from `unsetAddress`, which Oclgrind logs with its line and work-item. That load only feeds the read's
 * address, so the optimizer drops both if the value is not used. Words may share a mark, which can hide a
 * fault but never makes one.
 */
import { callsOf } from '../analysis/calls.js';
import { isLanes, reachesOf } from '../analysis/memory.js';
import { isOpaque, pointeeOf, spaceOf } from '../front/types.js';
import { around, code, replaced, type Code } from '../print.js';
import { madeToken, type Token } from '../reader/tokens.js';
import { unsetAddress } from '../record.js';
import { targetOf, ungrouped } from '../tree.js';
import type { Call, Expression, FunctionNode, Node, Span, Tree } from '../tree.js';
import { endOfList } from './copy.js';
import { afterFusing } from './fusing.js';

type Use = 'read' | 'write' | 'update' | 'address';

const bitmapWords = 512;
const marks = bitmapWords * 32;
/** One more word follows the bitmap. Nothing stores to it, so to load from it is no race. */
const spare = `(__local uchar *)(bitmap + ${bitmapWords})`;
/** Each object of local memory has its number above bit 48 of its addresses. This spreads them evenly. */
const spread = Math.round(marks / Math.E);

/** The marks are atomic, or Oclgrind would report races for them. */
const eachMark = (statement: string): string => `
  for (ulong word = at / 4; word < (at + bytes + 3) / 4 && word - at / 4 < ${marks}; word++) {
    uint mark = (word + (at >> 48) * ${spread}) % ${marks};
    ${statement};
  }`;

const support = `
void clhost_mark(__local uint *bitmap, ulong at, ulong bytes) {
  ${eachMark('atomic_or(bitmap + mark / 32, 1u << mark % 32)')}
}
__attribute__((pure, noinline)) __local uchar *clhost_probe(__local uint *bitmap, ulong at, ulong bytes) {
  ${eachMark(`if (atomic_or(bitmap + mark / 32, 0) >> mark % 32 & 1) return ${spare}`)}
  return bytes ? (__local uchar *)${unsetAddress}UL : ${spare};
}`;

/** The atomic functions whose effect depends on what was there. */
const updates = /^atom(ic)?_(add|sub|inc|dec|min|max|and|or|xor|cmpxchg)$/;

/** The first work-item notes a copy for its whole group. */
const isFirst = '!(get_local_id(0) | get_local_id(1) | get_local_id(2))';

/** What it indexes, dereferences or takes a member of. */
function baseOf(node: Node): Expression | undefined {
  if (node.kind === 'dereference') return node.operand;
  return node.kind === 'member' || node.kind === 'index' ? node.base : undefined;
}

/** Whether it names local memory. A value that comes from there may have the same type. */
function isLocal(node: Node): boolean {
  if (!('type' in node) || spaceOf(node.type) !== 'local') return false;
  const inner = ungrouped(node);
  const base = baseOf(inner);
  return base ? base.type.kind === 'pointer' || isLocal(base) : inner.kind === 'name';
}

function pointsToLocal(node: Node): boolean {
  const item = 'type' in node && pointeeOf(node.type);
  return !!item && spaceOf(item) === 'local';
}

/** Whether it is a part of a packed struct, so that a pointer to it may be misaligned. */
function isPacked(expression: Expression): boolean {
  const node = ungrouped(expression);
  if (node.kind === 'member' && node.type.isAltered) return true;
  const base = baseOf(node);
  return !!base && base.type.kind !== 'pointer' && isPacked(base);
}

/** Undefined if it uses no local memory, or may store there unseen. */
export function withLocalWatched(tree: Tree): Code | undefined {
  const { tokens } = tree;
  const { definitions, kernels, nodes, reaching } = callsOf(tree);
  const watched = reaching((node) => isLocal(node) || pointsToLocal(node));
  const isOwn = (node: Call): boolean => node.callee.length > 0 && definitions.has(node.name);
  function hides(node: Node): boolean {
    if (node.kind !== 'call') return isOpaque(baseOf(node)?.type, /^$/);
    if (!isOwn(node)) return node.args.some(pointsToLocal) && !reachesOf(node);
    const lacksBitmap = node.mayBeBuiltIn || kernels.some(({ name }) => name === node.name);
    return watched.has(node.name) && lacksBitmap;
  }
  if (watched.size === 0 || [...nodes.values()].some((all) => all.some(hides))) return undefined;

  /** Gives `pointer` again. `skipped` and `count` are in its elements. */
  function noting(node: Node, pointer: Code, use: Use, count: Code = 1, skipped: Code = 0): Code {
    const range = code`(clhost_bitmap, (size_t)clhost_p + ${skipped} * sizeof *clhost_p, ${count} * sizeof *clhost_p)`;
    // No range has four dimensions, but the optimizer does not know that this adds zero.
    const probe = code`clhost_p += (int)*clhost_probe${range} * (get_work_dim() / 4);`;
    const steps = [use === 'write' ? [] : probe, use === 'read' ? [] : code`clhost_mark${range};`];
    // This token gives the line, and keeps a cast ahead of it from starting a vector literal.
    const start = madeToken('name', '__extension__', tokens[node.from] as Token);
    return code`${start} ({ __auto_type clhost_p = ${pointer}; ${steps} clhost_p; })`;
  }

  function builtIn(node: Call): Code {
    const reach = reachesOf(node)?.find(({ pointer }) => pointsToLocal(node.args[pointer] as Node));
    if (!reach) return around(tokens, node, print);
    const { pointer, isWrite, elements, index, step = 1, count } = reach;
    const use = updates.test(node.name) ? 'update' : isWrite ? 'write' : 'read';
    const length = count === undefined ? elements : `clhost_n * ${isFirst}`;
    const skipped = index === undefined ? 0 : `clhost_n * ${step}`;
    // The argument that gives either is needed twice.
    const held = node.args[index ?? count ?? -1];
    const call = around(tokens, node, (one) => {
      if (one === node.args[pointer]) return noting(one, print(one), use, length, skipped);
      return one === held ? 'clhost_n' : print(one);
    });
    return held ? code`__extension__ ({ size_t clhost_n = ${print(held)}; ${call}; })` : call;
  }

  function func(node: FunctionNode): Code {
    const { body, isKernel, parameters } = node;
    const added = code`${parameters.length > 0 ? ',' : []} __local uint *clhost_bitmap)`;
    const parts: [Span, Code][] = isKernel ? [] : [[endOfList(node), added]];
    if (body?.kind === 'block') {
      const from = afterFusing(tokens, body);
      const bitmap = `__local uint clhost_bitmap[${bitmapWords + 1}];`;
      if (isKernel) parts.push([{ from, to: from }, bitmap]);
      for (const statement of body.body) parts.push([statement, print(statement)]);
    }
    return replaced(tokens, node, parts);
  }

  function place(node: Expression, use: Use): Code {
    const base = node.kind === 'group' ? node.operand : baseOf(node);
    const whole = node.kind === 'group' || base?.type.kind !== 'pointer' ? base : undefined;
    const spelled = (how: Use): Code =>
      around(tokens, node, (child) => print(child, child === whole ? how : undefined));
    if (use === 'address') return spelled(use);
    if (node.kind !== 'group' && !isLanes(node) && !isPacked(node))
      return code`${noting(node, code`&${spelled('address')}`, use)}[0]`;
    // It has no address of its own, so what holds it stands for it.
    return whole ? spelled(use) : around(tokens, node, (one) => noting(one, print(one), use));
  }

  function print(node: Node, use?: Use): Code {
    if (node.kind === 'function')
      return watched.has(node.name) ? func(node) : replaced(tokens, node);
    if (node.kind === 'call' && !isOwn(node)) return builtIn(node);
    if (node.kind === 'call' && watched.has(node.name)) {
      const end = { from: node.to - 1, to: node.to - 1 };
      return replaced(tokens, node, [
        ...node.args.map((one) => [one, print(one)] as const),
        [end, [node.args.length > 0 ? ',' : [], 'clhost_bitmap']],
      ]);
    }
    if ('type' in node && isLocal(node))
      return place(node, use ?? (node.type.kind === 'array' ? 'address' : 'read'));
    const target = targetOf(node);
    const change = node.kind === 'assignment' && !node.operator ? 'write' : 'update';
    return around(tokens, node, (child) =>
      print(child, node.kind === 'address' ? 'address' : child === target ? change : undefined),
    );
  }

  return [support, around(tokens, tree, print)];
}
