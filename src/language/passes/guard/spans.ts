/**
 * Carries each pointer's object beside it, as a span: its first address, its size, and its parameter.
 * A pointer variable has a span variable, a copy of a function takes one for each pointer, and gives
 * one back with a pointer. A pointer that is kept in memory has none.
 */
import { entryOf } from '../../../base/maps.js';
import { isNull } from '../../analysis/facts.js';
import { nameOfType, pointeeOf, spaceOf } from '../../front/types.js';
import { mainFileName } from '../../preamble.js';
import { around, code, type Code } from '../../print.js';
import type { Token } from '../../reader/tokens.js';
import { fault } from '../../record.js';
import { recordParameter } from '../../signature.js';
import {
  ungrouped,
  type Call,
  type Expression,
  type Node,
  type Type,
  type Variable,
} from '../../tree.js';
import { Copy, Unguardable, type Family } from '../copy.js';

const noSpan = `(clhost_span){ 0, 0, ${fault.noParameter} }`;

const hasSpan = ({ type, storage, isAddressed }: Variable): boolean =>
  type.kind === 'pointer' &&
  !isAddressed &&
  (storage === 'block' || storage === 'parameter') &&
  (type.space ?? 'private') === 'private';

/** The number of an address of a `type`. */
export const addressOf = (pointer: Code, type: Type): Code =>
  spaceOf(type) === 'constant' ? code`(ulong)(size_t)(${pointer})` : code`clhost_at(${pointer})`;

export interface SpannedFamily extends Family {
  /** As in `Coverage`. */
  readonly isSimple: boolean;
}

export class SpannedCopy extends Copy {
  declare protected readonly family: SpannedFamily;
  /** The spans of variables and of calls' results, and which side each choice has taken. */
  readonly #names = new Map<Variable | Node, string>();
  /** What stands for a twin's pointer parameters, past the bytes that they skip. */
  readonly #aliases = new Map<Variable, string>();

  protected override parameters(): string[] {
    const { owner, isTwin } = this;
    const spans = owner.parameters.flatMap((variable, index) => {
      const { type, name } = variable;
      if (type.kind !== 'pointer' || (isTwin && name === recordParameter)) return [];
      const span = this.newName();
      this.#names.set(variable, span);
      if (!isTwin) return `clhost_span ${span}`;
      const given = this.newName();
      // The mask tells the compiler that it can compare in 32 bits.
      const [start, size] = this.family.isSimple
        ? [name, `(uint)${given}.x & 0x7fffffff`]
        : [this.#moved(variable, type.to, `${given}.y`), `${given}.x`];
      const parameter = Math.min(index, fault.noParameter);
      this.prologue.push(
        code`clhost_span ${span} = { ${addressOf(start, type.to)}, ${size}, ${parameter} };`,
      );
      return `ulong2 ${given}`;
    });
    if (isTwin || owner.result.kind !== 'pointer') return spans;
    this.isNeeded = true;
    return [...spans, '__private clhost_span *clhost_result'];
  }

  /** Gives the name that stands for a pointer to `item` from now on, which lies `bytes` further. */
  #moved(variable: Variable, item: Type, bytes: string): string {
    const [{ name }, space] = [variable, spaceOf(item) ?? 'global'];
    if (space === 'local') return name;
    const [alias, own] = [this.newName(), `__typeof__(((void)0, ${name}))`];
    const cast = this.family.movesAsIntegers ? '(size_t)' : `(__${space} char *)`;
    this.prologue.push(`${own} ${alias} = (${own})(${cast}${name} + ${bytes});`);
    this.#aliases.set(variable, alias);
    return alias;
  }

  protected override arguments(call: Call): Code[] {
    const { args, callee } = call;
    const fitting = callee.filter(({ parameters }) => parameters.length === args.length);
    const takes = (index: number): boolean =>
      fitting.some(({ parameters }) => parameters[index]?.type.kind === 'pointer');
    const spans = args.flatMap((argument, index) =>
      pointeeOf(argument.type) || (isNull(argument) && takes(index)) ? [this.spanOf(argument)] : [],
    );
    return call.type.kind === 'pointer' ? [...spans, `&${this.#variable(call)}`] : spans;
  }

  #variable(holder: Variable | Node, type = 'clhost_span'): string {
    return entryOf(this.#names, holder, () => this.declare(type));
  }

  /** The type of an expression's value, without qualifiers. */
  protected typeOf(node: Expression): Code {
    const { type } = node;
    // The compiler may have a `float` for a literal that seems a `double`, or for a function of a `half`.
    const isSure = type.kind === 'number' && !type.isLoose && !/double|half/.test(type.scalar);
    return isSure
      ? (nameOfType(type) as string)
      : code`__typeof__(((void)0, ${this.original(node)}))`;
  }

  protected refuse(reason: string, { from }: Node): never {
    const { file, line } = this.tokens[from] as Token;
    throw new Unguardable(`${reason} at line ${line}${file === mainFileName ? '' : ` of ${file}`}`);
  }

  /** The span of a pointer or an array. It is right once the expression has been evaluated. */
  protected spanOf(expression: Expression): Code {
    const node = ungrouped(expression);
    if (isNull(node) || (node.kind === 'name' && node.name === recordParameter)) return noSpan;
    if (node.type.kind === 'array') return this.spanAround(node);
    switch (node.kind) {
      case 'name':
        if (node.variable && hasSpan(node.variable)) return this.#variable(node.variable);
        break;
      case 'cast':
      case 'step':
        if (pointeeOf(node.operand.type)) return this.spanOf(node.operand);
        break;
      case 'address':
        return this.spanAround(node.operand);
      case 'assignment':
        return this.spanOf(node.left);
      case 'binary':
        return this.spanOf(
          node.operator !== ',' && pointeeOf(node.left.type) ? node.left : node.right,
        );
      case 'choice':
        return code`(${this.#variable(node, 'bool')} ? ${this.spanOf(node.ifTrue)} : ${this.spanOf(node.ifFalse)})`;
      case 'call':
        if (node.callee.length > 0 && this.family.copied.has(node.name))
          return this.#variable(node);
        break;
      case 'statements': {
        const last = node.body.kind === 'block' ? node.body.body.at(-1) : undefined;
        if (last?.kind === 'expression' && last.value) return this.spanOf(last.value);
      }
    }
    return this.refuse(
      node.type.kind === 'pointer'
        ? 'it uses a stored pointer'
        : 'it uses a type that clhost does not know',
      node,
    );
  }

  /** The span of the object that an expression is, or is a part of. */
  protected spanAround(expression: Expression): Code {
    const node = ungrouped(expression);
    if (node.kind === 'dereference') return this.spanOf(node.operand);
    if (node.kind === 'index' || node.kind === 'member')
      return pointeeOf(node.base.type) ? this.spanOf(node.base) : this.spanAround(node.base);
    // Compilers keep equal strings once.
    const name =
      node.kind === 'string'
        ? this.original(node)
        : node.kind === 'name' && node.variable && this.nameOf(node.variable);
    if (!name) return this.refuse('it takes the address of a literal', node);
    return code`(clhost_span){ ${addressOf(code`&${name}`, node.type)}, sizeof(${name}), ${fault.noParameter} }`;
  }

  protected nameOf(variable: Variable): string {
    return this.#aliases.get(variable) ?? variable.name;
  }

  /** Gives the value of `pointer`, and then sets `span` to its span. */
  #keeping(pointer: Expression, type: Code, span: string): Code {
    const name = this.newName();
    return code`({ ${type} ${name} = (${this.print(pointer)}); ${span} = ${this.spanOf(pointer)}; ${name}; })`;
  }

  protected override print(node: Node): Code {
    const withSpan = (variable: Variable, value: Expression): Code => {
      const type = `__typeof__(((void)0, ${variable.name}))`;
      return around(this.tokens, node, (child) =>
        child === value ? this.#keeping(value, type, this.#variable(variable)) : this.print(child),
      );
    };
    if (node.kind === 'name' && node.variable && this.#aliases.has(node.variable))
      return this.nameOf(node.variable);
    if (node.kind === 'declarator' && node.initial && hasSpan(node.variable))
      return withSpan(node.variable, node.initial);
    if (node.kind === 'assignment' && !node.operator) {
      const left = ungrouped(node.left);
      if (left.kind === 'name' && left.variable && hasSpan(left.variable))
        return withSpan(left.variable, node.right);
    }
    if (node.kind === 'choice' && node.type.kind === 'pointer') {
      const [condition, first, second] = [node.condition, node.ifTrue, node.ifFalse].map((part) =>
        this.print(part),
      ) as [Code, Code, Code];
      return code`(${this.#variable(node, 'bool')} = !!(${condition})) ? ${first} : ${second}`;
    }
    if (node.kind === 'return' && node.value && this.owner.result.kind === 'pointer') {
      const { value } = node;
      if (isNull(value)) return code`{ *clhost_result = ${noSpan}; ${this.original(node)} }`;
      return code`return ${this.#keeping(value, this.typeOf(value), '*clhost_result')};`;
    }
    return super.print(node);
  }
}
