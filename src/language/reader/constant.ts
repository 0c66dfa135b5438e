/** The value of the condition of an `#if`, in which every integer has 64 bits. */
import { parseTokens } from '../front/parser.js';
import { binaryOperators, isComparison } from '../front/types.js';
import type { Expression } from '../tree.js';
import { Unreadable, type Token } from './tokens.js';

/** Undefined stands for a value that is not known. */
type Integer = { readonly value: bigint; readonly unsigned: boolean } | undefined;

/** Some compilers count in 128 bits, so a signed overflow or a huge literal is theirs to tell. */
function integer(value: bigint | boolean | undefined, unsigned = false): Integer {
  if (typeof value !== 'bigint')
    return value === undefined ? undefined : { value: BigInt(value), unsigned: false };
  if (unsigned) return { value: BigInt.asUintN(64, value), unsigned };
  return BigInt.asIntN(64, value) === value ? { value, unsigned } : undefined;
}

function combine(operator: string, left: Integer, right: Integer): Integer {
  if (operator === '&&' && (left?.value === 0n || right?.value === 0n)) return integer(false);
  if (operator === '||' && (left?.value || right?.value)) return integer(true);
  if (!left || !right) return undefined;
  const isShift = !isComparison(operator) && /^[<>]/.test(operator);
  if (isShift && (right.value < 0n || right.value > 63n)) return undefined;
  const unsigned = left.unsigned || (right.unsigned && !isShift);
  const [a, b] = [left, right].map(({ value }) => (unsigned ? BigInt.asUintN(64, value) : value));
  return integer(binaryOperators.get(operator)?.apply(a as bigint, b as bigint), unsigned);
}

/** Undefined if it is no such expression, or depends on a name: `0 && x` is 0, but `1 && x` is not known. */
export function evaluate(given: readonly Token[]): bigint | undefined {
  function valueOf(node: Expression): Integer {
    if (node.kind === 'group') return valueOf(node.operand);
    if (node.kind === 'binary')
      return combine(node.operator, valueOf(node.left), valueOf(node.right));
    if (node.kind === 'literal') {
      if ((node.value ?? 0n) >= 2n ** 63n) return undefined;
      return integer(node.value, /^\d.*u/i.test(tokens[node.from]?.text ?? ''));
    }
    if (node.kind === 'choice') {
      const [condition, first, second] = [node.condition, node.ifTrue, node.ifFalse].map(valueOf);
      if (!condition || !first || !second) return undefined;
      return integer((condition.value ? first : second).value, first.unsigned || second.unsigned);
    }
    const operand = node.kind === 'unary' ? valueOf(node.operand) : undefined;
    if (!operand || node.kind !== 'unary') return undefined;
    const { value, unsigned } = operand;
    const result = { '!': !value, '-': -value, '~': ~value, '+': value }[node.operator];
    return integer(result, unsigned);
  }

  // `defined x` counts as one name, and `1LL` is as wide as `1`.
  const tokens = given
    .filter(({ kind }, at) => kind !== 'name' || given[at - 1]?.text !== 'defined')
    .map((token) => ({ ...token, text: token.text.replace(/^(\d\w*l)l/i, '$1') }));
  try {
    return valueOf(parseTokens(tokens))?.value;
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}
