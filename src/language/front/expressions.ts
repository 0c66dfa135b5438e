/** Parses expressions, and gives each its type. */
import {
  holderOf,
  type Expression,
  type ExpressionForm,
  type FunctionNode,
  type Statement,
  type Type,
} from '../tree.js';
import { resultOf, typeOfConstant } from './built-ins.js';
import { DeclaratorParser } from './declarators.js';
import {
  binaryOperators,
  binaryType,
  binaryValue,
  commonType,
  decayed,
  int,
  lanesChosen,
  literalOf,
  mayBeVector,
  memberOf,
  nameOfType,
  numberType,
  opaque,
  pointeeOf,
  promoted,
  qualified,
  sizeOf,
  truthType,
  ulong,
  unknown,
  wrapped,
} from './types.js';

const assignment = /^([-+*/%&|^]|<<|>>)?=$/;
const sizes = /^(sizeof|vec_step|_Alignof|__alignof(__)?)$/;
/** These take a type, and evaluate nothing. */
const typeQueries = /^__builtin_(offsetof|types_compatible_p)$/;
const keywords = /^(if|else|for|while|do|switch|case|default|return|break|continue|goto)$/;
const text: Type = {
  kind: 'array',
  of: { ...numberType('char'), space: 'constant' },
  length: undefined,
};

function memberType(owner: Type, name: string): Type {
  if (owner.kind !== 'number') return qualified(memberOf(owner, name)?.type ?? unknown, owner);
  return qualified(numberType(owner.scalar, lanesChosen(owner.lanes, name).length), owner);
}

function choiceType(condition: Type, first: Type, second: Type): Type {
  const [a, b] = [decayed(first), decayed(second)];
  // The other side of a pointer may be a null one.
  const pointers = [a, b].filter(({ kind }) => kind === 'pointer');
  if (pointers[0])
    return pointers.find((one) => nameOfType(pointeeOf(one) ?? one) !== 'void') ?? pointers[0];
  if (a.kind !== 'number') return a;
  const type = commonType(a, b);
  const isSelection = condition.kind === 'number' && condition.lanes > 1;
  return isSelection && type.kind === 'number' && type.lanes === 1 ? unknown : type;
}

const isSame = (a: Type, b: Type): boolean => {
  const [first, second] = [pointeeOf(a), pointeeOf(b)];
  if (first && second) return isSame(first, second) && first.space === second.space;
  if (a.kind === 'record') return b.kind === 'record' && a.fields === b.fields;
  return !!nameOfType(a) && nameOfType(a) === nameOfType(b);
};

/** Whether a call may be of this function, rather than of a built-in one that it overloads. */
function mayTake({ parameters }: FunctionNode, args: readonly Expression[]): boolean {
  const fits = ({ type }: Expression, index: number): boolean => {
    const wanted = parameters[index]?.type ?? unknown;
    const isOpen = [type, wanted].some(({ kind }) => kind === 'opaque');
    return (
      isOpen || (type.kind === 'record' || wanted.kind === 'record' ? isSame(type, wanted) : true)
    );
  };
  return parameters.length === args.length && args.every(fits);
}

export abstract class ExpressionParser extends DeclaratorParser {
  protected abstract block(): Statement;

  #node(from: number, form: ExpressionForm, type: Type, value?: bigint): Expression {
    return Object.assign(form, { from, to: this.at, type, value });
  }

  #binaryNode(operator: string, left: Expression, right: Expression): Expression {
    const type = binaryType(operator, left.type, right.type);
    const value = binaryValue(operator, left, right);
    return this.#node(left.from, { kind: 'binary', operator, left, right }, type, value);
  }

  protected expression(): Expression {
    return this.nested(() => {
      let left = this.assignment();
      while (this.take(',')) {
        left = this.#binaryNode(',', left, this.assignment());
        this.deepen();
      }
      return left;
    });
  }

  protected assignment(): Expression {
    const left = this.conditional();
    if (!assignment.test(this.peek())) return left;
    const operator = this.peek().slice(0, -1);
    this.at++;
    const right = this.nested(() => this.assignment());
    return this.#node(left.from, { kind: 'assignment', operator, left, right }, left.type);
  }

  /** An expression, or a list in braces. */
  protected initializer(type: Type, from = this.at): Expression {
    if (!this.take('{')) return this.assignment();
    const designators: number[] = [];
    const items = this.listOf('}', () => {
      const start = this.at;
      while (this.peek() === '.' || this.peek() === '[') {
        if (this.take('.')) this.name();
        else {
          this.at++;
          this.conditional();
          this.expect(']');
        }
      }
      if (this.at > start) {
        designators.push(start);
        this.expect('=');
      }
      return this.nested(() => this.initializer(unknown));
    });
    if (type.kind !== 'array' || type.length !== undefined)
      return this.#node(from, { kind: 'list', items }, type);
    // Without braces of its own, an element that has parts takes several items.
    const hasParts = type.of.kind === 'array' || type.of.kind === 'record';
    const isCounted =
      designators.length === 0 && !(hasParts && items.some(({ kind }) => kind !== 'list'));
    return this.#node(
      from,
      { kind: 'list', items },
      isCounted ? { ...type, length: items.length } : type,
    );
  }

  protected conditional(): Expression {
    return this.nested(() => {
      const condition = this.#binary(0);
      if (!this.take('?')) return condition;
      const ifTrue = this.expression();
      this.expect(':');
      const ifFalse = this.conditional();
      const type = choiceType(condition.type, ifTrue.type, ifFalse.type);
      const chosen = condition.value === undefined ? undefined : condition.value ? ifTrue : ifFalse;
      const form = { kind: 'choice', condition, ifTrue, ifFalse } as const;
      return this.#node(condition.from, form, type, wrapped(chosen?.value, type));
    });
  }

  #binary(loosest: number): Expression {
    for (let left = this.#unary(); ;) {
      const operator = this.peek();
      const level = binaryOperators.get(operator)?.level ?? -1;
      if (level < loosest) return left;
      this.at++;
      this.deepen();
      left = this.#binaryNode(
        operator,
        left,
        this.nested(() => this.#binary(level + 1)),
      );
    }
  }

  #unary(): Expression {
    const [from, operator] = [this.at, this.peek()];
    if (operator === '(' && this.startsType(1)) return this.nested(() => this.#cast());
    if (sizes.test(operator)) return this.nested(() => this.#size());
    if (!/^([-+!~*&]|\+\+|--|__extension__)$/.test(operator)) return this.#postfix(this.#primary());
    this.at++;
    const operand = this.nested(() => this.#unary());
    const { type, value } = operand;
    if (operator === '__extension__')
      return this.#node(from, { kind: 'group', operand }, type, value);
    if (operator === '*')
      return this.#node(from, { kind: 'dereference', operand }, pointeeOf(type) ?? unknown);
    if (operator === '&') {
      const holder = holderOf(operand);
      if (holder) holder.isAddressed = true;
      return this.#node(from, { kind: 'address', operand }, { kind: 'pointer', to: type });
    }
    if (operator.length === 2)
      return this.#node(
        from,
        { kind: 'step', operator: operator.charAt(0), operand, isPostfix: false },
        type,
      );
    const result = operator === '!' ? truthType(type) : promoted(type);
    const folded =
      value === undefined ? value : { '!': !value, '-': -value, '~': ~value, '+': value }[operator];
    return this.#node(from, { kind: 'unary', operator, operand }, result, wrapped(folded, result));
  }

  #cast(): Expression {
    const from = this.at++;
    const type = this.typeName();
    this.expect(')');
    if (this.peek() === '{') return this.#postfix(this.initializer(type, from));
    if (mayBeVector(type) && this.peek() === '(' && !this.startsType(1) && this.peek(1) !== '{') {
      this.at++;
      const items = this.listOf(')', () => this.assignment());
      // In `(float4)(p)[i]` and `(int2)(v).x`, the parentheses may belong to the operand of a cast.
      const isScalar = items[0]?.type.kind === 'number' && items[0].type.lanes === 1;
      if (items.length > 1 || isScalar || !/^(\[|\.|->)$/.test(this.peek()))
        return this.#postfix(this.#node(from, { kind: 'vector', items }, type));
      this.fail('a plain vector');
    }
    const operand = this.#unary();
    return this.#node(from, { kind: 'cast', operand }, type, wrapped(operand.value, type));
  }

  #size(): Expression {
    const [from, word] = [this.at, this.name()];
    const isType = this.peek() === '(' && this.startsType(1) && this.take('(');
    const type = isType ? this.typeName() : this.#unary().type;
    if (isType) this.expect(')');
    const size = word === 'sizeof' ? sizeOf(type) : undefined;
    return this.#node(
      from,
      { kind: 'size' },
      word === 'vec_step' ? int : ulong,
      size ? BigInt(size) : undefined,
    );
  }

  #postfix(operand: Expression): Expression {
    const { from, type } = operand;
    const operator = this.peek();
    if (!/^(\[|\.|->|\+\+|--)$/.test(operator)) return operand;
    this.at++;
    const go = (form: ExpressionForm, result: Type): Expression =>
      this.nested(() => this.#postfix(this.#node(from, form, result)));
    if (operator === '++' || operator === '--')
      return go({ kind: 'step', operator: operator.charAt(0), operand, isPostfix: true }, type);
    if (operator !== '[') {
      const owner = operator === '->' ? (pointeeOf(type) ?? unknown) : type;
      // Lanes have no address, so `p->x` counts as `(*p).x` for a vector.
      const isArrow = operator === '->' && owner.kind !== 'number';
      const base =
        isArrow || operator === '.'
          ? operand
          : this.#node(from, { kind: 'dereference', operand }, owner);
      const name = this.name();
      const member = memberType(owner, name);
      // An array turns into a pointer without any `&`.
      const holder = member.kind === 'array' && !isArrow && holderOf(base);
      if (holder) holder.isAddressed = true;
      return go({ kind: 'member', base, name, isArrow }, member);
    }
    const inner = this.expression();
    this.expect(']');
    // C allows `i[p]`.
    const [base, index] = pointeeOf(inner.type) ? [inner, operand] : [operand, inner];
    const lane = base.type.kind === 'number' ? memberType(base.type, 'x') : unknown;
    return go({ kind: 'index', base, index }, pointeeOf(base.type) ?? lane);
  }

  #primary(): Expression {
    const from = this.at;
    const token = this.tokens[from];
    if (token?.kind === 'number' || token?.kind === 'character') {
      const { type, value } = literalOf(token.text);
      this.at++;
      return this.#node(from, { kind: 'literal' }, type, value);
    }
    while (this.tokens[this.at]?.kind === 'string') this.at++;
    if (this.at > from) return this.#node(from, { kind: 'string' }, text);
    if (this.take('(')) return this.peek() === '{' ? this.#statements(from) : this.#group(from);
    if (!this.isName() || keywords.test(this.peek()) || this.startsType()) this.fail('a value');
    const name = this.name();
    const binding = this.lookUp(name);
    if (binding?.kind === 'variable') {
      const { variable } = binding;
      return this.#node(from, { kind: 'name', name, variable }, variable.type, variable.value);
    }
    if (this.peek() === '(')
      return this.#call(from, name, binding?.kind === 'function' ? binding.versions : []);
    if (binding?.kind === 'function') this.fail("'('");
    if (binding?.kind !== 'constant') {
      const truth = name === 'true' ? 1n : name === 'false' ? 0n : undefined;
      return this.#node(from, { kind: 'name', name }, typeOfConstant(name), truth);
    }
    const isInt = binding.value !== undefined && wrapped(binding.value, int) === binding.value;
    return this.#node(
      from,
      { kind: 'name', name },
      isInt ? int : { ...int, isLoose: true },
      isInt ? binding.value : undefined,
    );
  }

  #group(from: number): Expression {
    const operand = this.expression();
    this.expect(')');
    return this.#node(from, { kind: 'group', operand }, operand.type, operand.value);
  }

  #statements(from: number): Expression {
    const body = this.block();
    this.expect(')');
    const last = body.kind === 'block' ? body.body.at(-1) : undefined;
    const type = last?.kind === 'expression' ? last.value?.type : undefined;
    return this.#node(from, { kind: 'statements', body }, decayed(type ?? opaque('void')));
  }

  #call(from: number, name: string, versions: readonly FunctionNode[]): Expression {
    if (typeQueries.test(name)) {
      this.skipList();
      return this.#node(from, { kind: 'size' }, name.endsWith('_p') ? int : ulong);
    }
    this.at++;
    const args = this.listOf(')', () => this.assignment());
    const fitting = versions.filter((version) => mayTake(version, args));
    const exact = fitting.filter(({ parameters }) =>
      args.every(({ type }, index) => isSame(type, parameters[index]?.type ?? unknown)),
    );
    const [first, ...others] = exact.length > 0 ? exact : fitting;
    const builtIn = resultOf(
      name,
      args.map(({ type }) => type),
    );
    // Where a built-in function may fit better, only the compiler knows which is called.
    const isSure =
      first &&
      (exact.length > 0 || builtIn === unknown) &&
      others.every(({ result }) => result === first.result || isSame(result, first.result));
    const mayBeBuiltIn = !!first && exact.length === 0 && builtIn !== unknown;
    const form = { kind: 'call', name, callee: first ? versions : [], mayBeBuiltIn, args } as const;
    return this.#node(from, form, first ? (isSure ? first.result : unknown) : builtIn);
  }
}
