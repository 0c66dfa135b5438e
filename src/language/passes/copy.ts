/** The copy of one function for a twin. It calls the copies of others, and prints into the record. */
import { isOwnName } from '../analysis/calls.js';
import { around, code, listed, replaced, type Code } from '../print.js';
import type { Token } from '../reader/tokens.js';
import { recordParameter, twinPrefix, type Format, type Site } from '../signature.js';
import type { Call, Expression, FunctionNode, Node, Span, Statement, Tree } from '../tree.js';
import { afterFusing, fusingAt } from './fusing.js';
import { printing, type PrintfCall } from './printf.js';

/** The message tells why, and completes "It is not guarded, because...". */
export class Unguardable extends Error {}

/** What the copies of one kind share. */
export interface Family {
  readonly movesAsIntegers: boolean;
  readonly tree: Tree;
  /** What their names start with. */
  readonly prefix: string;
  /** The functions that have a copy. It has all callees by the time that their caller is copied. */
  readonly copied: ReadonlySet<string>;
  /** The calls of `printf` that go to the record. */
  readonly printed: ReadonlyMap<Node, PrintfCall>;
}

/** The last token of a function's list, with the `void` before it if that is all. */
export function endOfList({ list, parameters }: FunctionNode): Span {
  return { from: parameters.length > 0 ? list.to - 1 : list.from + 1, to: list.to };
}

export class Copy {
  /** False while the function itself would do. */
  isNeeded = false;
  readonly sites: Record<number, Site> = {};
  readonly formats: Record<number, Format> = {};
  protected readonly tokens: readonly Token[];
  /** Declarations for the top of its body. */
  protected readonly prologue: Code[] = [];
  #count = 0;

  /** `isTwin`: it is to be a kernel, and not a function that one calls. */
  constructor(
    protected readonly family: Family,
    protected readonly owner: FunctionNode,
    protected readonly isTwin: boolean,
  ) {
    this.tokens = family.tree.tokens;
  }

  text(): Code {
    const { owner, tokens, isTwin, family } = this;
    const { name, nameAt, list, parameters, isKernel, isStatic } = owner;
    const body = owner.body as Statement & { kind: 'block' };
    const hasRecord = isTwin && parameters.at(-1)?.name === recordParameter;
    if (hasRecord) this.prologue.push(`__global uint *clhost_record = ${recordParameter};`);
    const added = [...(hasRecord ? [] : ['__global uint *clhost_record']), ...this.parameters()];
    const start = afterFusing(tokens, body);
    const fusing = [fusingAt(family.tree, body.from), tokens.slice(body.from + 1, start)];
    const inside = replaced(
      tokens,
      { from: start, to: body.to - 1 },
      body.body.map((one) => [one, this.print(one)]),
    );
    // A copy may be too large to be inlined, and then needs a definition of its own.
    const front =
      isKernel && !isTwin
        ? 'void'
        : tokens
            .slice(owner.from, nameAt)
            .filter(({ text }) => isStatic || !/^(__)?inline(__)?$/.test(text));
    return [
      front,
      (isTwin ? twinPrefix : family.prefix) + name,
      tokens.slice(nameAt + 1, endOfList(owner).from),
      added.map((text, index) => (index + parameters.length > 0 ? `, ${text}` : text)),
      ')',
      isKernel && !isTwin ? [] : tokens.slice(list.to, body.from),
      code`{ ${fusing} ${this.prologue} ${inside} ${this.epilogue()} }`,
    ];
  }

  /** Those behind the record. */
  protected parameters(): string[] {
    return [];
  }

  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Subclasses need it.
  protected arguments(_call: Call): Code[] {
    return [];
  }

  protected epilogue(): Code {
    return [];
  }

  protected newName(): string {
    return `clhost_${this.#count++}`;
  }

  /** Gives the name of a new variable of the whole function, which starts as zero. */
  protected declare(type: string): string {
    const name = this.newName();
    this.prologue.push(`${type} ${name} = { 0 };`);
    return name;
  }

  protected original(node: Span): Code {
    return replaced(this.tokens, node);
  }

  protected print(node: Node): Code {
    if (node.kind === 'call') return this.call(node);
    if (node.kind === 'name' && /^__(func|FUNCTION__)/.test(node.name) && !node.variable)
      return JSON.stringify(this.owner.name);
    if (node.kind === 'declarator') {
      const { type, storage } = node.variable;
      // The function and its copy would each have their own.
      if (storage === 'static' && !(type.isConst ?? type.space === 'constant'))
        throw new Unguardable(`${this.owner.name} has a static variable`);
    }
    return around(this.tokens, node, (child) => this.print(child));
  }

  protected call(node: Call): Code {
    const { name, args, callee, mayBeBuiltIn } = node;
    const print = (argument: Expression): Code => this.print(argument);
    const printed = this.family.printed.get(node);
    if (printed) {
      this.isNeeded = true;
      this.formats[printed.number] = printed.format;
      return printing(printed, args.slice(1), print, () => this.newName());
    }
    if (callee.length === 0 || isOwnName(name) || !this.family.copied.has(name))
      return around(this.tokens, node, (child) => this.print(child));
    if (mayBeBuiltIn) throw new Unguardable(`only the compiler knows which ${name} it calls`);
    this.isNeeded = true;
    return code`${this.family.prefix + name}(${listed([...args.map(print), 'clhost_record', ...this.arguments(node)])})`;
  }
}
