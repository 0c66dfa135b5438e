/** The functions that an expression can call: OpenCL C's on scalars, JavaScript's `Math`, and NumPy's for complex numbers. */
import { isInteger, promote, realOf, scalars, type Scalar } from '../core/scalars.js';
import { cast, commonReal, constant, held, toComplex, toInteger, toReal } from './conversions.js';
import { toTruth, wrapped } from './conversions.js';
import { bitwise, divide, inherited, magnitudeOf } from './integers.js';
import {
  areWhole,
  arithmetic,
  choose,
  chooseRatio,
  compare,
  negate,
  not,
  raise,
  realFrom,
  unrounded,
} from './operators.js';
import { ratioOf, withRatio } from './ratios.js';
import { Mistake } from './syntax.js';
import { around, asWord, boundsOf, notComplex } from './values.js';
import type { Integer, Ratio, Real, Value, Writer } from './values.js';

type Parts = [Value, Value, Value];
type Reals = [Integer | Real, Integer | Real, Integer | Real];

interface Builtin {
  /** The number of its arguments. None for two or more. */
  readonly arity: number | undefined;
  apply(writer: Writer, parts: Parts, name: string): Value;
}

const builtins = new Map<string, Builtin>();

function define(names: string, arity: Builtin['arity'], apply: Builtin['apply']): void {
  for (const name of names.split(/\s+/)) builtins.set(name, { arity, apply });
}

/** For functions that take no complex numbers. */
function defineReal(
  names: string,
  arity: Builtin['arity'],
  apply: (writer: Writer, parts: Reals, name: string) => Value,
): void {
  define(names, arity, (writer, parts, name) =>
    apply(writer, parts.map((part) => notComplex(part, name)) as Reals, name),
  );
}

const callOf =
  (name: string) =>
  (...parts: string[]): string =>
    `${name}(${parts.join(', ')})`;
const ofReals = (writer: Writer, parts: (Integer | Real)[], name: string): Real =>
  realFrom(writer, parts, callOf(name));

/** These give a floating-point result even where all operands are integers. */
const ofOne = [
  'sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sinpi cospi tanpi asinpi acospi atanpi',
  'exp2 exp10 expm1 log log2 log10 log1p sqrt rsqrt cbrt erf erfc tgamma lgamma degrees radians',
] as const;
const ofTwo = 'atan2 atan2pi powr';

type Words<Text> = Text extends `${infer First} ${infer Rest}` ? First | Words<Rest> : Text;
export type RealFunction = Words<(typeof ofOne)[number] | typeof ofTwo | 'exp hypot'>;

const realFunction = (...args: Parameters<typeof ofReals>): Real => ({
  ...ofReals(...args),
  isFromFunction: true,
});

defineReal(ofOne.join(' '), 1, realFunction);
defineReal(ofTwo, 2, realFunction);
defineReal('fabs logb', 1, ofReals);
defineReal('copysign fdim fmax fmin fmod maxmag minmag nextafter remainder step', 2, ofReals);
defineReal('fma mad mix smoothstep', 3, ofReals);
defineReal('hypot', undefined, (writer, parts) =>
  parts.reduce((a, b) => realFunction(writer, [a, b], 'hypot')),
);

const quick = (names: string): string => names.replace(/\w+/g, 'native_$& half_$&');
const ofFloats = (writer: Writer, parts: Reals, name: string): Real =>
  ofReals(
    writer,
    parts.map((part) => writer.real(scalars.float, (type) => toReal(writer, part).as(type))),
    name,
  );
defineReal(quick('cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan'), 1, ofFloats);
defineReal(quick('divide powr'), 2, ofFloats);

defineReal('ldexp pown rootn', 2, (writer, [x, n], name) => {
  const count = wrapped(writer, toInteger(writer, n, name), scalars.int);
  return realFrom(writer, [x], (code) => `${name}(${code}, ${count.exact()})`);
});

/** The code of a call whose arguments are floating-point numbers, and whose result is not. */
function asked(writer: Writer, parts: Reals, name: string): string {
  const type = commonReal(parts) ?? writer.fallback;
  return callOf(name)(...parts.map((part) => toReal(writer, part).as(type)));
}
const test = (writer: Writer, parts: Reals, name: string): Integer =>
  writer.truth(() => `${asked(writer, parts, name.toLowerCase())} != 0`);
defineReal('isnan isinf isfinite isnormal signbit isNaN isFinite', 1, test);
defineReal(
  'isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered isunordered',
  2,
  test,
);
defineReal('ilogb', 1, (writer, parts, name) =>
  writer.integer(boundsOf(scalars.int), scalars.int, { exact: () => asked(writer, parts, name) }),
);

/** Rounds `a / b` in integers: the quotient is cut towards zero, and its remainder may move it one away. */
function roundedRatio(writer: Writer, [a, b]: Ratio, name: string): Value {
  const zero = constant(writer, 0n);
  const quotient = divide(writer, '/', a, b);
  const cut = writer.integer(quotient, quotient.width, { exact: () => quotient.exact() });
  if (name === 'trunc') return cut;
  const rest = divide(writer, '%', a, b);
  const isAbove = (x: Value, y: Value = zero): Integer => compare(writer, '>', x, y);
  const isUp = compare(writer, '==', isAbove(rest), isAbove(b));
  const isDown = not(writer, isUp);
  let movesAway = bitwise(writer, '&', toTruth(writer, rest), name === 'ceil' ? isUp : isDown);
  if (name !== 'floor' && name !== 'ceil') {
    const one = constant(writer, 1n);
    const tieMoves =
      name === 'round' ? one : name === 'rint' ? bitwise(writer, '&', cut, one) : isUp;
    const twice = absolute(writer, arithmetic(writer, '+', rest, rest));
    movesAway = isAbove(arithmetic(writer, '+', twice, tieMoves), absolute(writer, b));
  }
  const step = choose(writer, movesAway, arithmetic(writer, '-', isUp, isDown), zero);
  return arithmetic(writer, '+', cut, step);
}

defineReal('floor ceil trunc rint round Math.round', 1, (writer, [x], name) => {
  if (x.kind === 'integer' && !x.hasQuotient) return x;
  if (x.kind === 'integer' && x.ratio) return roundedRatio(writer, x.ratio, name);
  // A power of integers is rounded in the widest type, whatever the result meets later.
  const real =
    x.kind === 'real' ? x : writer.real(writer.fallback, (type) => toReal(writer, x).as(type));
  // JavaScript rounds halves up, and C away from zero.
  const code =
    name === 'Math.round'
      ? (y: string) => `floor(${y}) + (${y} - floor(${y}) >= 0.5f)`
      : callOf(name);
  const rounded = realFrom(writer, [real], code);
  return { ...rounded, type: x.kind === 'real' ? x.type : undefined, isWhole: true };
});

/** As with `Math.min` and `Math.max`, NaN wins. */
function extreme(
  writer: Writer,
  name: string,
  ...given: [Integer | Real, Integer | Real]
): Integer | Real {
  const [a, b] = unrounded(writer, given);
  const operator = name === 'min' ? '<' : '>';
  const code = (x: string, y: string): string =>
    `((${x} ${operator} ${y}) | (${x} != ${x})) ? ${x} : ${y}`;
  if (a.kind === 'real' || b.kind === 'real') {
    return { ...realFrom(writer, [a, b], code), isWhole: areWhole(a, b) };
  }
  const end = name === 'min' ? 'least' : 'greatest';
  const bounds = around(around(a.least, b.least)[end], around(a.greatest, b.greatest)[end]);
  const chosen = choose(writer, compare(writer, operator, a, b), a, b, bounds) as Integer;
  return withRatio(writer, alsoAmongReals(writer, chosen, [a, b], code), [a, b], (x, y) => {
    const sign = signOf(writer, ratioOf(writer, '-', x, y));
    return chooseRatio(writer, compare(writer, operator, sign, constant(writer, 0n)), x, y);
  });
}

/** That of a product of integers, or of their ratio. */
function signOf(writer: Writer, factors: readonly Integer[]): Integer {
  const signs = factors.map((x) => {
    const side = (operator: string): Integer => compare(writer, operator, x, constant(writer, 0n));
    return arithmetic(writer, '-', side('>'), side('<'));
  });
  return signs.reduce((a, b) => arithmetic(writer, '*', a, b)) as Integer;
}

/** An integer that was picked by a comparison. Among floating-point numbers, that comparison is theirs. */
function alsoAmongReals(
  writer: Writer,
  value: Integer,
  parts: Integer[],
  code: (...parts: string[]) => string,
): Integer {
  const forms = { exact: () => value.exact(), ...inherited(writer, parts, code) };
  return writer.integer(value, value.width, forms);
}

defineReal('min max', undefined, (writer, parts, name) =>
  parts.reduce((a, b) => extreme(writer, name, a, b)),
);
defineReal('clamp', 3, (writer, [x, low, high]) =>
  extreme(writer, 'min', extreme(writer, 'max', x, low), high),
);
defineReal('sign', 1, (writer, [x]) => {
  const code = (y: string): string => `${y} > 0 ? 1 : ${y} < 0 ? -1 : ${y}`;
  if (x.kind === 'real') return { ...realFrom(writer, [x], code), isWhole: true };
  const sign = alsoAmongReals(writer, signOf(writer, [x]), [x], code);
  return withRatio(writer, sign, [x], (ratio) => [signOf(writer, ratio), constant(writer, 1n)]);
});

function absolute(writer: Writer, x: Value): Value {
  if (x.kind === 'complex') return ofReals(writer, [x.re, x.im], 'hypot');
  if (x.kind === 'real') return { ...ofReals(writer, [x], 'fabs'), isWhole: areWhole(x) };
  const isNegative = compare(writer, '<', x, constant(writer, 0n));
  const size = choose(
    writer,
    isNegative,
    negate(writer, { ...x, wraps: false }),
    x,
    around(0n, magnitudeOf(x)),
  );
  const value = alsoAmongReals(writer, size as Integer, [x], callOf('fabs'));
  return withRatio(
    writer,
    value,
    [x],
    ([a, b]) => [absolute(writer, a), absolute(writer, b)] as [Integer, Integer],
  );
}
define('abs', 1, (writer, [x]) => absolute(writer, x));
define('abs_diff', 2, (writer, [x, y]) => absolute(writer, arithmetic(writer, '-', x, y)));
define('pow', 2, (writer, [x, y]) => raise(writer, x, y));
define('select', 3, (writer, [a, b, condition]) =>
  choose(writer, toTruth(writer, condition), b, a),
);

define('exp', 1, (writer, [z]) => {
  if (z.kind !== 'complex') {
    const x = toReal(writer, z);
    const code = (type: Scalar): string =>
      `${type.size === 4 ? 'exp_of_float' : 'exp'}(${x.as(type)})`;
    return { ...writer.real(x.type, code), isFromFunction: true };
  }
  const [re, im] = [ofReals(writer, [z.im], 'cos'), ofReals(writer, [z.im], 'sin')];
  return arithmetic(writer, '*', { kind: 'complex', re, im }, ofReals(writer, [z.re], 'exp'));
});
define('real', 1, (_, [z]) => (z.kind === 'complex' ? z.re : z));
define('imag', 1, (writer, [z]) => (z.kind === 'complex' ? z.im : constant(writer, 0n)));
define('conj', 1, (writer, [z]) =>
  z.kind === 'complex' ? { ...z, im: negate(writer, z.im) as Real } : z,
);
define('angle', 1, (writer, [z]) => {
  const { re, im } = toComplex(writer, z);
  return ofReals(writer, [im, re], 'atan2');
});
defineReal('complex', 2, (writer, [re, im]) => ({
  kind: 'complex',
  re: toReal(writer, re),
  im: toReal(writer, im),
}));

/** These work on bits, so they keep their arguments' width. A plain number takes that of the others. */
function ofBits(writer: Writer, given: Value[], name: string): Integer {
  const parts = given.map((part) => toInteger(writer, part, name));
  const typed = parts.filter(({ isPlain }) => !isPlain).map(({ width }) => width);
  const own = typed.reduce<Scalar | undefined>(promote, undefined) ?? scalars.int;
  const type = name.endsWith('24') && own !== scalars.uint ? scalars.int : own;
  const bounds = /popcount|clz/.test(name) ? around(0n, 64n) : boundsOf(type);
  const spell = (part: Integer): string => held(wrapped(writer, part, type), type);
  return writer.integer(bounds, type, {
    exact: () => asWord(type, callOf(name)(...parts.map(spell))),
  });
}
define('popcount clz', 1, ofBits);
define('rotate mul_hi hadd rhadd add_sat sub_sat mul24', 2, ofBits);
define('mad_hi mad_sat mad24 bitselect', 3, ofBits);
defineReal('upsample', 2, (writer, parts, name) => {
  const [high, low] = parts.map((part) => toInteger(writer, part, name)) as [Integer, Integer];
  const { width } = high;
  if (width.size === 8) throw new Mistake('upsample cannot take 64 bits. Cast its arguments');
  const place = constant(
    writer,
    2n ** BigInt(8 * width.size),
    width.size === 4 ? scalars.long : scalars.int,
  );
  const upper = arithmetic(writer, '*', { ...high, wraps: false }, place);
  return arithmetic(writer, '+', upper, wrapped(writer, low, scalars[width.bits]));
});
defineReal('Math.fround', 1, (writer, [x]) => cast(writer, toReal(writer, x), scalars.float));
defineReal('Math.clz32', 1, (writer, [x]) =>
  ofBits(writer, [wrapped(writer, x, scalars.uint)], 'clz'),
);
define('Math.imul', 2, (writer, parts) => {
  const [a, b] = parts.map((part) => cast(writer, part, scalars.uint)) as Parts;
  return cast(writer, arithmetic(writer, '*', a, b), scalars.int);
});

/** `as_uint`, `convert_uchar_sat_rte` and the like. */
function retype(writer: Writer, x: Integer | Real, name: string, type: Scalar): Value {
  const isBits = name.startsWith('as_');
  const sized = (real: boolean): Scalar =>
    real ? (type.size === 8 ? scalars.double : scalars.float) : scalars[type.bits];
  const own = x.kind === 'real' ? (x.type ?? (isBits ? sized(true) : writer.fallback)) : undefined;
  if (isBits && own && own.size !== type.size) {
    throw new Mistake(`${name} needs a value of ${type.size} bytes, but got a ${own.name}`);
  }
  const code = (): string => {
    if (x.kind === 'real') return `${name}(${x.as(own as Scalar)})`;
    const from = isBits ? sized(false) : x.least < 0 ? scalars.long : scalars.ulong;
    return `${name}(${held(wrapped(writer, x, from), from)})`;
  };
  return isInteger(type)
    ? writer.integer(boundsOf(type), type, { exact: () => asWord(type, code()) })
    : writer.real(realOf(type), code);
}
for (const type of Object.values(scalars)) {
  if (type.kind === 'complex' || type.name === 'half') continue;
  const limits = isInteger(type) ? ['', '_sat'] : [''];
  const names = limits.flatMap((limit) =>
    ['', '_rte', '_rtz', '_rtp', '_rtn'].map((mode) => `convert_${type.name}${limit}${mode}`),
  );
  defineReal(`as_${type.name} ${names.join(' ')}`, 1, (writer, [x], name) =>
    retype(writer, x, name, type),
  );
}

export function callFunction(writer: Writer, written: string, parts: readonly Value[]): Value {
  const name = builtins.has(written) ? written : written.replace(/^Math\./, '');
  const builtin = builtins.get(name);
  if (!builtin) throw new Mistake(`there is no function '${written}'`);
  const { arity } = builtin;
  if (arity ? parts.length === arity : parts.length > 1)
    return builtin.apply(writer, parts as Parts, name);
  const count = arity === 1 ? '1 argument' : `${arity ?? '2 or more'} arguments`;
  throw new Mistake(`${written} takes ${count}, but got ${parts.length}`);
}
