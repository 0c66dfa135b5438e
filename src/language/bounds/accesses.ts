/** Finds the accesses that a kernel is sure to make. It follows the kernel's own body once, with each loop's first turn. */
import { basename } from 'node:path';
import { assertFunction, factsOfKernels } from '../analysis/facts.js';
import { isLanes, reachesOf } from '../analysis/memory.js';
import { lanesChosen, memberOf, pointeeOf, sizeOf } from '../front/types.js';
import { mainFileName } from '../preamble.js';
import { spell, type Token } from '../reader/tokens.js';
import type { Parameter } from '../signature.js';
import { holderOf, nodesIn, targetOf, ungrouped } from '../tree.js';
import type {
  Call,
  Expression,
  FunctionNode,
  Node,
  Statement,
  Tree,
  Type,
  Variable,
} from '../tree.js';
import { Path } from './path.js';
import { workItemFunction, type Access, type WorkItemFunction } from './terms.js';
import {
  advance,
  combine,
  converted,
  either,
  integer,
  integerTypeOf,
  limited,
  loadsIf,
  loadsOf,
  not,
  operate,
} from './values.js';
import type { Pointer, Value } from './values.js';

/** A value, and the memory that an assignment to its expression would change. */
interface Operand extends Value {
  readonly cell?: { readonly pointer: Pointer; readonly access: Access };
}

const maxTokens = 20_000;
const [zero, one] = [0, 1].map((term): Value => ({ integer: { term, type: 'int' } })) as [
  Value,
  Value,
];

/** Built-in functions whose result depends on all of their arguments. */
const usesArguments =
  /^((native_|half_)?(r?sqrt|exp(2|10)?|log(2|10)?|sin|cos|tan)|f?abs|floor|ceil|round|f?m(in|ax)|fma|mad|m(ul|ad)24|pow|hypot|dot|length|normalize|(convert|as)_\w+)$/;
const touchesMemory =
  /^(atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)|v(load|store)\d+)$/;

/** Such as `y[i] at line 3`: as it is written, unless a macro has put it together. */
function placeOf(all: readonly Token[], { from, to }: Node): string {
  const tokens = all.slice(from, Math.min(to, from + 40));
  const [first, last] = [tokens[0], tokens.at(-1)] as [Token, Token];
  const { source, at, file, line } = first;
  const isWritten =
    source &&
    last.source === source &&
    last.at >= at &&
    source.lineAt(at) === source.lineAt(last.at);
  const written = isWritten ? source.text.slice(at, last.at + last.text.length) : '';
  const count = (bracket: RegExp): number => written.match(bracket)?.length ?? 0;
  const isWhole = written && written.length <= 100 && count(/[([]/g) === count(/[)\]]/g);
  return `${isWhole ? written : spell(tokens)} at line ${line}${file === mainFileName ? '' : ` of ${basename(file)}`}`;
}

/** Where a member or a single lane lies in its struct or vector. */
export function offsetOfPart(owner: Type, name: string, part: Type): number | undefined {
  if (owner.kind !== 'number') return memberOf(owner, name)?.offset;
  const [lane, ...others] = lanesChosen(owner.lanes, name);
  const size = sizeOf(part);
  return lane === undefined || others.length > 0 || !size ? undefined : lane * size;
}

class Follower {
  readonly path = new Path();
  readonly #arrays = new Map<Variable, Pointer>();

  /** `callsMayEnd`: whether a function of the program may end the work-item, by an assert. */
  constructor(
    private readonly tokens: readonly Token[],
    private readonly callsMayEnd: boolean,
  ) {}

  statement(node: Statement | undefined): void {
    const { path } = this;
    switch (node?.kind) {
      case undefined:
        return;
      case 'block':
        for (const inner of node.body) this.statement(inner);
        return;
      case 'declaration':
        for (const item of node.declarators)
          if (item.kind === 'declarator') this.#declare(item.variable, item.initial);
        return;
      case 'expression':
        if (node.value) this.#value(node.value);
        return;
      case 'if': {
        path.branch(
          this.#value(node.condition).integer?.term,
          () => this.statement(node.ifTrue),
          () => this.statement(node.ifFalse),
        );
        return;
      }
      case 'for':
      case 'while':
      case 'do': {
        this.#loop(node);
        return;
      }
      case 'switch':
        return void this.#passOver(node, 'continue');
      // Work-items that jump here were left out at their `goto`.
      case 'label': {
        this.statement(node.body);
        return;
      }
      default:
        path.require(0);
    }
  }

  #declare(variable: Variable, initial?: Expression): void {
    const { name, type } = variable;
    const [bytes, size] = [sizeOf(type), type.kind === 'array' && sizeOf(type.of)];
    if (bytes && size)
      this.#arrays.set(variable, { target: { name, bytes, size }, offset: 0, step: size });
    this.path.assign(variable, initial ? this.#value(initial) : {});
  }

  #loop(node: Extract<Statement, { step?: Expression }>): void {
    const { kind, start, condition, step, body } = node;
    const leaves = (inner: Node): boolean => inner.kind === 'break' || inner.kind === 'continue';
    if (kind === 'do' && condition?.value === 0n && !nodesIn(body).some(leaves)) {
      this.statement(body);
      return;
    }
    this.statement(start);
    const enters = kind === 'do' || !condition ? 1 : this.#value(condition).integer?.term;
    this.path.attempt(enters, () => this.statement(body));
    for (const part of [condition, step, body]) if (part) this.#passOver(part);
  }

  /** For code that is not followed: the variables that it may change become unknown, and it may not end. */
  #passOver(root: Node, ...exits: Node['kind'][]): Value {
    for (const node of nodesIn(root)) {
      const mayEnd = this.callsMayEnd && node.kind === 'call' && node.callee.length > 0;
      if (mayEnd || ['return', 'goto', ...exits].includes(node.kind)) this.path.require(0);
      const target = targetOf(node);
      const variable = target && holderOf(target);
      if (variable) this.path.assign(variable, {});
    }
    return {};
  }

  #value(node: Expression): Operand {
    const { path } = this;
    const type = integerTypeOf(node.type);
    if (type && node.value !== undefined && Number.isSafeInteger(Number(node.value)))
      return { integer: { term: Number(node.value), type } };
    switch (node.kind) {
      case 'name': {
        const pointer = node.variable && this.#arrays.get(node.variable);
        return pointer ? { pointer } : node.variable ? path.valueOf(node.variable) : {};
      }
      case 'group':
        return this.#value(node.operand);
      case 'cast':
        return converted(this.#value(node.operand), node.type);
      case 'dereference':
        return this.#cell(this.#value(node.operand).pointer, node);
      case 'address': {
        const { cell } = this.#value(node.operand);
        return { pointer: isLanes(ungrouped(node.operand)) ? undefined : cell?.pointer };
      }
      case 'index': {
        const [base, index] = [this.#value(node.base), this.#value(node.index)];
        return this.#cell(advance(base.pointer, index.integer), node);
      }
      case 'member':
        return this.#member(node);
      case 'unary': {
        const operand = this.#value(node.operand);
        if (node.operator === '!')
          return { integer: integer(not(operand.integer?.term), 'int'), loads: operand.loads };
        return node.operator === '~'
          ? combine('-', combine('-', zero, operand), one)
          : combine(node.operator, zero, operand);
      }
      case 'step': {
        const before = this.#value(node.operand);
        const after = this.#store(node.operand, before, combine(node.operator, before, one));
        return !node.isPostfix ? after : before.cell ? {} : { ...before, loads: [] };
      }
      case 'assignment': {
        const [target, value] = [this.#value(node.left), this.#value(node.right)];
        return this.#store(
          node.left,
          target,
          node.operator ? combine(node.operator, target, value) : value,
        );
      }
      case 'binary':
        return this.#binary(node.operator, this.#value(node.left), node.right);
      case 'choice': {
        const term = this.#value(node.condition).integer?.term;
        let [first, second]: [Value, Value] = [{}, {}];
        path.branch(
          term,
          () => (first = this.#value(node.ifTrue)),
          () => (second = this.#value(node.ifFalse)),
        );
        return either(term, first, second);
      }
      case 'call':
        return this.#call(node);
      default:
        return this.#passOver(node, 'break', 'continue');
    }
  }

  #binary(operator: string, left: Value, rest: Expression): Value {
    if (operator === ',') return this.#value(rest);
    if (operator !== '&&' && operator !== '||') return combine(operator, left, this.#value(rest));
    const first = left.integer?.term;
    const goesOn = operator === '&&' ? first : not(first);
    let right: Value = {};
    this.path.branch(
      goesOn,
      () => (right = this.#value(rest)),
      () => undefined,
    );
    const second = right.integer?.term;
    const term =
      first === undefined || second === undefined ? undefined : limited([operator, first, second]);
    return { integer: integer(term, 'int'), loads: loadsIf(goesOn, right).loads };
  }

  #store(target: Expression, { cell }: Operand, value: Value): Value {
    const variable = holderOf(target);
    if (cell) this.path.make([cell.access, ...(value.loads ?? [])]);
    else if (variable)
      return this.path.assign(variable, ungrouped(target).kind === 'name' ? value : {});
    return {};
  }

  /** The memory that `pointer` points to. Naming an array reads nothing. */
  #cell(
    pointer: Pointer | undefined,
    node: Expression,
    type = node.type,
    bytes = pointer?.step,
  ): Operand {
    if (!pointer || !bytes) return {};
    if (type.kind === 'array') return { pointer: { ...pointer, step: sizeOf(type.of) } };
    const { target, offset } = pointer;
    const partly = type.kind === 'record' || (type.kind === 'number' && type.lanes === 3);
    const access = {
      ...(typeof target === 'number' ? { parameter: target } : { parameter: -1, array: target }),
      offset,
      bytes,
      ...(partly && { partly }),
      guards: this.path.guards,
      place: placeOf(this.tokens, node),
    };
    return { cell: { pointer, access }, loads: [access] };
  }

  #member(node: Extract<Expression, { kind: 'member' }>): Operand {
    const base = this.#value(node.base);
    const owner = pointeeOf(node.base.type) ?? node.base.type;
    const offset = offsetOfPart(owner, node.name, node.type);
    if (base.part && offset !== undefined) {
      const [index, at, type] = [base.part[0], base.part[1] + offset, integerTypeOf(node.type)];
      return type
        ? { integer: { term: ['argument', index, at, type], type } }
        : { part: [index, at] };
    }
    const { cell } = node.isArrow ? this.#cell(base.pointer, node.base, owner) : base;
    if (!cell || node.type.kind === 'array') return {};
    const access = { ...cell.access, partly: true };
    const pointer = { ...cell.pointer, step: undefined };
    return { cell: { pointer, access }, loads: [access] };
  }

  #call(node: Call): Value {
    const { name, args, callee } = node;
    const [, asked] = workItemFunction.exec(name) ?? [];
    // It may be one of the driver's macros, which need not evaluate its arguments.
    if (callee.length === 0 && !asked && !usesArguments.test(name) && !touchesMemory.test(name))
      return this.#passOver(node);
    const list = args.map((argument) => this.#value(argument));
    const [first = {}, second = {}, third = {}] = list;
    if (name === assertFunction) this.path.require(first.integer?.term);
    else if (callee.length > 0 && this.callsMayEnd) this.path.require(0);
    if (callee.length > 0) return name === assertFunction ? one : {};
    if (asked) {
      const axis = first.integer?.term;
      const isAxis = axis === 0 || axis === 1 || axis === 2;
      return {
        integer: integer(isAxis ? ['get', asked as WorkItemFunction, axis] : undefined, 'ulong'),
      };
    }
    if (touchesMemory.test(name)) return this.#touch(node, list);
    const loads = loadsOf(...list);
    // With operands of two types, the compiler chooses among the overloads.
    const { type } = first.integer ?? {};
    if (!type || list.some((value) => value.integer?.type !== type)) return { loads };
    if (name === 'min' || name === 'max') {
      const isLess = operate('<', first.integer, second.integer)?.term;
      return name === 'min' ? either(isLess, first, second) : either(isLess, second, first);
    }
    const isProduct = name.endsWith('24') && /^u?int$/.test(type);
    const product = isProduct ? operate('mul24', first.integer, second.integer) : undefined;
    return { integer: name === 'mad24' ? operate('+', product, third.integer) : product, loads };
  }

  #touch(node: Call, list: readonly Value[]): Value {
    const [reach] = reachesOf(node) ?? [];
    if (!reach) return {};
    const { index, elements, isWrite } = reach;
    const { pointer } = list[reach.pointer] ?? {};
    const given = index === undefined ? zero.integer : list[index]?.integer;
    const count = operate('*', given && { ...given, type: 'ulong' }, {
      term: elements,
      type: 'ulong',
    });
    const bytes = elements * (pointer?.step ?? 0);
    const { cell, loads } = this.#cell(
      advance(pointer, count),
      node,
      { kind: 'opaque', name: '' },
      bytes,
    );
    if (!isWrite) return { loads };
    if (cell) this.path.make([cell.access, ...((index && list[0]?.loads) || [])]);
    return {};
  }
}

function valueOfParameter({ type }: Variable, index: number): Value {
  if (type.kind === 'pointer')
    return { pointer: { target: index, offset: 0, step: sizeOf(type.to) } };
  const name = integerTypeOf(type);
  return name ? { integer: { term: ['argument', index], type: name } } : { part: [index, 0] };
}

/** `reported` are the parameters as the compiler has them. */
export function accessesOf(
  tree: Tree,
  kernel: FunctionNode,
  reported: readonly Parameter[],
): Access[] {
  if (kernel.to - kernel.from > maxTokens || reported.length < kernel.parameters.length) return [];
  const asserts = !!factsOfKernels(tree).get(kernel.name)?.uses.includes('assert');
  const follower = new Follower(tree.tokens, asserts);
  for (const [index, variable] of kernel.parameters.entries())
    follower.path.start(variable, valueOfParameter(variable, index));
  follower.statement(kernel.body);
  return [...follower.path.accesses.values()].filter(
    ({ array, offset, bytes }) =>
      !array || typeof offset !== 'number' || offset < 0 || offset + bytes > array.bytes,
  );
}
