/** C's rules for types and integer constants, with OpenCL's for vectors. */
import { builtInTypes } from '../element.js';
import type { Fields, Member, NumberType, Qualifiers, Space, Type } from '../tree.js';

export const numberType = (scalar: NumberType['scalar'], lanes = 1): NumberType => ({
  kind: 'number',
  scalar,
  lanes,
});
export const opaque = (name: string): Type => ({ kind: 'opaque', name });
export const [int, ulong, unknown] = [numberType('int'), numberType('ulong'), opaque('')];

const opaqueNames =
  /^(void|image[123]d\w*_t|sampler_t|(clk_)?event_t|queue_t|ndrange_t|reserve_id_t|memory_(order|scope)|atomic_(u?(int|long|intptr_t)|float|double|half|flag|size_t|ptrdiff_t))$/;
const aliases = new Map(
  Object.entries({
    bool: numberType('bool'),
    _Bool: numberType('bool'),
    size_t: ulong,
    uintptr_t: ulong,
    ptrdiff_t: numberType('long'),
    intptr_t: numberType('long'),
    cl_mem_fence_flags: numberType('uint'),
  }),
);

/** The type that OpenCL C itself gives this name. */
export function typeNamed(name: string): Type | undefined {
  const { scalar, lanes } = builtInTypes.get(name) ?? {};
  if (scalar) return numberType(scalar.name, lanes);
  return aliases.get(name) ?? (opaqueNames.test(name) ? opaque(name) : undefined);
}

/** Such as `float4`. Undefined for a pointer, an array, a struct, and a type that is not known. */
export function nameOfType(type: Type): string | undefined {
  if (type.kind === 'number') return `${type.scalar}${type.lanes > 1 ? type.lanes : ''}`;
  return (type.kind === 'opaque' && type.name) || undefined;
}

/** The qualifiers of an array are those of its elements. */
export function qualified(type: Type, qualifiers: Qualifiers): Type {
  const { space = type.space, isConst = type.isConst, isVolatile = type.isVolatile } = qualifiers;
  if (space === type.space && isConst === type.isConst && isVolatile === type.isVolatile)
    return type;
  const inner = type.kind === 'array' ? { ...type, of: qualified(type.of, qualifiers) } : type;
  return { ...inner, space, isConst, isVolatile };
}

export const spaceOf = (type: Type): Space | undefined =>
  type.kind === 'array' ? spaceOf(type.of) : type.space;

/** What a pointer points to, or an array holds. */
export const pointeeOf = (type: Type): Type | undefined =>
  type.kind === 'pointer' ? type.to : type.kind === 'array' ? type.of : undefined;

export function isLocalPointer(type: Type | undefined): boolean {
  const item = type && pointeeOf(type);
  return !!item && spaceOf(item) === 'local';
}

export const decayed = (type: Type): Type =>
  type.kind === 'array' ? { kind: 'pointer', to: type.of } : type;

export const isOpaque = (type: Type | undefined, name: RegExp): boolean =>
  type?.kind === 'opaque' && name.test(type.name);

export const isVoid = (type: Type): boolean => type.kind === 'opaque' && type.name === 'void';

/** An attribute may have made one of a type that is not known. */
export const mayBeVector = (type: Type): boolean =>
  type.kind === 'number' ? type.lanes > 1 : type.kind === 'opaque' && !!type.isAltered;

const floats = ['half', 'float', 'double'];

/** Vectors of integers count too. */
export const isIntegral = (type: Type): type is Type & NumberType =>
  type.kind === 'number' && !floats.includes(type.scalar);

export const isInteger = (type: Type): type is Type & NumberType =>
  isIntegral(type) && type.lanes === 1;

export const isSigned = ({ scalar }: NumberType): boolean => !/^(u|bool)/.test(scalar);

export const bitsIn = ({ scalar }: NumberType): number => 8 * (builtInTypes.get(scalar)?.size ?? 1);

const holders = new WeakMap<Fields, boolean>();

/** Whether it is a pointer, or has one among its elements or members. */
export function holdsPointer(type: Type): boolean {
  if (type.kind === 'array') return holdsPointer(type.of);
  if (type.kind !== 'record') return type.kind === 'pointer';
  const { fields } = type;
  if (!holders.has(fields) && fields.members)
    holders.set(fields, false).set(
      fields,
      fields.members.some((one) => holdsPointer(one.type)),
    );
  return holders.get(fields) ?? false;
}

/** The members of a struct, or the first element of an array as `[0]`. None for a union, or where a member has no name. */
export function partsOf(type: Type): readonly Member[] {
  if (type.kind === 'array') return [{ name: '[0]', type: type.of }];
  const { members = [], isUnion = true } = type.kind === 'record' ? type.fields : {};
  return isUnion || members.some(({ name }) => !name) ? [] : members;
}

export interface Layout {
  readonly size: number;
  readonly alignment: number;
  /** False if the compiler may choose another. */
  readonly isExact: boolean;
  /** Of each member. */
  readonly offsets?: readonly number[];
}

const layouts = new WeakMap<Fields, Layout | undefined>();

function layoutOfFields({ isUnion, members }: Fields): Layout | undefined {
  const parts = members?.map(({ type }) => layoutOf(type));
  if (!parts?.every((part) => !!part)) return undefined;
  const roundUp = (value: number, step: number): number => Math.ceil(value / step) * step;
  let [end, alignment] = [0, 1];
  const offsets = parts.map((part) => {
    const offset = isUnion ? 0 : roundUp(end, part.alignment);
    [end, alignment] = [Math.max(end, offset + part.size), Math.max(alignment, part.alignment)];
    return offset;
  });
  const isExact = parts.every((part) => part.isExact);
  return { size: roundUp(end, alignment), alignment, isExact, offsets };
}

/** On a device with addresses of 64 bits. Undefined for an incomplete type. */
export function layoutOf(type: Type): Layout | undefined {
  const layout = naturalLayout(type);
  return layout && type.isAltered ? { ...layout, isExact: false } : layout;
}

function naturalLayout(type: Type): Layout | undefined {
  if (type.kind === 'record') {
    const { fields } = type;
    if (!layouts.has(fields) && fields.members)
      layouts.set(fields, undefined).set(fields, layoutOfFields(fields));
    return layouts.get(fields);
  }
  if (type.kind === 'array') {
    const item = layoutOf(type.of);
    if (!item || type.length === undefined) return undefined;
    return { size: item.size * type.length, alignment: item.alignment, isExact: item.isExact };
  }
  const name = nameOfType(type)?.replace(/^atomic_/, '') ?? '';
  const known = builtInTypes.get(name)?.size;
  const size = known ?? (name === 'bool' ? 1 : 8);
  return { size, alignment: size, isExact: !!known && !('isLoose' in type) };
}

export function sizeOf(type: Type): number | undefined {
  const layout = layoutOf(type);
  return layout?.isExact && Number.isSafeInteger(layout.size) ? layout.size : undefined;
}

/** Its offset is there if the layout is exact. */
export function memberOf(type: Type, name: string): (Member & { offset?: number }) | undefined {
  if (type.kind !== 'record') return undefined;
  const { isExact, offsets } = layoutOf(type) ?? {};
  for (const [index, member] of type.fields.members?.entries() ?? []) {
    const inner = member.name ? { ...member, offset: 0 } : memberOf(member.type, name);
    if (inner?.name !== name) continue;
    return {
      ...inner,
      offset: isExact ? (offsets?.[index] ?? 0) + (inner.offset ?? 0) : undefined,
    };
  }
  return undefined;
}

/** The lanes that `.xy`, `.s01`, `.hi` and their like choose from a vector. */
export function lanesChosen(lanes: number, name: string): number[] {
  const half = Math.ceil(lanes / 2);
  const [start, step] = { lo: [0, 1], hi: [half, 1], even: [0, 2], odd: [1, 2] }[name] ?? [];
  if (step) return Array.from({ length: half }, (_, index) => (start ?? 0) + index * step);
  if (/^s/i.test(name)) return Array.from(name.slice(1), (digit) => parseInt(digit, 16));
  return Array.from(name, (letter) => 'xyzwrgba'.indexOf(letter) % 4);
}

/** A vector's lanes are not promoted. */
export function promoted(type: Type): Type {
  if (type.kind !== 'number') return unknown;
  if (type.isLoose) return { ...int, isLoose: true };
  return isInteger(type) && bitsIn(type) < 32 ? int : numberType(type.scalar, type.lanes);
}

const ranks = ['int', 'uint', 'long', 'ulong', ...floats];

/** The usual arithmetic conversions. */
export function commonType(first: Type, second: Type): Type {
  const [a, b] = [promoted(first), promoted(second)];
  if (a.kind !== 'number' || b.kind !== 'number') return unknown;
  if (a.lanes > 1 || b.lanes > 1) return a.lanes > 1 ? a : b;
  return ranks.indexOf(a.scalar) > ranks.indexOf(b.scalar) || (a.isLoose && b.scalar === 'int')
    ? a
    : b;
}

/** That of a comparison: `int`, or a vector of signed integers as wide as the operand's lanes. */
export function truthType(operand: Type): Type {
  if (operand.kind === 'opaque') return unknown;
  if (operand.kind !== 'number' || operand.lanes === 1) return int;
  const scalar = ({ 8: 'char', 16: 'short', 32: 'int' } as const)[bitsIn(operand)] ?? 'long';
  return numberType(scalar, operand.lanes);
}

export const isComparison = (operator: string): boolean => /^([<>]=?|[=!]=)$/.test(operator);

export function binaryType(operator: string, left: Type, right: Type): Type {
  if (operator === ',') return decayed(right);
  const [a, b] = [decayed(left), decayed(right)];
  const pointers = [a, b].filter(({ kind }) => kind === 'pointer');
  if (isComparison(operator) || operator === '&&' || operator === '||')
    return pointers[0] ? int : truthType(commonType(a, b));
  if (pointers[0]) return pointers[1] ? numberType('long') : pointers[0];
  return operator === '<<' || operator === '>>' ? promoted(a) : commonType(a, b);
}

/** The value as the type holds it. Undefined if that is no integer. */
export function wrapped(value: bigint | boolean | undefined, type: Type): bigint | undefined {
  if (value === undefined || !isInteger(type)) return undefined;
  if (type.scalar === 'bool' || typeof value === 'boolean') return value ? 1n : 0n;
  if (type.isLoose) return value >= 0n && value < 128n ? value : undefined;
  return isSigned(type) ? BigInt.asIntN(bitsIn(type), value) : BigInt.asUintN(bitsIn(type), value);
}

type Operation = (a: bigint, b: bigint) => bigint | boolean | undefined;

/** From the loosest binding to the tightest. */
const levels: readonly Readonly<Record<string, Operation>>[] = [
  { '||': (a, b) => a !== 0n || b !== 0n },
  { '&&': (a, b) => a !== 0n && b !== 0n },
  { '|': (a, b) => a | b },
  { '^': (a, b) => a ^ b },
  { '&': (a, b) => a & b },
  { '==': (a, b) => a === b, '!=': (a, b) => a !== b },
  { '<': (a, b) => a < b, '>': (a, b) => a > b, '<=': (a, b) => a <= b, '>=': (a, b) => a >= b },
  { '<<': (a, b) => a << b, '>>': (a, b) => a >> b },
  { '+': (a, b) => a + b, '-': (a, b) => a - b },
  {
    '*': (a, b) => a * b,
    '/': (a, b) => (b ? a / b : undefined),
    '%': (a, b) => (b ? a % b : undefined),
  },
];

export const binaryOperators = new Map(
  levels.flatMap((table, level) =>
    Object.entries(table).map(([text, apply]) => [text, { level, apply }] as const),
  ),
);

interface Constant {
  readonly type: Type;
  readonly value?: bigint;
}

export function binaryValue(operator: string, left: Constant, right: Constant): bigint | undefined {
  if (left.value === undefined || right.value === undefined) return undefined;
  const isShift = operator === '<<' || operator === '>>';
  const type = isShift ? promoted(left.type) : commonType(left.type, right.type);
  const [a, b] = [wrapped(left.value, type), wrapped(right.value, type)];
  if (a === undefined || b === undefined || !isInteger(type)) return undefined;
  if (isShift && (right.value < 0n || right.value >= bitsIn(type))) return undefined;
  return wrapped(binaryOperators.get(operator)?.apply(a, b), type);
}

/** A number or a character. */
export function literalOf(text: string): Constant {
  if (text.startsWith("'"))
    return {
      type: int,
      value: /^'[ -[\]-~]'$/.test(text) ? BigInt(text.charCodeAt(1)) : undefined,
    };
  const [, digits, suffix = ''] =
    /^(0x[\da-f]{1,32}|0b[01]{1,64}|0[0-7]{0,22}|[1-9]\d{0,19})(u?l?|lu)$/i.exec(text) ?? [];
  if (!digits) {
    if (!(/^0x/i.test(text) ? /p/i : /[.e]/i).test(text)) return { type: unknown };
    return { type: numberType(/f$/i.test(text) ? 'float' : /h$/i.test(text) ? 'half' : 'double') };
  }
  const value = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  const [isUnsigned, isLong] = [/u/i.test(suffix), /l/i.test(suffix)];
  if (!isLong && !isUnsigned && value < 2n ** 31n) return { type: int, value };
  if (!isLong && (isUnsigned || digits.startsWith('0')) && value < 2n ** 32n)
    return { type: numberType('uint'), value };
  if (value >= 2n ** 64n) return { type: unknown };
  return { type: isUnsigned || value >= 2n ** 63n ? ulong : numberType('long'), value };
}
