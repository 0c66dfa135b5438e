/**
 * Finds what a launch must fulfil for a kernel to stay inside its memory. It follows the kernel through
 * all its calls, with a range for each integer, and makes a claim of each access.
 */
import { entryOf } from '../../base/maps.js';
import { callsOf, isOwnName } from '../analysis/calls.js';
import { imageEndsOf, isDivision, isIndirect, isLanes, reachesOf } from '../analysis/memory.js';
import {
  bitsIn,
  commonType,
  int,
  isComparison,
  isInteger,
  lanesChosen,
  nameOfType,
  pointeeOf,
  promoted,
  sizeOf,
  ulong,
} from '../front/types.js';
import { tablesOf } from '../analysis/tables.js';
import { holderOf, ungrouped } from '../tree.js';
import type { Call, Expression, FunctionNode, Node, NumberType, Tree, Type } from '../tree.js';
import { offsetOfPart } from './accesses.js';
import { Flow, type Address, type Known } from './flow.js';
import { huge, type Claim, type Operation, type Proof } from './ranges.js';
import { TooHard, type Sym } from './symbols.js';
import { workItemFunction, type WorkItemFunction } from './terms.js';
import { integerTypeOf } from './values.js';

/** What ends the process on a driver, besides a stray access through a pointer. */
export interface Traps {
  readonly division?: boolean;
  /** An access outside an image. */
  readonly images?: boolean;
}

export interface Safety {
  /** For each access, call and division that it reached, the places in the proof of the claims that make it safe. */
  readonly claims: ReadonlyMap<Node, readonly number[]>;
  /** None if no launch can fulfil any of those. */
  readonly proof?: Proof;
}

const isPlainInteger = (type: Type): type is Type & NumberType => isInteger(type) && !type.isLoose;

class Prover extends Flow {
  readonly #claims = new Map<Node, Claim[]>();

  constructor(
    tree: Tree,
    private readonly traps: Traps,
  ) {
    super(tree);
  }

  run(kernel: FunctionNode): Safety {
    const { symbols } = this;
    const args = kernel.parameters.map(({ type }, index): Known => {
      if (type.kind === 'pointer')
        return { address: { target: index, offset: symbols.constant(0) } };
      return isPlainInteger(type)
        ? { integer: this.#as(symbols.input(['argument', index]), type) }
        : { part: [index, 0] };
    });
    this.enter(kernel, args);
    const { placeOf, proof } = symbols.conclude([...this.#claims.values()].flat());
    const claims = new Map(
      Array.from(this.#claims, ([node, own]) => [node, own.flatMap((one) => placeOf(one) ?? [])]),
    );
    return { claims, proof };
  }

  #apply(operation: Operation | '<' | '==' | '!' | '&&' | '||', ...operands: Sym[]): Sym {
    return this.symbols.apply(this.facts, operation, ...operands);
  }

  #as(sym: Sym, type: NumberType): Sym {
    if (type.scalar === 'bool') return this.#apply('!', this.#apply('!', sym));
    return this.#apply('as', sym, this.symbols.whole(type));
  }

  /** An integer of any type. */
  #integer({ integer }: Known, type: Type): Sym {
    const { symbols } = this;
    return (
      integer ??
      symbols.fresh(
        isPlainInteger(type)
          ? (symbols.whole(type).step as number)
          : symbols.step('is', -huge, huge),
      )
    );
  }

  protected truth(node: Expression): Sym {
    return this.#integer(this.value(node), node.type);
  }

  protected converted(known: Known, from: Type, to: Type): Known {
    if (to.kind === 'pointer') return { address: known.address };
    const isSame = from.kind === to.kind && nameOfType(from) === nameOfType(to);
    if (!isPlainInteger(to)) return isSame ? { lanes: known.lanes, part: known.part } : {};
    if (!isPlainInteger(from)) return {};
    const integer = this.#integer(known, from);
    const widens =
      to.scalar !== 'bool' &&
      bitsIn(to) > bitsIn(from) &&
      (/^(u|bool)/.test(from.scalar) || !to.scalar.startsWith('u'));
    return { integer: from.scalar === to.scalar || widens ? integer : this.#as(integer, to) };
  }

  protected advanced({ integer, address }: Known, type: Type, count: Sym): Known {
    if (isPlainInteger(type))
      return { integer: integer && this.#as(this.#apply('+', integer, count), type) };
    const item = pointeeOf(type);
    return { address: this.#moved(address, count, item && sizeOf(item)) };
  }

  #moved(address: Address | undefined, count: Sym, size: number | undefined): Address | undefined {
    if (!address || size === undefined) return undefined;
    const bytes = this.#apply('*', count, this.symbols.constant(size));
    return {
      ...address,
      offset:
        address.offset === this.symbols.constant(0)
          ? bytes
          : this.#apply('+', address.offset, bytes),
    };
  }

  /** Without a claim, it makes one that never holds. */
  #claim(node: Node, claim?: Claim): void {
    claim ??= [this.symbols.step('is', 0, 0), this.symbols.step('is', 1, 1)];
    if (this.state) entryOf(this.#claims, node, () => []).push(claim);
  }

  /** `last` is the last element that is touched, if that is not the first. */
  #access(node: Node, first: Address | undefined, type: Type | undefined, last = first): void {
    const { symbols, facts } = this;
    const { target } = first ?? {};
    const [size, room] = [
      type && sizeOf(type),
      typeof target === 'object' ? sizeOf(target.type) : 0,
    ];
    if (!first || !last || size === undefined || room === undefined) {
      this.#claim(node);
      return;
    }
    const bytes =
      typeof target === 'number' ? symbols.input(['bytes', target]) : symbols.constant(room);
    const end = symbols.step('-', bytes.step as number, symbols.step('is', size, size));
    const inside = symbols.step('atMost', symbols.step('is', 0, huge), end);
    for (const { offset } of new Set([first, last]))
      this.#claim(node, [symbols.rangeAt(offset, facts), inside]);
  }

  /** Where an expression lies, without touching it. */
  #locate(expression: Expression): Address | undefined {
    const node = ungrouped(expression);
    const { symbols } = this;
    if (node.kind === 'name')
      return node.variable && { target: node.variable, offset: symbols.constant(0) };
    if (node.kind === 'dereference') return this.value(node.operand).address;
    if (node.kind === 'index') {
      const { address } = this.value(node.base);
      return this.#moved(address, this.truth(node.index), sizeOf(node.type));
    }
    if (node.kind !== 'member') return void this.value(node);
    const address = node.isArrow ? this.value(node.base).address : this.#locate(node.base);
    const offset = offsetOfPart(pointeeOf(node.base.type) ?? node.base.type, node.name, node.type);
    return offset === undefined ? undefined : this.#moved(address, symbols.constant(offset), 1);
  }

  protected value(node: Expression): Known {
    const { symbols } = this;
    symbols.spend(1);
    if (node.value !== undefined && Number.isSafeInteger(Number(node.value)))
      return { integer: symbols.constant(Number(node.value)) };
    switch (node.kind) {
      case 'name':
      case 'index':
      case 'member':
      case 'dereference':
        return this.#read(node);
      case 'group':
        return this.value(node.operand);
      case 'cast':
        return this.converted(this.value(node.operand), node.operand.type, node.type);
      case 'address':
        return { address: this.#locate(node.operand) };
      case 'unary': {
        const operand = this.truth(node.operand);
        if (node.operator === '!')
          return isPlainInteger(node.type) ? { integer: this.#apply('!', operand) } : {};
        const from = symbols.constant(node.operator === '~' ? -1 : 0);
        return isPlainInteger(node.type)
          ? {
              integer: this.#as(
                this.#apply(node.operator === '+' ? '+' : '-', from, operand),
                node.type,
              ),
            }
          : {};
      }
      case 'step':
      case 'assignment':
        return this.#change(node);
      case 'binary':
        return this.#binary(node);
      case 'choice':
        return this.#choice(node);
      case 'call':
        return this.#call(node);
      case 'vector':
      case 'list': {
        const items = node.items.map((item) => this.value(item));
        const { type } = node;
        if (node.kind === 'list' || type.kind !== 'number' || type.lanes !== items.length)
          return {};
        return {
          lanes: node.items.map((item, at) =>
            this.converted(items[at] ?? {}, item.type, { ...type, lanes: 1 }),
          ),
        };
      }
      case 'statements':
        this.statement(node.body);
        return {};
      default:
        return {};
    }
  }

  #read(node: Expression): Known {
    if (node.type.kind === 'array') return { address: this.#locate(node) };
    if (node.kind === 'name') return (node.variable && this.state?.values.get(node.variable)) ?? {};
    if (isIndirect(node) && !isLanes(node)) {
      this.#access(node, this.#locate(node), node.type);
      const table = node.kind === 'index' && isPlainInteger(node.type) && holderOf(node);
      const range = table && tablesOf(this.tree).get(table);
      return range ? { integer: this.symbols.fresh(this.symbols.step('is', ...range)) } : {};
    }
    if (node.kind === 'index') return (this.value(node.base), this.value(node.index), {});
    if (node.kind !== 'member') return {};
    const { lanes, part } = this.value(node.base);
    const [lane = 0, ...others] = lanes ? lanesChosen(lanes.length, node.name) : [];
    if (lanes) return (others.length === 0 && lanes[lane]) || {};
    const offset = offsetOfPart(node.base.type, node.name, node.type);
    if (!part || offset === undefined) return {};
    const type = integerTypeOf(node.type);
    if (!type) return { part: [part[0], part[1] + offset] };
    return {
      integer: this.#as(
        this.symbols.input(['argument', part[0], part[1] + offset, type]),
        node.type as NumberType,
      ),
    };
  }

  #change(node: Extract<Expression, { kind: 'step' | 'assignment' }>): Known {
    const target = ungrouped(node.kind === 'step' ? node.operand : node.left);
    const [right, type] =
      node.kind === 'step'
        ? [{ integer: this.symbols.constant(1) }, int]
        : [this.value(node.right), node.right.type];
    const before = this.value(target);
    const [result, resultType] = node.operator
      ? this.#operate(node, before, target.type, right, type)
      : [right, type];
    const after = this.converted(result, resultType, target.type);
    const variable = holderOf(target);
    if (variable) this.assign(variable, target.kind === 'name' ? after : {});
    return node.kind === 'step' && node.isPostfix ? before : after;
  }

  #binary(node: Extract<Expression, { kind: 'binary' | 'assignment' }>): Known {
    const { operator, left, right } = node;
    if (operator === ',') return (this.value(left), this.value(right));
    if ((operator !== '&&' && operator !== '||') || !isPlainInteger(node.type))
      return this.#operate(node, this.value(left), left.type, this.value(right), right.type)[0];
    const first = this.truth(left);
    let second = first;
    this.branch(
      operator === '&&' ? first : this.#apply('!', first),
      () => (second = this.truth(right)),
      () => undefined,
    );
    return { integer: this.#apply(operator, first, second) };
  }

  #operate(
    node: Expression & { operator: string },
    left: Known,
    leftType: Type,
    right: Known,
    rightType: Type,
  ): [Known, Type] {
    const { symbols } = this;
    const { operator } = node;
    if (this.traps.division && isDivision(node)) {
      const divisor = this.#integer(right, rightType);
      this.#claim(node, [symbols.rangeAt(divisor, this.facts), symbols.step('is', 1, huge)]);
    }
    if (/^[-+]$/.test(operator) && !pointeeOf(leftType) !== !pointeeOf(rightType)) {
      if (pointeeOf(rightType)) return this.#operate(node, right, rightType, left, leftType);
      const count = this.#integer(right, rightType);
      return [
        this.advanced(
          left,
          leftType,
          operator === '+' ? count : this.#apply('-', symbols.constant(0), count),
        ),
        leftType,
      ];
    }
    const isShift = operator === '<<' || operator === '>>';
    const type = isShift ? promoted(leftType) : commonType(leftType, rightType);
    if (!isPlainInteger(type) || !isPlainInteger(rightType)) return [{}, type];
    const a = this.#integer(this.converted(left, leftType, type), type);
    const b = isShift
      ? this.#apply('as', this.#integer(right, rightType), symbols.constant(0, bitsIn(type) - 1))
      : this.#integer(this.converted(right, rightType, type), type);
    if (!isComparison(operator)) {
      const result = this.#apply(operator === '^' ? '|' : (operator as Operation), a, b);
      // `a ^ b` has the range of `a | b`, but is another value.
      return [
        {
          integer: this.#as(
            operator === '^' ? symbols.fresh(symbols.range(result, this.facts)) : result,
            type,
          ),
        },
        type,
      ];
    }
    const isSwapped = operator === '>' || operator === '<=';
    const test = /^[=!]/.test(operator)
      ? this.#apply('==', a, b)
      : isSwapped
        ? this.#apply('<', b, a)
        : this.#apply('<', a, b);
    return [{ integer: /^[<>!]=$/.test(operator) ? this.#apply('!', test) : test }, int];
  }

  #choice({ condition, ifTrue, ifFalse, type }: Extract<Expression, { kind: 'choice' }>): Known {
    const holds = this.truth(condition);
    // A vector chooses lane by lane, from both sides.
    if (condition.type.kind === 'number' ? condition.type.lanes > 1 : !pointeeOf(condition.type))
      return (this.value(ifTrue), this.value(ifFalse), {});
    const sides = [ifTrue, ifFalse].map((side) => ({ side, known: {}, facts: this.facts }));
    const [first, second] = sides.map((one) => () => {
      one.known = this.converted(this.value(one.side), one.side.type, type);
      one.facts = this.facts;
    }) as [() => void, () => void];
    this.branch(holds, first, second);
    const [a, b] = sides as [(typeof sides)[0], (typeof sides)[0]];
    return this.joined(a.known, a.facts, b.known, b.facts, holds);
  }

  #call(node: Call): Known {
    const { name, args, callee } = node;
    const list = args.map((argument) => this.value(argument));
    if (isOwnName(name)) return {};
    const versions = callee.length > 0 ? callsOf(this.tree).definitions.get(name) : undefined;
    const results = (versions ?? [])
      .filter(({ parameters }) => parameters.length === args.length)
      .map((version) =>
        this.enter(
          version,
          args.map(({ type }, at) =>
            this.converted(list[at] ?? {}, type, version.parameters[at]?.type ?? type),
          ),
        ),
      );
    if (versions && !node.mayBeBuiltIn) return (results.length === 1 && results[0]) || {};
    this.#touch(node, list);
    return { integer: callee.length > 0 ? undefined : this.#builtIn(node, list) };
  }

  #touch(node: Call, list: readonly Known[]): void {
    const { symbols } = this;
    const reaches = reachesOf(node);
    const given = (at: number | undefined, otherwise: number): Sym => {
      const argument = node.args[at ?? -1];
      if (!argument) return symbols.constant(otherwise);
      return this.#integer(this.converted(list[at as number] ?? {}, argument.type, ulong), ulong);
    };
    if (!reaches || (this.traps.images && imageEndsOf(node))) this.#claim(node);
    for (const { pointer, elements, index, step = 1, count, stride } of reaches ?? []) {
      const type = pointeeOf(node.args[pointer]?.type ?? int);
      const size = type && sizeOf(type);
      const first = this.#moved(list[pointer]?.address, given(index, 0), size && size * step);
      const gaps = this.#apply(
        'max',
        this.#apply('-', given(count, elements), symbols.constant(1)),
        symbols.constant(0),
      );
      this.#access(
        node,
        first,
        type,
        this.#moved(first, this.#apply('*', gaps, given(stride, 1)), size),
      );
    }
  }

  #builtIn({ name, args, type }: Call, list: readonly Known[]): Sym | undefined {
    const { symbols } = this;
    if (!isPlainInteger(type)) return undefined;
    const [, asked] = workItemFunction.exec(name) ?? [];
    if (asked) {
      const axis = Number(args[0]?.value);
      return axis >= 0 && axis < 3
        ? symbols.input(['get', asked as WorkItemFunction, axis])
        : undefined;
    }
    if (!args.every((argument) => isPlainInteger(argument.type))) return undefined;
    const [a, b, c] = args.map((argument, at) => this.#integer(list[at] ?? {}, argument.type));
    if (!a) return undefined;
    if (/^convert_[a-z]+$/.test(name)) return this.#as(a, type);
    if (name === 'abs') return this.#apply('abs', a);
    if (!b) return undefined;
    if (name === 'min' || name === 'max') return this.#apply(name, a, b);
    if (name === 'clamp' && c) return this.#apply('min', this.#apply('max', a, b), c);
    if (name !== 'mul24' && name !== 'mad24') return undefined;
    const small =
      type.scalar === 'int'
        ? symbols.constant(-(2 ** 23), 2 ** 23 - 1)
        : symbols.constant(0, 2 ** 24 - 1);
    // Of a factor that has over 24 bits, some drivers drop the rest and some do not.
    const factor = (sym: Sym): Sym => this.#apply('join', sym, this.#apply('as', sym, small));
    const product = this.#apply('*', factor(a), factor(b));
    return this.#as(c ? this.#apply('+', product, c) : product, type);
  }
}

/** Undefined if the kernel cannot be followed. */
export function safetyOf(tree: Tree, kernel: FunctionNode, traps: Traps): Safety | undefined {
  try {
    return new Prover(tree, traps).run(kernel);
  } catch (error) {
    if (error instanceof TooHard) return undefined;
    throw error;
  }
}
