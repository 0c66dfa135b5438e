/** The body of one function, which marks its stores to local memory and checks its loads. */
import { isLanes, isPure, reachesOf } from '../../analysis/memory.js';
import type { Change } from '../../bounds/loops.js';
import { around, code, replaced, type Code } from '../../print.js';
import { madeToken, type Token } from '../../reader/tokens.js';
import { targetOf, ungrouped } from '../../tree.js';
import type { Call, Expression, FunctionNode, Node, Statement } from '../../tree.js';
import { afterFusing } from '../fusing.js';
import { Faults } from '../guard/faults.js';
import { shadowsOf } from '../guard/shadows.js';
import { baseOf, isLocal, isPacked, pointsToLocal } from './places.js';
import { bitmap } from './support.js';

type Use = 'read' | 'write' | 'update' | 'address';

/** The atomic functions whose effect depends on what was there. */
const updates = /^atom(ic)?_(add|sub|inc|dec|min|max|and|or|xor|cmpxchg)$/;

/** The first work-item notes a copy for its whole group. */
const isFirst = '!(get_local_id(0) | get_local_id(1) | get_local_id(2))';

export class WatchedBody {
  readonly #prologue: string[] = [];
  readonly #faults: Faults;

  /** `watched` are the functions that take the bitmap, and `prototype` spells a declaration of one. */
  constructor(
    private readonly tokens: readonly Token[],
    private readonly watched: ReadonlySet<string>,
    private readonly owner: FunctionNode,
    private readonly prototype: (node: FunctionNode) => Code,
  ) {
    if (owner.isKernel) this.#prologue.push(bitmap);
    const shadows = shadowsOf(owner, (node) => isLocal(node) || pointsToLocal(node));
    this.#faults = new Faults(shadows, () => {
      const name = `clhost_unset${this.#prologue.length}`;
      this.#prologue.push(`ulong ${name} = 0;`);
      return name;
    });
  }

  text(): Code {
    const body = this.owner.body as Statement & { kind: 'block' };
    const from = afterFusing(this.tokens, body);
    const statements = body.body.map((one) => [one, this.#print(one)] as const);
    return replaced(this.tokens, body, [[{ from, to: from }, this.#prologue], ...statements]);
  }

  /** `part` is put to `use`, and its other children are read. */
  #around(node: Node, part?: Node, use?: Use): Code {
    return around(this.tokens, node, (one) => this.#print(one, one === part ? use : undefined));
  }

  /** A first token gives added code its line, and keeps a cast ahead of it from starting a vector literal. */
  #at({ from }: Node, added: Code): Code {
    return [madeToken('name', '__extension__', this.tokens[from] as Token), added];
  }

  #print(node: Node, use?: Use): Code {
    const faults = this.#faults;
    switch (node.kind) {
      case 'function':
        return this.prototype(node);
      case 'group':
        return this.#around(node, node.operand, use);
      case 'address':
        return this.#around(node, node.operand, 'address');
      case 'name':
      case 'index':
      case 'member':
      case 'dereference': {
        const place = this.#place(node, use ?? (node.type.kind === 'array' ? 'address' : 'read'));
        const value = use ? place : faults.using(node, place);
        return value === place ? place : this.#at(node, value);
      }
      case 'declarator': {
        const { variable, initial } = node;
        if (!initial || initial.kind === 'list') break;
        const value = faults.replacing(node, variable, () => this.#print(initial));
        return around(this.tokens, node, () => value);
      }
      case 'assignment':
      case 'step':
        return this.#change(node);
      case 'call':
        return isPure(node) ? this.#call(node) : faults.atOnce(() => this.#call(node));
      case 'statements':
        return faults.atOnce(() => this.#around(node));
    }
    return this.#around(node);
  }

  #change(node: Change): Code {
    const target = targetOf(node) as Expression;
    const inner = ungrouped(target);
    const isPlain = node.kind === 'assignment' && !node.operator;
    if (!isPlain || inner.kind !== 'name') {
      const change = (): Code => this.#around(node, target, isPlain ? 'write' : 'update');
      return this.#at(node, code`(${this.#faults.updating(node, inner, change)})`);
    }
    const value = this.#faults.replacing(node, inner.variable, () => this.#print(node.right));
    return around(this.tokens, node, (one) => (one === target ? this.#print(one, 'write') : value));
  }

  #place(node: Expression, use: Use): Code {
    const base = baseOf(node);
    const whole = base?.type.kind === 'pointer' || node.kind === 'dereference' ? undefined : base;
    if (use === 'address' || !isLocal(node)) return this.#around(node, whole, use);
    if (node.kind !== 'dereference' && !isLanes(node) && !isPacked(node))
      return code`${this.#noting(node, code`&${this.#around(node, whole, 'address')}`, use)}[0]`;
    // What holds it stands for it, or else its pointer does.
    if (whole) return this.#around(node, whole, use);
    return around(this.tokens, node, (one) =>
      one === base ? this.#noting(one, this.#print(one), use) : this.#print(one),
    );
  }

  /** Gives `pointer` again. `count` and `skipped` are in its elements. */
  #noting(node: Node, pointer: Code, use: Use, count: Code = 1, skipped: Code = 0): Code {
    const range = code`(clhost_bitmap, (size_t)clhost_p + ${skipped} * sizeof *clhost_p, ${count} * sizeof *clhost_p)`;
    const check = use === 'write' ? [] : [this.#faults.noting(code`clhost_is_set${range}`, 1), ';'];
    const mark = use === 'read' ? [] : code`clhost_mark${range};`;
    return this.#at(
      node,
      code`({ __auto_type clhost_p = ${pointer}; ${check} ${mark} clhost_p; })`,
    );
  }

  #call(node: Call): Code {
    const { name, args, callee, to } = node;
    if (callee.length > 0 && this.watched.has(name))
      return replaced(this.tokens, node, [
        ...args.map((one) => [one, this.#print(one)] as const),
        [{ from: to - 1, to: to - 1 }, [args.length > 0 ? ',' : [], 'clhost_bitmap']],
      ]);
    const reach = reachesOf(node)?.find(({ pointer }) => pointsToLocal(args[pointer] as Node));
    if (!reach) return this.#around(node);
    const { pointer, isWrite, elements, index, step = 1, count } = reach;
    const use = updates.test(name) ? 'update' : isWrite ? 'write' : 'read';
    const length = count === undefined ? elements : `clhost_n * ${isFirst}`;
    const skipped = index === undefined ? 0 : `clhost_n * ${step}`;
    // The argument that gives either is needed twice.
    const held = args[index ?? count ?? -1];
    const call = around(this.tokens, node, (one) => {
      if (one === args[pointer]) return this.#noting(one, this.#print(one), use, length, skipped);
      return one === held ? 'clhost_n' : this.#print(one);
    });
    return held
      ? this.#at(node, code`({ size_t clhost_n = ${this.#print(held)}; ${call}; })`)
      : call;
  }
}
