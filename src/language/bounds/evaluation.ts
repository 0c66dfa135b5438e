/**
 * The value of a term for one work-item, exactly as C has it, or NaN: for what C leaves undefined, for
 * what the launch does not tell, and beyond 2^53. A `ulong` from 2^63 up is kept as a negative number.
 */
import {
  bitsOf,
  type IntegerType,
  type Operator,
  type Term,
  type WorkItemFunction,
} from './terms.js';

export interface Sizes {
  readonly global: readonly number[];
  /** None if the driver chooses. */
  readonly local: readonly number[] | undefined;
  readonly offset: readonly number[] | undefined;
}

export interface WorkItem {
  sizes: Sizes;
  /** Its position in the range, without the offset. */
  readonly position: number[];
  /** For each parameter, its value, or its size in bytes. The fields that are used follow. */
  readonly values: number[];
  /** How many more steps the search may take. */
  budget: number;
}

export type Evaluator = (item: WorkItem) => number;
type Arithmetic = (a: number, b: number) => number;

const offsetOf = ({ sizes }: WorkItem, axis: number): number => sizes.offset?.[axis] ?? 0;
const globalOf = ({ sizes }: WorkItem, axis: number): number => sizes.global[axis] ?? 1;
const localOf = ({ sizes }: WorkItem, axis: number): number =>
  axis < sizes.global.length ? (sizes.local?.[axis] ?? NaN) : 1;

const workItemFunctions: Readonly<
  Record<WorkItemFunction, (item: WorkItem, axis: number) => number>
> = {
  global_id: (item, axis) => (item.position[axis] as number) + offsetOf(item, axis),
  local_id: (item, axis) => (item.position[axis] as number) % localOf(item, axis),
  group_id: (item, axis) => Math.floor((item.position[axis] as number) / localOf(item, axis)),
  global_size: globalOf,
  // The last group may be smaller.
  local_size: (item, axis) =>
    globalOf(item, axis) % localOf(item, axis) ? NaN : localOf(item, axis),
  num_groups: (item, axis) => Math.ceil(globalOf(item, axis) / localOf(item, axis)),
  global_offset: offsetOf,
};

function converter(type: IntegerType): (value: number) => number {
  const spare = 32 - bitsOf[type];
  if (spare < 0) return (value) => (Number.isSafeInteger(value) ? value : NaN);
  if (type.startsWith('u'))
    return (value) => (Number.isSafeInteger(value) ? (value << spare) >>> spare : NaN);
  return (value) => (Number.isSafeInteger(value) ? (value << spare) >> spare : NaN);
}

function arithmetic(operator: Operator, type: IntegerType): Arithmetic {
  /** What needs the true value of a `ulong`. */
  const small = (apply: Arithmetic): Arithmetic =>
    type === 'ulong' ? (a, b) => (a < 0 || b < 0 ? NaN : apply(a, b)) : apply;
  const power = (count: number): number => (count >= 0 && count < bitsOf[type] ? 2 ** count : NaN);
  const bitwise =
    (apply: (a: bigint, b: bigint) => bigint): Arithmetic =>
    (a, b) =>
      Number(apply(BigInt(a), BigInt(b)));
  const table: Record<Operator, Arithmetic> = {
    '+': (a, b) => a + b,
    '-': (a, b) => a - b,
    '*': (a, b) => a * b,
    '/': small((a, b) => (a - (a % b)) / b),
    '%': small((a, b) => a % b),
    '<<': (a, b) => a * power(b),
    '>>': small((a, b) => Math.floor(a / power(b))),
    '&': bitwise((a, b) => a & b),
    '|': bitwise((a, b) => a | b),
    '^': bitwise((a, b) => a ^ b),
    '<': (a, b) => Number(type === 'ulong' && a < 0 !== b < 0 ? b < 0 : a < b),
    '==': (a, b) => Number(a === b),
    mul24: (a, b) => (Math.max(Math.abs(a), Math.abs(b)) < 2 ** 23 ? a * b : NaN),
  };
  return table[operator];
}

/** The value of `first` where a condition holds, and of `second` where it does not. */
function choice(condition: Evaluator, first: Evaluator, second: Evaluator): Evaluator {
  return (item) => {
    const holds = condition(item);
    return holds ? first(item) : holds === 0 ? second(item) : NaN;
  };
}

const [yes, no]: [Evaluator, Evaluator] = [() => 1, () => 0];

export function evaluator(term: Term): Evaluator {
  if (typeof term === 'number') return () => term;
  switch (term[0]) {
    case 'argument': {
      const [, index] = term;
      return ({ values }) => values[index] as number;
    }
    case 'get': {
      const [get, axis] = [workItemFunctions[term[1]], term[2]];
      return (item) => get(item, axis);
    }
    case 'as': {
      const [convert, operand] = [converter(term[1]), evaluator(term[2])];
      return (item) => convert(operand(item));
    }
    case '!':
      return choice(evaluator(term[1]), no, yes);
    case '&&':
      return choice(evaluator(term[1]), choice(evaluator(term[2]), yes, no), no);
    case '||':
      return choice(evaluator(term[1]), yes, choice(evaluator(term[2]), yes, no));
    case '?':
      return choice(evaluator(term[1]), evaluator(term[2]), evaluator(term[3]));
    default: {
      const [operator, type] = term;
      const [left, right] = [evaluator(term[2]), evaluator(term[3])];
      const [apply, convert] = [arithmetic(operator, type), converter(type)];
      const wraps = type === 'uint';
      return (item) => {
        const [a, b] = [left(item), right(item)];
        if (Number.isNaN(a + b)) return NaN;
        const exact = apply(a, b);
        const result = convert(exact);
        return wraps || result === exact ? result : NaN;
      };
    }
  }
}
