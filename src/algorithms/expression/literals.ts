/** Numbers as they are written, and the constants of OpenCL C and of JavaScript. */
import { isInteger, scalars, type Scalar } from '../core/scalars.js';
import { constant, fraction } from './conversions.js';
import { Mistake } from './syntax.js';
import { around, fits, type Value, type Writer } from './values.js';

/** `narrowest` is the width of an integer that has no suffix. */
export function literalOf(writer: Writer, written: string, narrowest: Scalar): Value {
  const text = written.replaceAll('_', '').toLowerCase();
  const [, digits, suffix = ''] =
    /^(0x[\da-f]+|0b[01]+|0o?[0-7]*|[1-9]\d*)(u?l{0,2}|l{1,2}u|n)$/.exec(text) ?? [];
  if (digits && digits !== '0o') {
    const value = BigInt(digits.replace(/^0(?=\d)/, '0o'));
    const wraps = suffix.includes('u');
    // As in C, a decimal number is unsigned only if it says so, or fits nothing else.
    const width = [scalars.int, scalars.uint, scalars.long, scalars.ulong].find(
      (type) =>
        fits(around(value), type) &&
        type.size >= (suffix.includes('l') ? 8 : wraps ? 4 : narrowest.size) &&
        (wraps ? type.kind === 'unsigned' : type !== scalars.uint || digits.startsWith('0')),
    );
    if (!width)
      throw new Mistake(`${written} is too large for an integer. Write it as ${Number(value)}`);
    return { ...constant(writer, value, width), wraps };
  }
  const [, whole = '', part = '', power] =
    /^0x([\da-f]*)\.?([\da-f]*)p([+-]?\d+)f?$/.exec(text) ?? [];
  const value = power
    ? parseInt(whole + part, 16) * 2 ** (Number(power) - 4 * part.length)
    : Number(/^(?:\d+\.\d*|\.\d+|\d+(?=[ef]))(?:e[+-]?\d+)?(?=f?$)/.exec(text)?.[0]);
  if (Number.isNaN(value)) throw new Mistake(`${written} is not a number`);
  return fraction(writer, value, text.endsWith('f') ? scalars.float : undefined);
}

const { E, LOG2E, LOG10E, LN2, LN10, PI, SQRT2, SQRT1_2 } = Math;
const shared = Object.entries({ E, LOG2E, LOG10E, LN2, LN10, PI, SQRT2, SQRT1_2 });
const ofC = Object.entries({
  PI_2: PI / 2,
  PI_4: PI / 4,
  '1_PI': 1 / PI,
  '2_PI': 2 / PI,
  '2_SQRTPI': 2 / Math.sqrt(PI),
});

const integerLimits = Object.values(scalars).flatMap((type) => {
  const name = type.name.toUpperCase().replace('SHORT', 'SHRT');
  const limits = [[`${name}_MIN`, type.least] as const, [`${name}_MAX`, type.greatest] as const];
  return isInteger(type) ? limits.map((limit) => [...limit, type] as const) : [];
});

const constants = new Map(
  [
    ...shared.map(([name, value]) => [`Math.${name}`, value] as const),
    ...[...shared, ...ofC].flatMap(([name, value]) => [
      [`M_${name}`, value] as const,
      [`M_${name}_F`, value, scalars.float] as const,
    ]),
    ...['INFINITY', 'Infinity', 'HUGE_VALF', 'HUGE_VAL'].map((name) => [name, Infinity] as const),
    ...['NAN', 'NaN'].map((name) => [name, NaN] as const),
    ...['FLT_MAX', 'MAXFLOAT'].map((name) => [name, 2 ** 128 - 2 ** 104, scalars.float] as const),
    ['FLT_MIN', 2 ** -126, scalars.float] as const,
    ['FLT_EPSILON', 2 ** -23, scalars.float] as const,
    ['DBL_MAX', Number.MAX_VALUE, scalars.double] as const,
    ['DBL_MIN', 2 ** -1022, scalars.double] as const,
    ['DBL_EPSILON', Number.EPSILON, scalars.double] as const,
    ['true', 1n] as const,
    ['false', 0n] as const,
    ...integerLimits,
  ].map(([name, value, type]) => [name, { value, type }]),
);

export function constantNamed(writer: Writer, name: string): Value | undefined {
  const { value, type } = constants.get(name) ?? {};
  if (typeof value === 'bigint') return constant(writer, value, type);
  return value === undefined ? undefined : fraction(writer, value, type);
}
