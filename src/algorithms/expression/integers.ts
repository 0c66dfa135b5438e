/** Arithmetic on integers. Each result's bounds follow from its operands', and choose a type that holds it. */
import { promote, scalars, type Scalar } from '../core/scalars.js';
import { checked, constant, converted, held, toReal, wrapped } from './conversions.js';
import { Mistake } from './syntax.js';
import { around, boundsOf, fits, holderOf, union, unsignedOf, wide, within } from './values.js';
import type { Bounds, Integer, Writer } from './values.js';

/** Any two of these can be added in 128 bits. A value that may be larger is checked. */
const roomy = within(2n ** 126n - 1n);

/** C's usual conversions. */
export const commonWidth = (...values: Integer[]): Scalar =>
  values.reduce((type, { width }) => promote(type, width), scalars.int);

export const magnitudeOf = ({ least, greatest }: Bounds): bigint =>
  around(-least, greatest).greatest;

export const valueOf = ({ least, greatest }: Bounds): bigint | undefined =>
  least === greatest ? least : undefined;

function corners(a: Bounds, b: Bounds, operate: (x: bigint, y: bigint) => bigint): Bounds {
  const ends = [a.least, a.greatest].flatMap((x) => [operate(x, b.least), operate(x, b.greatest)]);
  return around(...ends);
}

/** What a result inherits from its operands. `real` computes it from their floating-point forms. */
export function inherited(
  writer: Writer,
  parts: readonly Integer[],
  real: (...parts: string[]) => string,
  isRealAnyway = false,
): Pick<Integer, 'real' | 'hasQuotient' | 'isPlain'> {
  const hasQuotient = parts.some((part) => part.hasQuotient);
  const isPlain = parts.every((part) => part.isPlain);
  if (!hasQuotient && !isPlain && !isRealAnyway) return {};
  return {
    hasQuotient,
    isPlain,
    real: (type) => real(...parts.map((part) => toReal(writer, part).as(type))),
  };
}

const rings = {
  '+': { operate: (x: bigint, y: bigint) => x + y, wide: 'wide_add' },
  '-': { operate: (x: bigint, y: bigint) => x - y, wide: 'wide_subtract' },
  '*': { operate: (x: bigint, y: bigint) => x * y, wide: 'wide_multiply' },
};

/** A sum, a difference or a product. Their low bits depend only on their operands' low bits. */
export function ring(
  writer: Writer,
  operator: keyof typeof rings,
  a: Integer,
  b: Integer,
): Integer {
  const width = commonWidth(a, b);
  const found = corners(a, b, rings[operator].operate);
  const bounds = a === b && operator === '*' && found.least < 0 ? { ...found, least: 0n } : found;
  const low = (type: Scalar): string => `${a.low(type)} ${operator} ${b.low(type)}`;
  const real = (x: string, y: string): string => `${x} ${operator} ${y}`;
  if ((a.wraps || b.wraps) && width.kind === 'unsigned') {
    const traits = { exact: () => low(width), wraps: true };
    const kept = fits(bounds, width) ? bounds : boundsOf(width);
    const isTrue = a.hasQuotient || b.hasQuotient;
    return writer.integer(kept, width, {
      ...traits,
      ...(isTrue && inherited(writer, [a, b], real)),
    });
  }
  const isHuge = !fits(bounds, roomy);
  const traits = { low, ...inherited(writer, [a, b], real, isHuge) };
  if (holderOf(bounds) !== wide) return writer.integer(bounds, width, traits);

  const code = (): string => `${rings[operator].wide}(${held(a, wide)}, ${held(b, wide)})`;
  if (!isHuge) return writer.integer(bounds, width, { ...traits, exact: code });
  const check = writer.checker();
  const exact = (): string => {
    const [x, y] = [a, b].map((part) =>
      writer.define(scalars.float, converted(writer, part, scalars.float)),
    );
    check(`!(fabs(${x} ${operator} ${y}) < 0x1p125f)`, 'every_value_fits_its_type');
    return code();
  };
  return writer.integer(bounds.least < 0 ? roomy : { ...roomy, least: 0n }, width, {
    ...traits,
    exact,
  });
}

function quotientBounds(a: Bounds, b: Bounds): Bounds {
  const divisors = [b.least, -1n, 1n, b.greatest].filter((y) => y !== 0n && fits(around(y), b));
  return around(0n, ...divisors.flatMap((y) => [a.least / y, a.greatest / y]));
}

/** As in C, a quotient is cut towards zero, and a remainder has the sign of the dividend. */
export function divide(writer: Writer, operator: '/' | '%', a: Integer, b: Integer): Integer {
  const check = writer.checker();
  const isDoomed = valueOf(b) === 0n && writer.isAlwaysTaken;
  const quotient = quotientBounds(a, b);
  const most = around(magnitudeOf(a), (magnitudeOf(b) || 1n) - 1n).least;
  const remainder = around(0n, a.least < 0 ? -most : 0n, a.greatest > 0 ? most : 0n);
  const bounds = operator === '/' ? quotient : remainder;
  const exact = (): string => {
    if (isDoomed) throw new Mistake('it divides an integer by zero');
    const type = holderOf(union(a, b, quotient));
    let divisor = writer.define(type, held(b, type));
    if (!b.isNotZero && fits(around(0n), b)) {
      const isZero = type === wide ? `(${divisor}.x | ${divisor}.y) == 0` : `${divisor} == 0`;
      check(isZero, 'no_integer_is_divided_by_zero');
      divisor = writer.define(type, `${isZero} ? (${type.name})1 : ${divisor}`);
    }
    if (type !== wide) return `${held(a, type)} ${operator} ${divisor}`;
    const code = `wide_divide(${held(a, wide)}, ${divisor}, ${operator === '%'})`;
    return holderOf(bounds) === wide ? code : `${code}.x`;
  };
  const width = commonWidth(a, b);
  if (operator === '%') return writer.integer(bounds, width, { exact });
  const traits = inherited(writer, [a, b], (x, y) => `${x} / DIVISOR(${y})`, true);
  return writer.integer(bounds, width, { ...traits, exact, hasQuotient: true });
}

/** For an exponent that is not a small constant. A negative one makes a fraction, as a division does. */
export function power(writer: Writer, base: Integer, given: Integer): Integer {
  const check = writer.checker();
  const exponent = checked(writer, given, boundsOf(scalars.long));
  const steps = (): string => {
    if (given.least < 0) check(`${exponent.exact()} < 0`, 'no_integer_has_a_negative_exponent');
    return `${exponent.exact()} > 0 ? ${exponent.exact()} : 0`;
  };
  return writer.integer(roomy, commonWidth(base), {
    ...inherited(writer, [base, given], (x, y) => `pow(${x}, ${y})`, true),
    hasQuotient: given.least < 0 || base.hasQuotient || given.hasQuotient,
    low: () => `low_power(${base.low(scalars.ulong)}, ${steps()})`,
    exact() {
      const [x, y] = [base, exponent].map((part) => converted(writer, part, scalars.float));
      check(`pow(fabs(${x}), ${y}) > 0x1p125f`, 'every_value_fits_its_type');
      return `wide_power(${held(base, wide)}, ${steps()})`;
    },
  });
}

export function compareIntegers(operator: string, a: Integer, b: Integer): string {
  // Bounds may decide it. That also spares rusticl 22.3, which miscompares a widened int with a constant.
  if (a.greatest < b.least || b.greatest < a.least)
    return `${a.least < b.least ? -1 : 1} ${operator} 0`;
  const type = holderOf(union(a, b));
  const [x, y] = [held(a, type), held(b, type)];
  if (type !== wide) return `${x} ${operator} ${y}`;
  return `wide_less(${y}, ${x}) ${operator} wide_less(${x}, ${y})`;
}

/** `&`, `|` and `^`, in the type that C would use. */
export function bitwise(writer: Writer, operator: string, left: Integer, right: Integer): Integer {
  const width = commonWidth(left, right);
  const [a, b] = [wrapped(writer, left, width), wrapped(writer, right, width)];
  const tops = [a, b].flatMap(({ least, greatest }) => (least < 0 ? [] : [greatest]));
  let bounds = boundsOf(width);
  if (operator === '&' && tops.length > 0) bounds = around(0n, around(...tops).least);
  else if (tops.length === 2) {
    bounds = around(0n, 2n ** BigInt(around(...tops).greatest.toString(2).length) - 1n);
  }
  const exact = (): string => `${held(a, width)} ${operator} ${held(b, width)}`;
  return writer.integer(bounds, width, { exact, wraps: left.wraps || right.wraps });
}

/** As in OpenCL C and JavaScript, only the low bits of the count matter. */
export function shift(writer: Writer, operator: string, left: Integer, count: Integer): Integer {
  const width = operator === '>>>' ? unsignedOf(commonWidth(left)) : commonWidth(left);
  const a = wrapped(writer, left, width);
  const possible = around(0n, BigInt(8 * width.size - 1));
  const counts = fits(count, possible) ? count : possible;
  const moved = corners(a, counts, (x, y) => (operator === '<<' ? x << y : x >> y));
  const exact = (): string =>
    operator === '<<'
      ? `(${width.name})(${a.low(unsignedOf(width))} << ${count.low(scalars.uint)})`
      : `${held(a, width)} >> ${count.low(scalars.uint)}`;
  const bounds = fits(moved, width) ? moved : boundsOf(width);
  return writer.integer(bounds, width, { exact, wraps: left.wraps });
}

export const complement = (writer: Writer, value: Integer): Integer =>
  bitwise(writer, '^', value, constant(writer, -1n));
