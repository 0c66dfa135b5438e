/** The true value of an integer that comes from divisions, as a ratio of whole numbers. Rounding it loses no digit. */
import { constant } from './conversions.js';
import { ring, valueOf } from './integers.js';
import type { Integer, Ratio, Writer } from './values.js';

/** `value`, with the ratio that `combine` makes of those of its operands. */
export function withRatio<Parts extends readonly Integer[]>(
  writer: Writer,
  value: Integer,
  parts: readonly [...Parts],
  combine: (...ratios: { [Number in keyof Parts]: Ratio }) => Ratio,
): Integer {
  if (!value.hasQuotient) return value;
  const ratios = parts.map((part) =>
    part.hasQuotient ? part.ratio : [{ ...part, wraps: false }, constant(writer, 1n)],
  );
  return ratios.includes(undefined) ? value : { ...value, ratio: combine(...(ratios as never)) };
}

export function ratioOf(
  writer: Writer,
  operator: '+' | '-' | '*' | '/',
  [a, b]: Ratio,
  [c, d]: Ratio,
): Ratio {
  const times = (x: Integer, y: Integer): Integer =>
    valueOf(x) === 1n ? y : valueOf(y) === 1n ? x : ring(writer, '*', x, y);
  if (operator === '*') return [times(a, c), times(b, d)];
  if (operator === '/') return [times(a, d), times(b, c)];
  return [ring(writer, operator, times(a, d), times(c, b)), times(b, d)];
}
