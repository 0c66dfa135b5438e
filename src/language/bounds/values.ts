/** What is known of the value of an expression, and C's operators on that. Undefined is "not known". */
import { sizeOf } from '../front/types.js';
import type { Type } from '../tree.js';
import {
  bitsOf,
  operandsOf,
  type Access,
  type DeclaredArray,
  type IntegerType,
  type Operator,
  type Term,
} from './terms.js';

export interface Pointer {
  /** The index of a parameter, or an array that the kernel declares. */
  readonly target: number | DeclaredArray;
  readonly offset: Term;
  /** The size of what it points to. */
  readonly step: number | undefined;
}

export interface Integer {
  readonly term: Term;
  readonly type: IntegerType;
}

export interface Value {
  readonly integer?: Integer;
  readonly pointer?: Pointer;
  /** For a struct or a vector that is an argument, or a part of one: the parameter, and where in it. */
  readonly part?: readonly [index: number, offset: number];
  /** The loads that it is computed from. */
  readonly loads?: readonly Access[];
}

const [maxWeight, maxLoads] = [200, 16];
const weights = new WeakMap<object, number>();
const weightOf = (term: Term): number => (typeof term === 'number' ? 1 : (weights.get(term) ?? 1));

/** Undefined if the term is too large. Variables let a short text build a huge one. */
export function limited(term: Exclude<Term, number>): Term | undefined {
  const weight = operandsOf(term).reduce<number>((sum, operand) => sum + weightOf(operand), 1);
  weights.set(term, weight);
  return weight <= maxWeight ? term : undefined;
}

export const integer = (term: Term | undefined, type: IntegerType): Integer | undefined =>
  term === undefined ? undefined : { term, type };

export const not = (term: Term | undefined): Term | undefined =>
  term === undefined ? undefined : typeof term === 'number' ? Number(!term) : limited(['!', term]);

export function loadsOf(...values: readonly Value[]): Access[] {
  return [...new Set(values.flatMap(({ loads = [] }) => loads))].slice(0, maxLoads);
}

/** The loads of a value that is used only where `condition` holds. */
export function loadsIf(condition: Term | undefined, { loads = [] }: Value): Value {
  if (condition === undefined) return {};
  return { loads: loads.map((load) => ({ ...load, guards: [...load.guards, condition] })) };
}

export function convert(value: Integer | undefined, type: IntegerType): Integer | undefined {
  if (!value) return undefined;
  const { term } = value;
  const widens =
    bitsOf[type] > bitsOf[value.type] && (value.type.startsWith('u') || !type.startsWith('u'));
  const staysSame =
    type === value.type ||
    bitsOf[type] === 64 ||
    widens ||
    (typeof term === 'number' && term >= 0 && term < 128);
  return integer(staysSame ? term : limited(['as', type, term]), type);
}

const promoted = (type: IntegerType): IntegerType => (bitsOf[type] < 32 ? 'int' : type);

/** C's usual arithmetic conversions. */
function commonType(a: Integer, b: Integer): IntegerType {
  const types = [promoted(a.type), promoted(b.type)];
  return (['ulong', 'long', 'uint'] as const).find((type) => types.includes(type)) ?? 'int';
}

export function operate(
  operator: string,
  a: Integer | undefined,
  b: Integer | undefined,
): Integer | undefined {
  if (!a || !b) return undefined;
  if (operator === '>') return operate('<', b, a);
  const opposite = { '>=': '<', '<=': '>', '!=': '==' }[operator];
  if (opposite) return integer(not(operate(opposite, a, b)?.term), 'int');
  const isShift = operator === '<<' || operator === '>>';
  const type = isShift ? promoted(a.type) : commonType(a, b);
  const [left, right] = [convert(a, type), isShift ? b : convert(b, type)];
  const term = left && right && limited([operator as Operator, type, left.term, right.term]);
  return integer(term, operator === '<' || operator === '==' ? 'int' : type);
}

export function advance(
  pointer: Pointer | undefined,
  count: Integer | undefined,
  sign = 1,
): Pointer | undefined {
  if (!pointer?.step || !count) return undefined;
  const [{ term }, start] = [count, pointer.offset];
  if (typeof term === 'number' && typeof start === 'number')
    return { ...pointer, offset: start + term * sign * pointer.step };
  const step = limited(['*', 'long', term, sign * pointer.step]);
  const offset = step && start !== 0 ? limited(['+', 'long', start, step]) : step;
  return offset === undefined ? undefined : { ...pointer, offset };
}

/** Any operator with two operands that are both evaluated. */
export function combine(operator: string, left: Value, right: Value): Value {
  // `x[i] * (i < n)` does not use the load where the factor is zero.
  const used = (value: Value, other: Value): Value =>
    other.integer && (operator === '*' || operator === '&')
      ? loadsIf(other.integer.term, value)
      : value;
  const forward =
    operator === '+' &&
    (advance(left.pointer, right.integer) ?? advance(right.pointer, left.integer));
  return {
    integer: operate(operator, left.integer, right.integer),
    pointer: forward || (operator === '-' ? advance(left.pointer, right.integer, -1) : undefined),
    loads: loadsOf(used(left, right), used(right, left)),
  };
}

/** `first` where the condition holds, and `second` elsewhere. */
export function either(condition: Term | undefined, first: Value, second: Value): Value {
  if (condition === undefined) return {};
  const choose = (a?: Term, b?: Term): Term | undefined =>
    a === undefined || b === undefined ? undefined : limited(['?', condition, a, b]);
  const type = first.integer && second.integer && commonType(first.integer, second.integer);
  const { pointer: a } = first;
  const b =
    second.pointer?.target === a?.target && second.pointer?.step === a?.step
      ? second.pointer
      : undefined;
  const offset = choose(a?.offset, b?.offset);
  return {
    integer:
      type &&
      integer(
        choose(convert(first.integer, type)?.term, convert(second.integer, type)?.term),
        type,
      ),
    pointer: a && offset !== undefined ? { ...a, offset } : undefined,
    loads: loadsOf(loadsIf(condition, first), loadsIf(not(condition), second)),
  };
}

/** Undefined for any other type, and for one that the compiler may choose. */
export function integerTypeOf(type: Type): IntegerType | undefined {
  const isPlain = type.kind === 'number' && type.lanes === 1 && !type.isLoose;
  return isPlain && Object.hasOwn(bitsOf, type.scalar) ? (type.scalar as IntegerType) : undefined;
}

/** The value as it is after an assignment or a cast to `type`. */
export function converted({ integer: number, pointer, loads }: Value, type: Type): Value {
  if (type.kind === 'pointer') return { pointer: pointer && { ...pointer, step: sizeOf(type.to) } };
  if (type.kind !== 'number') return type.kind === 'record' ? { loads } : {};
  if (type.scalar === 'bool') return { integer: integer(not(not(number?.term)), 'int'), loads };
  const name = integerTypeOf(type);
  return { integer: name && convert(number, name), loads };
}
