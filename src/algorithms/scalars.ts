/** The element types that the algorithms compute with, and how types combine. */
import { mismatch } from '../base/input.js';
import type { DeviceBuffer, TypedArray } from '../index.js';

/** In the order of promotion: where types meet, the latest of them wins. */
const arrays = {
  char: Int8Array,
  uchar: Uint8Array,
  short: Int16Array,
  ushort: Uint16Array,
  int: Int32Array,
  uint: Uint32Array,
  long: BigInt64Array,
  ulong: BigUint64Array,
  half: Uint16Array,
  float: Float32Array,
  double: Float64Array,
} as const;

export type ScalarName = keyof typeof arrays;

/** An element type, as a typed array class or by its name in OpenCL C. */
export type ScalarType = ScalarName | (new (length: number) => TypedArray);

export interface Scalar {
  readonly name: ScalarName;
  readonly array: new (buffer: ArrayBuffer, byteOffset?: number, length?: number) => TypedArray;
  /** In bytes. */
  readonly size: number;
  readonly kind: 'signed' | 'unsigned' | 'float';
  readonly rank: number;
  /** The type that holds it inside a kernel. Halves are computed as floats, which needs no extension. */
  readonly computed: ScalarName;
  /** The unsigned type of the same size, for moving it unchanged. */
  readonly bits: 'uchar' | 'ushort' | 'uint' | 'ulong';
  readonly least: number | bigint;
  readonly greatest: number | bigint;
}

function describeScalar(name: ScalarName, rank: number): Scalar {
  const array = arrays[name];
  const size = array.BYTES_PER_ELEMENT;
  const bits = size === 1 ? 'uchar' : size === 2 ? 'ushort' : size === 4 ? 'uint' : 'ulong';
  const common = {
    name,
    array,
    size,
    rank,
    bits,
    computed: name === 'half' ? 'float' : name,
  } as const;
  if (name === 'half' || name === 'float' || name === 'double') {
    return { ...common, kind: 'float', least: -Infinity, greatest: Infinity };
  }
  const count = 1n << BigInt(8 * size);
  return name === bits
    ? { ...common, kind: 'unsigned', least: 0n, greatest: count - 1n }
    : { ...common, kind: 'signed', least: -count / 2n, greatest: count / 2n - 1n };
}

const all = (Object.keys(arrays) as ScalarName[]).map(describeScalar);

export const scalars = Object.fromEntries(all.map((type) => [type.name, type])) as Readonly<
  Record<ScalarName, Scalar>
>;

/** Array classes go by their names, which are the same in every realm. */
const byName = new Map<unknown, Scalar>([
  ...all.map((type) => [type.name, type] as const),
  ...all.map((type) => [arrays[type.name].name, type] as const),
  ['Uint16Array', scalars.ushort],
  ['Uint8ClampedArray', scalars.uchar],
  ['Buffer', scalars.uchar],
  ['Float16Array', scalars.half],
]);

export function checkType(type: unknown, subject: string): Scalar {
  const found = byName.get(typeof type === 'function' ? type.name : type);
  if (found) return found;
  throw mismatch(subject, "a typed array class, or a scalar type such as 'float'", type);
}

export function typeOf(buffer: DeviceBuffer, subject: string): Scalar {
  const found = byName.get(buffer.type);
  if (found) return found;
  throw mismatch(subject, 'a buffer of scalars', buffer, ' `as` gives a buffer another type.');
}

export function promote(a: Scalar | undefined, b: Scalar): Scalar {
  return a && a.rank > b.rank ? a : b;
}

/** What sums of this type are kept in. As in C, the small unsigned types count as signed. */
export function sumType(type: Scalar): Scalar {
  if (type.kind === 'float') return scalars[type.computed];
  return type.kind === 'unsigned' && type.size >= 4 ? scalars.ulong : scalars.long;
}

/** The smallest type that kernels can count `length` elements in. */
export function countType(length: number): Scalar {
  return length < 2 ** 32 ? scalars.uint : scalars.ulong;
}

/** Refuses a number that `type` would truncate, wrap or turn into an infinity. */
export function checkValue(
  value: unknown,
  type: Scalar,
  subject: string,
  advice = '',
): number | bigint {
  if (typeof value !== 'number' && typeof value !== 'bigint') {
    throw mismatch(subject, 'a number', value);
  }
  if (type.kind === 'float') {
    const number = Number(value);
    const rounded = type.size === 8 ? number : Math.fround(number);
    if (Number.isFinite(rounded) || !Number.isFinite(number)) return rounded;
  } else if (typeof value === 'bigint' || Number.isSafeInteger(value)) {
    if (value >= type.least && value <= type.greatest) return value;
  }
  const limits = type.kind === 'float' ? '' : ` (integers from ${type.least} to ${type.greatest})`;
  const unsafe = type.size === 8 && Number.isInteger(value) && !Number.isSafeInteger(value);
  throw new RangeError(
    `${subject} is ${value}, which does not fit ${type.name}${limits}.` +
      (unsafe ? ' Past 2 ** 53, pass a bigint.' : advice),
  );
}

/** A value of `type` as OpenCL C, exactly. */
export function literal(value: number | bigint, { kind, computed }: Scalar): string {
  if (kind !== 'float') return `(${computed})${BigInt.asUintN(64, BigInt(value))}UL`;
  return computed === 'float'
    ? `as_float(${new Uint32Array(Float32Array.of(Number(value)).buffer).join()}U)`
    : `as_double(${new BigUint64Array(Float64Array.of(Number(value)).buffer).join()}UL)`;
}
