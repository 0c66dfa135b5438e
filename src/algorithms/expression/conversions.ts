/** From one kind of value to another. */
import { realLiteral } from '../../language/value.js';
import { isInteger, literal, realOf, scalars, type Scalar } from '../core/scalars.js';
import { Mistake } from './syntax.js';
import {
  asWord,
  boundsOf,
  fits,
  holderOf,
  notComplex,
  unsignedOf,
  wide,
  within,
} from './values.js';
import type { Bounds, Complex, Integer, Real, Value, Writer } from './values.js';

/** The integers that a floating-point type holds, every one. */
export const exactIn = ({ size }: Scalar): Bounds => within(size === 8 ? 2n ** 53n : 2n ** 24n);

export const spellReal = (value: number, { name }: Scalar): string =>
  realLiteral(name === 'float' ? Math.fround(value) : value, name as 'float' | 'double');

export function constant(writer: Writer, value: bigint, width = scalars.int): Integer {
  const bounds = { least: value, greatest: value };
  return writer.integer(bounds, width, {
    low: (type) => literal(value, type),
    real: (type) => spellReal(Number(value), type),
    isPlain: fits(bounds, exactIn(scalars.float)),
  });
}

export const fraction = (writer: Writer, value: number, type?: Scalar): Real =>
  writer.real(type, (wanted) => spellReal(value, wanted));

/** The exact value, as a type that holds it. */
export function held(value: Integer, type: Scalar): string {
  const own = holderOf(value);
  if (own === type) return value.exact();
  if (type === wide) return `widen_${own.kind}(${value.exact()})`;
  return `(${type.computed})${value.exact()}${own === wide ? '.x' : ''}`;
}

export function toReal(writer: Writer, value: Integer | Real): Real {
  if (value.kind === 'real') return value;
  return writer.real(undefined, (type) => value.real?.(type) ?? converted(writer, value, type));
}

/** The nearest floating-point number to the exact value. */
export function converted(writer: Writer, value: Integer, type: Scalar): string {
  const exact = value.exact();
  if (holderOf(value) !== wide) return `(${type.name})${exact}`;
  const size = writer.define(wide, `wide_magnitude(${exact})`);
  const sum = `(${type.name})${size}.y * 0x1p64f + (${type.name})${size}.x`;
  return `(wide_is_negative(${exact}) ? -1 : 1) * (${sum})`;
}

export function toComplex(writer: Writer, value: Value): Complex {
  if (value.kind === 'complex') return value;
  return { kind: 'complex', re: toReal(writer, value), im: fraction(writer, 0) };
}

/** The type that floating-point numbers are computed in where they meet. */
export function commonReal(values: readonly (Integer | Real)[]): Scalar | undefined {
  const types = values.map((value) => (value.kind === 'real' ? value.type : undefined));
  return [scalars.double, scalars.float].find((type) => types.includes(type));
}

/** 1 if it is not zero, and else 0. */
export function toTruth(writer: Writer, value: Value): Integer {
  if (value.kind === 'integer' && fits(value, { least: 0n, greatest: 1n })) return value;
  return writer.truth(() => {
    if (value.kind === 'real') return `${value.as(value.type ?? writer.fallback)} != 0`;
    if (value.kind === 'complex') {
      return [value.re, value.im].map((part) => toTruth(writer, part).exact()).join(' | ');
    }
    const exact = value.exact();
    return holderOf(value) === wide ? `(${exact}.x | ${exact}.y) != 0` : `${exact} != 0`;
  });
}

/** Its low bits as `type`, as a typed array stores them. A fraction is cut off, and NaN and infinities give 0. */
export function wrapped(writer: Writer, value: Integer | Real, type: Scalar): Integer {
  if (value.kind === 'integer') {
    const exact = (): string => asWord(type, `(${type.name})${value.low(unsignedOf(type))}`);
    return writer.integer(fits(value, type) ? value : boundsOf(type), type, { exact });
  }
  return writer.integer(boundsOf(type), type, {
    exact() {
      const real = value.type ?? writer.fallback;
      const x = value.as(real);
      // A float of 2 ** 63 or more has no low word. The others lose their multiples of 2 ** 64.
      if (real.size === 4 && type.size < 8) {
        return asWord(type, `(${type.name})(long)(fabs(${x}) < 0x1p63f ? ${x} : 0)`);
      }
      const rest = writer.define(real, `${x} - rint(${x} * 0x1p-64f) * 0x1p64f`);
      const within = `fabs(${rest}) < 0x1p63f ? ${rest} : ${rest} == ${rest} ? -0x1p63f : 0`;
      return asWord(type, `(${type.name})(long)(${within})`);
    },
  });
}

/** The same value, which fails the command unless it is within `bounds`. A fraction is cut off. */
export function checked(writer: Writer, value: Integer | Real, bounds: Bounds): Integer {
  if (value.kind === 'integer' && fits(value, bounds)) return value;
  const check = writer.checker();
  const holder = holderOf(bounds);
  const exact = (): string => {
    if (value.kind === 'real') {
      const real = value.type ?? writer.fallback;
      const x = writer.define(real, `trunc(${value.as(real)})`);
      const [least, past] = [bounds.least, bounds.greatest + 1n].map((end) =>
        spellReal(Number(end), real),
      );
      const isWithin = writer.define(scalars.int, `(${x} >= ${least}) & (${x} < ${past})`);
      check(`!${isWithin}`, 'every_value_fits_its_type');
      return `(${holder.name})(${isWithin} ? ${x} : 0)`;
    }
    const own = holderOf(value);
    const beyond = (a: string, b: string): string =>
      own === wide ? `wide_less(${a}, ${b})` : `(${a} < ${b})`;
    const [least, span] = [spellInteger(bounds.least, own), bounds.greatest - bounds.least];
    const fails =
      own === wide && span < 2n ** 64n
        ? [`wide_is_outside(${value.exact()}, ${least}, ${literal(span, scalars.ulong)})`]
        : [
            value.least < bounds.least && beyond(value.exact(), least),
            value.greatest > bounds.greatest &&
              beyond(spellInteger(bounds.greatest, own), value.exact()),
          ];
    check(fails.filter(Boolean).join(' | '), 'every_value_fits_its_type');
    return held(value, holder);
  };
  return writer.integer(bounds, value.kind === 'real' ? holder : value.width, { exact });
}

function spellInteger(value: bigint, type: Scalar): string {
  if (type !== wide) return literal(value, type);
  return `(wide)(${literal(value, scalars.ulong)}, ${literal(value >> 64n, scalars.ulong)})`;
}

/** For what takes only integers. A rounded number will do. */
export function toInteger(writer: Writer, given: Value, user: string): Integer {
  const value = notComplex(given, user);
  if (value.kind === 'integer') return value;
  if (value.isWhole) return checked(writer, value, boundsOf(scalars.long));
  throw new Mistake(`${user} needs an integer. Round it with floor(…), or cast it with (int)`);
}

export function cast(writer: Writer, given: Value, type: Scalar | 'bool'): Value {
  if (type === 'bool') return toTruth(writer, given);
  const value = notComplex(given, `a cast to ${type.name}`);
  if (isInteger(type)) {
    return { ...wrapped(writer, value, type), wraps: type.kind === 'unsigned' && type.size >= 4 };
  }
  const rounded = writer.real(realOf(type), (real) => {
    const code = value.kind === 'real' ? value.as(real) : converted(writer, value, real);
    return type.name === 'half' ? `round_to_half(${code})` : code;
  });
  return {
    ...rounded,
    isFromFunction: value.kind === 'real' && value.isFromFunction && !value.isWhole,
  };
}

/**
 * How a value becomes a result of an integer type. `wrap` and `clamp` store it as a typed array does,
 * `exact` fails the command if it does not fit, and `truth` gives 1 or 0.
 */
export type Conversion = 'wrap' | 'clamp' | 'exact' | 'truth';

export function toResult(writer: Writer, given: Value, type: Scalar, how: Conversion): string {
  if (how === 'truth') return toTruth(writer, given).exact();
  if (type.kind === 'complex') {
    const { re, im } = toComplex(writer, given);
    return `(${type.computed})(${re.as(realOf(type))}, ${im.as(realOf(type))})`;
  }
  const value = notComplex(given, `a result of ${type.name}`);
  if (type.kind === 'float') return toReal(writer, value).as(realOf(type));
  if (how === 'wrap') return wrapped(writer, value, type).exact();
  if (how === 'clamp') {
    const real = value.kind === 'real' ? (value.type ?? writer.fallback) : scalars.float;
    const x =
      value.kind === 'real' ? value.as(real) : writer.define(real, converted(writer, value, real));
    return `rint(${x} > 0 ? (${x} < 255 ? ${x} : 255) : 0)`;
  }
  // So many of these can be added up in 128 bits that no buffer is long enough to overflow them.
  const bounds = type === wide ? within(2n ** 90n) : boundsOf(type);
  return held(checked(writer, value, bounds), type);
}
