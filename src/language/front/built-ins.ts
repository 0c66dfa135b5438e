/** The types of OpenCL's own functions and constants. What is not listed has a type that is not known. */
import type { NumberType, Type } from '../tree.js';
import {
  bitsIn,
  commonType,
  int,
  isInteger,
  isIntegral,
  nameOfType,
  numberType,
  opaque,
  pointeeOf,
  promoted,
  truthType,
  typeNamed,
  ulong,
  unknown,
} from './types.js';

type Rule = (args: readonly Type[], match: RegExpExecArray) => Type | undefined;

const [uint, float] = [numberType('uint'), numberType('float')];

/** The widest of the arguments. Among scalars of several types, the compiler chooses an overload. */
function widest(args: readonly Type[]): NumberType | undefined {
  const numbers = args.filter(({ kind }) => kind !== 'pointer' && kind !== 'array');
  const vector = numbers.find((type) => type.kind === 'number' && type.lanes > 1);
  const [first = unknown] = numbers;
  const isOneType = numbers.every((type) => nameOfType(type) === nameOfType(first));
  const type = vector ?? (isOneType ? first : undefined);
  return type?.kind === 'number' && !type.isLoose ? numberType(type.scalar, type.lanes) : undefined;
}

/** These take no integers, so an integer among their arguments is converted. */
function floating(args: readonly Type[]): Type | undefined {
  const reals = args.filter((type): boolean => type.kind === 'number' && !isIntegral(type));
  if (reals.length === 0 || args.some(({ kind }) => kind === 'opaque')) return undefined;
  return reals.reduce(commonType, reals[0] as Type);
}

const withLanes = (scalar: Type | undefined, lanes: number | undefined): Type | undefined =>
  scalar?.kind === 'number' && lanes ? numberType(scalar.scalar, lanes) : undefined;
const lanesOf = (type?: Type): number | undefined =>
  type?.kind === 'number' ? type.lanes : undefined;
const unsigned = (type?: NumberType): Type | undefined =>
  type && typeNamed(`u${nameOfType(type)?.replace(/^u/, '') ?? ''}`);

const rules: readonly (readonly [RegExp, Rule])[] = [
  [/^get_(work_dim|\w*sub_group\w*(size|id)|\w*num_sub_groups)$/, () => uint],
  [/^get_((global|local|group|enqueued_local)_\w+|num_groups|image_array_size)$/, () => ulong],
  [/^get_image_(width|height|depth|channel_\w+)$|^(any|all|printf|(read|write)_pipe)$/, () => int],
  [/^(?:convert|as)_([a-z]+\d*)(_sat)?(_rt[eznp])?$/, (_, [, name = '']) => typeNamed(name)],
  [/^vloada?_half(\d*)$/, (_, [, lanes]) => numberType('float', Number(lanes) || 1)],
  [/^vload(\d+)$/, ([, from], [, lanes]) => withLanes(from && pointeeOf(from), Number(lanes))],
  [/^(vstore|write_image|prefetch$|wait_group_events$)|(barrier|mem_fence)$/, () => opaque('void')],
  [/^read_image(i|ui)$/, (_, [, kind]) => numberType(kind === 'i' ? 'int' : 'uint', 4)],
  [
    /^read_imagef$/,
    ([image = unknown]) => numberType('float', /depth/.test(nameOfType(image) ?? '') ? 1 : 4),
  ],
  [
    /^atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor|load|exchange|fetch_[a-z]+)(_explicit)?$/,
    ([target = unknown]) =>
      typeNamed(nameOfType(pointeeOf(target) ?? unknown)?.replace('atomic_', '') ?? ''),
  ],
  [/^((fast_)?(length|distance)|dot)$/, (args) => withLanes(floating(args), 1)],
  [
    /^(is(equal|notequal|(greater|less)(equal)?|lessgreater|finite|inf|nan|normal|(un)?ordered)|signbit)$/,
    (args) => truthType(floating(args) ?? unknown),
  ],
  [/^ilogb$/, ([value]) => withLanes(int, lanesOf(value))],
  [/^abs(_diff)?$/, (args) => unsigned(widest(args))],
  [/^select$/, (args) => widest(args.slice(0, 2))],
  [/^shuffle2?$/, (args) => withLanes(args[0], lanesOf(args.at(-1)))],
  [/^m(ad|ul)24$/, (args) => widest(args.map(promoted))],
  [
    /^(work|sub)_group_(broadcast|reduce_\w+|scan_\w+)$/,
    // Only some drivers have these for the types that are narrower than `int`.
    ([value = unknown]) => (isInteger(value) && bitsIn(value) < 32 ? undefined : widest([value])),
  ],
  [
    /^(min|max|clamp|(add|sub|mad)_sat|r?hadd|c[lt]z|popcount|(mad|mul)_hi|rotate|bitselect)$/,
    (args) => widest(args) ?? (args.some(isInteger) ? undefined : floating(args)),
  ],
  [
    /^((native_|half_)?(a?(sin|cos|tan)(h|pi)?|exp(2|10|m1)?|log(2|10|1p|b)?|r?sqrt|pow[nr]?|divide|recip)|atan2(pi)?|cbrt|ceil|copysign|erfc?|fabs|fdim|floor|fma|fmax|fmin|fmod|fract|frexp|hypot|ldexp|[lt]gamma(_r)?|mad|m(ax|in)mag|modf|nextafter|remainder|remquo|rint|rootn|round|sincos|trunc|degrees|radians|mix|(smooth)?step|sign|cross|(fast_)?normalize)$/,
    floating,
  ],
];

export function resultOf(name: string, args: readonly Type[]): Type {
  for (const [pattern, rule] of rules) {
    const match = pattern.exec(name);
    if (match) return rule(args, match) ?? unknown;
  }
  return unknown;
}

const constants: readonly (readonly [RegExp, Type])[] = [
  [
    /^(true|false|CLK_\w+|(S?CHAR|UCHAR|U?SHRT|INT)_(MAX|MIN|BIT)|(FLT|DBL|HALF)_(\w*(DIG|EXP)|RADIX))$/,
    int,
  ],
  [/^UINT_MAX$/, uint],
  [/^LONG_M(AX|IN)$/, numberType('long')],
  [/^ULONG_MAX$/, ulong],
  [/^(FLT_\w+|M_\w+_F|MAXFLOAT|HUGE_VALF|INFINITY|NAN)$/, float],
  [
    /^(DBL_\w+|M_(E|PI(_[24])?|[12]_(SQRT)?PI|LN(2|10)|LOG(2|10)E|SQRT(2|1_2))|HUGE_VAL)$/,
    numberType('double'),
  ],
  [/^NULL$/, { kind: 'pointer', to: opaque('void') }],
];

export function typeOfConstant(name: string): Type {
  return constants.find(([pattern]) => pattern.test(name))?.[1] ?? unknown;
}
