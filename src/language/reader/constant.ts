/** Integer constant expressions, as in `#if` and in the length of an array. */
import { maxDepth } from './directives.js';
import type { Token } from './tokens.js';

/** Undefined stands for a value that is not known. */
type Integer = { readonly value: bigint; readonly unsigned: boolean } | undefined;

type Operation = (a: bigint, b: bigint) => bigint | boolean | undefined;

const isShift = (count: bigint): boolean => count >= 0n && count < 64n;

/** From the loosest binding to the tightest. */
const levels: readonly Readonly<Record<string, Operation>>[] = [
  { '||': (a, b) => a !== 0n || b !== 0n },
  { '&&': (a, b) => a !== 0n && b !== 0n },
  { '|': (a, b) => a | b },
  { '^': (a, b) => a ^ b },
  { '&': (a, b) => a & b },
  { '==': (a, b) => a === b, '!=': (a, b) => a !== b },
  { '<': (a, b) => a < b, '>': (a, b) => a > b, '<=': (a, b) => a <= b, '>=': (a, b) => a >= b },
  {
    '<<': (a, b) => (isShift(b) ? a << b : undefined),
    '>>': (a, b) => (isShift(b) ? a >> b : undefined),
  },
  { '+': (a, b) => a + b, '-': (a, b) => a - b },
  {
    '*': (a, b) => a * b,
    '/': (a, b) => (b ? a / b : undefined),
    '%': (a, b) => (b ? a % b : undefined),
  },
];

const operators = new Map(
  levels.flatMap((table, level) =>
    Object.entries(table).map(([text, apply]) => [text, { level, apply }] as const),
  ),
);

function integer(value: bigint | boolean | undefined, unsigned = false): Integer {
  if (typeof value !== 'bigint')
    return value === undefined ? undefined : { value: BigInt(value), unsigned: false };
  return { value: unsigned ? BigInt.asUintN(64, value) : BigInt.asIntN(64, value), unsigned };
}

function literal({ kind, text }: Token): Integer {
  if (kind === 'character')
    return /^'[ -[\]-~]'$/.test(text) ? integer(BigInt(text.charCodeAt(1))) : undefined;
  const [, digits, suffix = ''] =
    /^(0x[\da-f]{1,16}|0b[01]{1,64}|0[0-7]{0,22}|[1-9]\d{0,19})([ul]{0,3})$/i.exec(text) ?? [];
  if (!digits) return undefined;
  const value = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  return integer(value, /u/i.test(suffix) || value >= 2n ** 63n);
}

function combine(operator: string, apply: Operation, left: Integer, right: Integer): Integer {
  if (operator === '&&' && (left?.value === 0n || right?.value === 0n)) return integer(false);
  if (operator === '||' && (left?.value || right?.value)) return integer(true);
  if (!left || !right) return undefined;
  const unsigned = left.unsigned || (right.unsigned && !/^(<<|>>)$/.test(operator));
  const convert = (value: bigint): bigint => (unsigned ? BigInt.asUintN(64, value) : value);
  return integer(apply(convert(left.value), convert(right.value)), unsigned);
}

/** Undefined if it is no such expression, or depends on a name: `0 && x` is 0, but `1 && x` is not known. */
export function evaluate(tokens: readonly Token[]): bigint | undefined {
  let at = 0;
  const take = (text: string): boolean => tokens[at]?.text === text && ++at > 0;
  const fail = (): Integer => {
    at = Infinity;
    return undefined;
  };

  function skipList(): void {
    for (let depth = 1; depth > 0 && at <= tokens.length; at++)
      depth += Number(tokens[at]?.text === '(') - Number(tokens[at]?.text === ')');
  }

  function unary(depth: number): Integer {
    const token = tokens[at++];
    if (!token || depth > maxDepth) return fail();
    if (token.kind === 'name') {
      if (take('(')) skipList();
      else if (token.text === 'defined') at++;
      return undefined;
    }
    if (token.kind !== 'symbol') return literal(token);
    if (token.text === '(') {
      const inner = choice(depth + 1);
      return take(')') ? inner : fail();
    }
    if (!/^[-+!~]$/.test(token.text)) return fail();
    const operand = unary(depth + 1);
    if (!operand || token.text === '+') return operand;
    const { value, unsigned } = operand;
    return integer(token.text === '!' ? !value : token.text === '-' ? -value : ~value, unsigned);
  }

  function binary(loosest: number, depth: number): Integer {
    for (let left = unary(depth); ;) {
      const text = tokens[at]?.text ?? '';
      const operator = operators.get(text);
      if (!operator || operator.level < loosest) return left;
      at++;
      left = combine(text, operator.apply, left, binary(operator.level + 1, depth));
    }
  }

  function choice(depth: number): Integer {
    const condition = binary(0, depth);
    if (!take('?')) return condition;
    const first = choice(depth + 1);
    const second = take(':') ? choice(depth + 1) : fail();
    if (!condition || !first || !second) return undefined;
    return integer((condition.value ? first : second).value, first.unsigned || second.unsigned);
  }

  const result = choice(0);
  return at === tokens.length ? result?.value : undefined;
}
