/** Follows the expressions of a kernel's body as it parses them. */
import { basename } from 'node:path';
import { builtInTypes } from '../element.js';
import { mainFileName } from '../preamble.js';
import { nameOf, type Code, type Types } from '../reader/declarations.js';
import { assertFunction } from '../reader/facts.js';
import { spell, Unreadable, type Token } from '../reader/tokens.js';
import { Path, type Slot } from './path.js';
import type { Access, WorkItemFunction } from './terms.js';
import {
  advance,
  combine,
  converted,
  either,
  integer,
  limited,
  literal,
  loadsIf,
  loadsOf,
  not,
  operate,
} from './values.js';
import type { Pointee, Pointer, Value } from './values.js';

/** A value, and what an assignment to its expression would change. */
interface Operand extends Value {
  readonly slot?: Slot;
  readonly cell?: { readonly pointer: Pointer; readonly access: Access; readonly type?: Pointee };
}

export interface Surroundings {
  readonly types: Types;
  /** Whether the program has a function of this name. */
  defines(name: string): boolean;
  /** Whether such a function may end the work-item, by an assert. */
  readonly callsMayEnd: boolean;
}

const maxDepth = 200;
const levels = '|| && | ^ & ==,!= <,>,<=,>= <<,>> +,- *,/,%'.split(' ');
const precedence = new Map(
  levels.flatMap((level, rank) => level.split(',').map((text) => [text, rank])),
);
const assignment = /^([-+*/%&|^]|<<|>>)?=$/;
const one: Value = { integer: { term: 1, type: 'int' } };
const zero: Value = { integer: { term: 0, type: 'int' } };

const workItemFunction =
  /^get_((?:global|local|group)_id|(?:global|local)_size|num_groups|global_offset)$/;
const atomicFunction = /^atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)$/;
/** Built-in functions whose result depends on all of their arguments. */
const usesArguments =
  /^((native_|half_)?(r?sqrt|exp(2|10)?|log(2|10)?|sin|cos|tan)|f?abs|floor|ceil|round|f?m(in|ax)|fma|mad|m(ul|ad)24|pow|hypot|dot|length|normalize|(convert|as)_\w+)$/;

export class Expressions {
  protected at = 0;
  protected readonly path = new Path();
  protected readonly scopes = [new Map<string, Slot>()];
  #depth = 0;

  constructor(
    protected readonly code: Code,
    protected readonly surroundings: Surroundings,
  ) {}

  protected get next(): string {
    return this.code.text(this.at);
  }

  protected take(text: string): boolean {
    return this.next === text && ++this.at > 0;
  }

  protected expect(text: string): void {
    if (!this.take(text)) throw new Unreadable();
  }

  protected nested<Result>(parse: () => Result): Result {
    if (++this.#depth > maxDepth) throw new Unreadable();
    const result = parse();
    this.#depth--;
    return result;
  }

  protected slotOf(name: string): Slot | undefined {
    return this.scopes.findLast((scope) => scope.has(name))?.get(name);
  }

  protected startsType(at: number): boolean {
    const text = this.code.text(at);
    return !this.slotOf(text) && this.surroundings.types.startsType(text);
  }

  /** For code that is not followed: the variables that it may change become unknown, and it may not end. */
  protected passOver(from: number, to: number): void {
    const { code, surroundings } = this;
    for (let at = from; at < to; at++) {
      const text = code.text(at);
      if (
        text === 'return' ||
        text === 'goto' ||
        (surroundings.callsMayEnd && surroundings.defines(text))
      )
        this.path.require(0);
      const slot = this.slotOf(text);
      if (!slot) continue;
      let [before, after] = [at - 1, at + 1];
      while (code.text(before) === '(') before--;
      while (code.text(after) === ')') after++;
      const changes = (next: string): boolean => assignment.test(next) || /^(\+\+|--)$/.test(next);
      const isPartChanged = /^[.[]$/.test(code.text(after)) && !slot.type?.pointers;
      if (changes(code.text(after)) || /^(\+\+|--)$/.test(code.text(before)) || isPartChanged)
        this.path.assign(slot, {});
    }
  }

  protected expression(): Operand {
    let value = this.assignment();
    while (this.take(',')) value = this.assignment();
    return value;
  }

  protected assignment(): Operand {
    return this.nested(() => {
      const target = this.#conditional();
      if (!assignment.test(this.next)) return target;
      const operator = this.code.text(this.at++).slice(0, -1);
      const value = this.assignment();
      return this.#store(target, operator ? combine(operator, target, value) : value);
    });
  }

  #store({ slot, cell }: Operand, value: Value): Value {
    if (slot) return this.path.assign(slot, value);
    if (cell) this.path.make([cell.access, ...(value.loads ?? [])]);
    return {};
  }

  #conditional(): Operand {
    const condition = this.#binary(0);
    if (!this.take('?')) return condition;
    const term = condition.integer?.term;
    let [first, second]: [Value, Value] = [{}, {}];
    this.path.branch(
      term,
      () => (first = this.expression()),
      () => {
        this.expect(':');
        second = this.nested(() => this.#conditional());
      },
    );
    return either(term, first, second);
  }

  #binary(loosest: number): Operand {
    for (let left = this.#unary(); ;) {
      const operator = this.next;
      const rank = precedence.get(operator) ?? -1;
      if (rank < loosest) return left;
      this.at++;
      if (operator !== '&&' && operator !== '||') {
        left = combine(operator, left, this.#binary(rank + 1));
        continue;
      }
      const first = left.integer?.term;
      const goesOn = operator === '&&' ? first : not(first);
      let right: Value = {};
      this.path.branch(
        goesOn,
        () => (right = this.#binary(rank + 1)),
        () => undefined,
      );
      const second = right.integer?.term;
      const term =
        first === undefined || second === undefined
          ? undefined
          : limited([operator, first, second]);
      left = { integer: integer(term, 'int'), loads: loadsIf(goesOn, right).loads };
    }
  }

  #unary(): Operand {
    const { code, surroundings } = this;
    const start = this.at;
    const operator = this.next;
    if (operator === '(' && this.startsType(start + 1)) {
      this.at = code.after(start);
      const isPlain = code.tokens
        .slice(start + 1, this.at - 1)
        .every(({ text }) => /^(?!__attr)[\w*]/.test(text));
      if (!isPlain || this.next === '{') throw new Unreadable();
      const type = surroundings.types.typeAt(code, start + 1);
      const value = this.nested(() => this.#unary());
      // The operand of `(float4)(a, b, c, d)` is no expression with commas, and a lane may go unused.
      return type.pointers === 0 &&
        builtInTypes.get(nameOf(type))?.lanes !== 1 &&
        nameOf(type) !== 'bool'
        ? {}
        : converted(value, type);
    }
    if (!/^([-+!~*&]|\+\+|--|sizeof)$/.test(operator)) return this.#postfix();
    this.at++;
    if (operator === 'sizeof') return this.#sizeOf();
    const operand = this.nested(() => this.#unary());
    if (operator === '*') return this.#cell(operand.pointer, start);
    if (operator === '&')
      return { pointer: operand.cell?.access.partly ? undefined : operand.cell?.pointer };
    if (operator === '!')
      return { integer: integer(not(operand.integer?.term), 'int'), loads: operand.loads };
    if (operator === '~') return combine('-', combine('-', zero, operand), one);
    if (operator.length === 1) return combine(operator, zero, operand);
    return this.#store(operand, combine(operator.charAt(0), operand, one));
  }

  #sizeOf(): Value {
    const { code, at } = this;
    if (this.next !== '(' || !this.startsType(at + 1)) {
      this.path.attempt(0, () => this.nested(() => this.#unary()));
      return {};
    }
    this.at = code.after(at);
    const size = this.at === at + 3 ? builtInTypes.get(code.text(at + 1))?.size : undefined;
    return { integer: integer(size, 'ulong') };
  }

  #postfix(): Operand {
    const start = this.at;
    for (let value = this.#primary(); ;) {
      const operator = this.next;
      if (!/^(\[|\.|->|\+\+|--)$/.test(operator)) return value;
      this.at++;
      if (operator === '[') {
        const index = this.expression();
        this.expect(']');
        this.#changeInPart(value);
        value = this.#cell(advance(value.pointer, index.integer), start);
      } else if (operator === '.' || operator === '->') {
        const name = this.code.text(this.at++);
        if (operator === '.') this.#changeInPart(value);
        value = this.#member(operator === '.' ? value : this.#cell(value.pointer, start), name);
      } else {
        this.#store(value, combine(operator.charAt(0), value, one));
        value = value.slot ? { integer: value.integer, pointer: value.pointer } : {};
      }
    }
  }

  /** A lane or a member of a variable may be assigned next, after which its loads may go unused. */
  #changeInPart({ slot }: Operand): void {
    if (slot && !slot.type?.pointers) this.path.assign(slot, {});
  }

  /** The memory that `pointer` points to, as the tokens from `start` spell it. */
  #cell(pointer: Pointer | undefined, start: number, bytes = pointer?.pointee?.size): Operand {
    if (!pointer?.pointee || !bytes) return {};
    const { parameter, offset, pointee } = pointer;
    const partly = pointee.lanes === 3 || !!pointee.members;
    const place = this.#placeOf(start);
    const access = {
      parameter,
      offset,
      bytes,
      ...(partly && { partly }),
      guards: this.path.guards,
      place,
    };
    return { cell: { pointer, access, type: pointee }, loads: [access] };
  }

  #member({ cell }: Operand, name: string): Operand {
    if (!cell?.type) return {};
    const { members, lanes } = cell.type;
    const versions = members?.filter((member) => member.name === name) ?? [];
    // Naming an array reads nothing.
    if (!lanes && (versions.length === 0 || versions.some(({ lengths }) => lengths.length > 0)))
      return {};
    const access = { ...cell.access, partly: true };
    const inner = versions.length === 1 ? versions[0] : undefined;
    const type =
      inner?.pointers === 0
        ? { size: 0, members: inner.members, lanes: builtInTypes.get(nameOf(inner))?.lanes }
        : undefined;
    return { cell: { ...cell, access, type }, loads: [access] };
  }

  #placeOf(start: number): string {
    const tokens = this.code.tokens.slice(start, Math.min(this.at, start + 40));
    const [first, last] = [tokens[0], tokens.at(-1)] as [Token, Token];
    const { source, at, file, line } = first;
    // As it is written, unless a macro has put it together.
    const isWritten =
      source &&
      last.source === source &&
      last.at >= at &&
      source.lineAt(at) === source.lineAt(last.at);
    const written = isWritten ? source.text.slice(at, last.at + last.text.length) : '';
    const count = (bracket: RegExp): number => written.match(bracket)?.length ?? 0;
    const text =
      written && written.length <= 100 && count(/[([]/g) === count(/[)\]]/g)
        ? written
        : spell(tokens);
    return `${text} at line ${line}${file === mainFileName ? '' : ` of ${basename(file)}`}`;
  }

  #primary(): Operand {
    const { code } = this;
    const start = this.at++;
    const { kind, text } = code.tokens[start] ?? { kind: 'symbol', text: '' };
    if (text === '(' && this.next === '{') {
      this.passOver(start, (this.at = code.after(start)));
      if (code.tokens.slice(start, this.at).some((token) => /^(break|continue)$/.test(token.text)))
        this.path.require(0);
      return {};
    }
    if (text === '(') {
      const value = this.expression();
      this.expect(')');
      return value;
    }
    if (kind === 'symbol') throw new Unreadable();
    if (kind === 'string') while (code.tokens[this.at]?.kind === 'string') this.at++;
    if (kind !== 'name') return { integer: literal(text) };
    const slot = this.slotOf(text);
    if (slot) return { ...this.path.valueOf(slot), slot };
    return this.next === '(' ? this.#call(text, start) : {};
  }

  #call(name: string, start: number): Value {
    const isOwn = name !== assertFunction && this.surroundings.defines(name);
    const isKnown = [workItemFunction, atomicFunction, usesArguments, /^v(load|store)\d+$/].some(
      (names) => names.test(name),
    );
    if (!isOwn && !isKnown && name !== assertFunction) {
      // It may be one of the driver's macros, which need not evaluate its arguments.
      this.passOver(this.at, (this.at = this.code.after(this.at)));
      return {};
    }
    const list: Value[] = [];
    this.expect('(');
    while (!this.take(')')) {
      if (list.length > 0) this.expect(',');
      list.push(this.assignment());
    }
    if (!isOwn) return this.#builtIn(name, list, start);
    if (this.surroundings.callsMayEnd) this.path.require(0);
    return {};
  }

  #builtIn(name: string, list: readonly Value[], start: number): Value {
    const [first = {}, second = {}, third = {}] = list;
    const [, asked] = workItemFunction.exec(name) ?? [];
    const [, direction, lanes] = /^v(load|store)(\d+)$/.exec(name) ?? [];
    if (asked) {
      const axis = first.integer?.term;
      const isAxis = axis === 0 || axis === 1 || axis === 2;
      return isAxis
        ? { integer: { term: ['get', asked as WorkItemFunction, axis], type: 'ulong' } }
        : {};
    }
    if (name === assertFunction) {
      this.path.require(first.integer?.term);
      return one;
    }
    if (atomicFunction.test(name)) return this.#store(this.#cell(first.pointer, start), {});
    if (direction) {
      const [index, { pointer }] = direction === 'load' ? [first, second] : [second, third];
      const count = operate('*', index.integer && { ...index.integer, type: 'ulong' }, {
        term: Number(lanes),
        type: 'ulong',
      });
      const cell = this.#cell(
        advance(pointer, count),
        start,
        Number(lanes) * (pointer?.pointee?.size ?? 0),
      );
      return direction === 'load' ? { loads: cell.loads } : this.#store(cell, first);
    }
    const loads = loadsOf(...list);
    // With operands of two types, the compiler chooses among the overloads.
    const { type } = first.integer ?? {};
    if (!type || list.some((value) => value.integer?.type !== type)) return { loads };
    if (name === 'min' || name === 'max') {
      const isLess = operate('<', first.integer, second.integer)?.term;
      return name === 'min' ? either(isLess, first, second) : either(isLess, second, first);
    }
    const product =
      name.endsWith('24') && /^u?int$/.test(type)
        ? operate('mul24', first.integer, second.integer)
        : undefined;
    return { integer: name === 'mad24' ? operate('+', product, third.integer) : product, loads };
  }
}
