/** The operators, on values of any kind. */
import type { Scalar } from '../core/scalars.js';
import { commonReal, constant, converted, exactIn, held } from './conversions.js';
import { toComplex, toInteger, toReal, toTruth } from './conversions.js';
import { bitwise, commonWidth, compareIntegers, complement, divide } from './integers.js';
import { inherited, power, ring, shift, valueOf } from './integers.js';
import { ratioOf, withRatio } from './ratios.js';
import { Mistake } from './syntax.js';
import { fits, holderOf, notComplex, union, wide } from './values.js';
import type { Bounds, Complex, Integer, Ratio, Real, Value, Writer } from './values.js';

/** A floating-point number that `code` computes from others, in the type in which they meet. */
export function realFrom(
  writer: Writer,
  parts: readonly (Integer | Real)[],
  code: (...parts: string[]) => string,
): Real {
  const reals = parts.map((part) => toReal(writer, part));
  return {
    ...writer.real(commonReal(parts), (type) => code(...reals.map((part) => part.as(type)))),
    isFromFunction: reals.some((part) => part.isFromFunction && !part.isWhole),
  };
}

export const areWhole = (...parts: (Integer | Real)[]): boolean =>
  parts.every((part) => (part.kind === 'real' ? part.isWhole : !part.hasQuotient));

/** Beside an integer that no floating-point number holds, a rounded one such as `floor(sqrt(n))` is an integer too. */
export function unrounded<Part extends Value>(
  writer: Writer,
  parts: [Part, Part],
): [Part | Integer, Part | Integer] {
  const isLong = (part: Value): boolean =>
    part.kind === 'integer' && !fits(part, exactIn(writer.fallback));
  const [a, b] = parts.map((part: Value) =>
    part.kind === 'real' && part.isWhole && !part.type && parts.some(isLong)
      ? toInteger(writer, part, 'it')
      : part,
  );
  return [a as Part, b as Part];
}

function complexArithmetic(writer: Writer, operator: string, left: Value, right: Value): Complex {
  const [a, b] = [toComplex(writer, left), toComplex(writer, right)];
  const from = (parts: Real[], code: (...parts: string[]) => string): Real =>
    realFrom(writer, parts, code);
  const each = (x: Complex, [re, im]: [Real, Real]): Complex => {
    const code = (p: string, q: string): string => `${p} ${operator} ${q}`;
    return { kind: 'complex', re: from([x.re, re], code), im: from([x.im, im], code) };
  };
  if (operator === '+' || operator === '-') return each(a, [b.re, b.im]);
  if (right.kind !== 'complex') return each(a, [b.re, b.re]);
  if (operator === '/') {
    // The divisor is scaled first, so that its square neither overflows nor vanishes.
    const scale = from([b.re, b.im], (c, d) => `fmax(fabs(${c}), fabs(${d}))`);
    const { re, im } = each(b, [scale, scale]);
    const size = from([re, im, scale], (c, d, s) => `(${c} * ${c} + ${d} * ${d}) * ${s}`);
    const conjugate = { kind: 'complex', re, im: from([im], (d) => `-${d}`) } as const;
    return each(complexArithmetic(writer, '*', a, conjugate), [size, size]);
  }
  if (left.kind !== 'complex') return each(b, [a.re, a.re]);
  const parts = [a.re, a.im, b.re, b.im];
  return {
    kind: 'complex',
    re: from(parts, (p, q, r, s) => `${p} * ${r} - ${q} * ${s}`),
    im: from(parts, (p, q, r, s) => `${p} * ${s} + ${q} * ${r}`),
  };
}

export function arithmetic(
  writer: Writer,
  operator: '+' | '-' | '*' | '/',
  ...given: [Value, Value]
): Value {
  const [a, b] = unrounded(writer, given);
  if (a.kind === 'complex' || b.kind === 'complex')
    return complexArithmetic(writer, operator, a, b);
  if (a.kind === 'integer' && b.kind === 'integer') {
    const value = operator === '/' ? divide(writer, operator, a, b) : ring(writer, operator, a, b);
    return withRatio(writer, value, [a, b], (x, y) => ratioOf(writer, operator, x, y));
  }
  const real = realFrom(writer, [a, b], (x, y) =>
    operator === '/' ? `${x} / DIVISOR(${y})` : `${x} ${operator} ${y}`,
  );
  const isWhole = areWhole(a, b);
  return { ...real, isWhole: isWhole && operator !== '/' };
}

export function negate(writer: Writer, value: Value): Value {
  if (value.kind === 'integer') return arithmetic(writer, '-', constant(writer, 0n), value);
  const minus = (part: Real): Real => ({ ...part, ...realFrom(writer, [part], (x) => `-${x}`) });
  return value.kind === 'real'
    ? minus(value)
    : { ...value, re: minus(value.re), im: minus(value.im) };
}

export function raise(writer: Writer, base: Value, given: Value): Value {
  const exponent = notComplex(given, 'an exponent');
  const times =
    exponent.kind === 'integer' && !exponent.hasQuotient ? valueOf(exponent) : undefined;
  // Each product rounds, so floating-point numbers are multiplied out only for the smallest powers.
  if (times !== undefined && times > 0 && times <= (base.kind === 'real' ? 4 : 128)) {
    if (times === 1n) return base;
    const root = raise(writer, base, constant(writer, times / 2n));
    const square = arithmetic(writer, '*', root, root);
    return times % 2n ? arithmetic(writer, '*', square, base) : square;
  }
  const real = notComplex(base, 'a power other than 1 to 128');
  if (real.kind === 'integer' && exponent.kind === 'integer') return power(writer, real, exponent);
  return realFrom(writer, [real, exponent], (x, y) => `pow(${x}, ${y})`);
}

/** A number with the sign of `integer - real`, or NaN. The integer is rounded only to tell the two apart. */
function difference(writer: Writer, integer: Integer, real: string, type: Scalar): string {
  const rounded = writer.define(type, converted(writer, integer, type));
  const size = writer.define(type, `${rounded} == ${real} ? fabs(${real}) : 0`);
  const high = writer.define(type, `floor(${size} * 0x1p-64f)`);
  const words = `(wide)((ulong)(${size} - ${high} * 0x1p64f), (ulong)${high})`;
  const whole = writer.define(wide, `${real} < 0 ? wide_subtract((wide)0, ${words}) : ${words}`);
  const own = held(integer, wide);
  const order = `wide_less(${whole}, ${own}) - wide_less(${own}, ${whole})`;
  return writer.define(type, `${rounded} == ${real} ? ${order} : ${rounded} - ${real}`);
}

/** Exact, whatever the types. */
export function compare(writer: Writer, operator: string, left: Value, right: Value): Integer {
  if ((left.kind === 'complex' || right.kind === 'complex') && ['==', '!='].includes(operator)) {
    const [z, w] = [toComplex(writer, left), toComplex(writer, right)];
    const [re, im] = [compare(writer, operator, z.re, w.re), compare(writer, operator, z.im, w.im)];
    return bitwise(writer, operator === '==' ? '&' : '|', re, im);
  }
  const [a, b] = [notComplex(left, `'${operator}'`), notComplex(right, `'${operator}'`)];
  return writer.truth(() => {
    if (a.kind === 'integer' && b.kind === 'integer') return compareIntegers(operator, a, b);
    const type = commonReal([a, b]) ?? writer.fallback;
    const isRounded = (value: Integer | Real): value is Integer =>
      value.kind === 'integer' && !value.hasQuotient && !fits(value, exactIn(type));
    const spell = (value: Integer | Real): string => toReal(writer, value).as(type);
    if (isRounded(a)) return `${difference(writer, a, spell(b), type)} ${operator} 0`;
    if (isRounded(b)) return `0 ${operator} ${difference(writer, b, spell(a), type)}`;
    return `${spell(a)} ${operator} ${spell(b)}`;
  });
}

/** `bounds` are those of an integer result, where more is known than that it is one of the two. */
export function choose(
  writer: Writer,
  condition: Integer,
  first: Value,
  second: Value,
  bounds?: Bounds,
): Value {
  const [a, b] = unrounded(writer, [first, second]);
  const pick = (x: string, y: string): string => `${condition.exact()} ? ${x} : ${y}`;
  if (a.kind === 'complex' || b.kind === 'complex') {
    const [z, w] = [toComplex(writer, a), toComplex(writer, b)];
    const [re, im] = [realFrom(writer, [z.re, w.re], pick), realFrom(writer, [z.im, w.im], pick)];
    return { kind: 'complex', re, im };
  }
  if (a.kind === 'real' || b.kind === 'real') {
    const isWhole = areWhole(a, b);
    return { ...realFrom(writer, [a, b], pick), isWhole };
  }
  const own = bounds ?? union(a, b);
  const holder = holderOf(own);
  const value = writer.integer(own, commonWidth(a, b), {
    ...inherited(writer, [a, b], pick, holder === wide),
    exact: () => pick(held(a, holder), held(b, holder)),
    low: (type) => pick(a.low(type), b.low(type)),
  });
  return withRatio(writer, value, [a, b], (x, y) => chooseRatio(writer, condition, x, y));
}

export const chooseRatio = (writer: Writer, condition: Integer, a: Ratio, b: Ratio): Ratio => [
  choose(writer, condition, a[0], b[0]) as Integer,
  choose(writer, condition, a[1], b[1]) as Integer,
];

export const not = (writer: Writer, value: Value): Integer => {
  const truth = toTruth(writer, value);
  return writer.truth(() => `!${truth.exact()}`);
};

export function unary(writer: Writer, operator: string, value: Value): Value {
  if (operator === '~') return complement(writer, toInteger(writer, value, "'~'"));
  return operator === '!' ? not(writer, value) : operator === '-' ? negate(writer, value) : value;
}

/** All but `&&` and `||`, whose second operand counts only sometimes. */
export function binary(writer: Writer, operator: string, a: Value, b: Value): Value {
  const user = `'${operator}'`;
  switch (operator) {
    case '+':
    case '-':
    case '*':
    case '/':
      return arithmetic(writer, operator, a, b);
    case '**':
      return raise(writer, a, b);
    case '%': {
      const [x, y] = unrounded(writer, [notComplex(a, user), notComplex(b, user)]);
      if (x.kind === 'integer' && y.kind === 'integer') return divide(writer, operator, x, y);
      const isWhole = areWhole(x, y);
      return { ...realFrom(writer, [x, y], (p, q) => `fmod(${p}, ${q})`), isWhole };
    }
    case '^':
    case '&':
    case '|':
      if (
        operator === '^' &&
        [a, b].some((part) => part.kind !== 'integer' && !(part as Real).isWhole)
      )
        throw new Mistake("'^' is the exclusive or of integers. For a power, write **");
      return bitwise(writer, operator, toInteger(writer, a, user), toInteger(writer, b, user));
    case '<<':
    case '>>':
    case '>>>':
      return shift(writer, operator, toInteger(writer, a, user), toInteger(writer, b, user));
    default:
      return compare(writer, operator, a, b);
  }
}
