/** The element types that the algorithms compute with, and how types combine. */
import { mismatch } from '../../base/input.js';
import type { TypedArray } from '../../index.js';
import { realLiteral } from '../../language/value.js';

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
  complex64: Float32Array,
  complex128: Float64Array,
} as const;

export type ScalarName = keyof typeof arrays;

/** An element type, as a typed array class or by its name. */
export type ScalarType = ScalarName | (new (length: number) => TypedArray);

export interface Scalar {
  readonly name: ScalarName;
  readonly array: new (buffer: ArrayBuffer, byteOffset?: number, length?: number) => TypedArray;
  /** In bytes. */
  readonly size: number;
  readonly kind: 'signed' | 'unsigned' | 'float' | 'complex';
  readonly rank: number;
  /** What a kernel's pointer to it points to. */
  readonly stored: string;
  /** The type that holds it inside a kernel. Halves are computed as floats, which needs no extension. */
  readonly computed: string;
  /** The unsigned type of the same size, for moving it unchanged. Nothing computes on `complex128`'s. */
  readonly bits: 'uchar' | 'ushort' | 'uint' | 'ulong' | 'complex128';
  readonly least: number | bigint;
  readonly greatest: number | bigint;
}

const bitsBySize = { 1: 'uchar', 2: 'ushort', 4: 'uint', 8: 'ulong', 16: 'complex128' } as const;

function describeScalar(name: ScalarName, rank: number): Scalar {
  const array = arrays[name];
  const vector = name === 'complex64' ? 'float2' : name === 'complex128' ? 'double2' : undefined;
  const size = array.BYTES_PER_ELEMENT * (vector ? 2 : 1);
  const bits = bitsBySize[size as keyof typeof bitsBySize];
  const stored = vector ?? name;
  const computed = name === 'half' ? 'float' : stored;
  const common = { name, array, size, rank, bits, stored, computed };
  if (vector || computed === 'float' || computed === 'double') {
    return { ...common, kind: vector ? 'complex' : 'float', least: -Infinity, greatest: Infinity };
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
  ...all.flatMap((type) =>
    type.kind === 'complex' ? [] : [[arrays[type.name].name, type] as const],
  ),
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

export function typeOf(array: { readonly type: string }, subject: string): Scalar {
  const found = byName.get(array.type);
  if (found) return found;
  throw mismatch(subject, 'a buffer of scalars', array, ' `as` gives a buffer another type.');
}

export const isInteger = ({ kind }: Scalar): boolean => kind === 'signed' || kind === 'unsigned';

/** The floating-point type that computes with this one, or with its parts. Integers need a double. */
export function realOf({ computed }: Scalar): Scalar {
  return computed.startsWith('float') ? scalars.float : scalars.double;
}

export function complexOf(type: Scalar): Scalar {
  return realOf(type) === scalars.float ? scalars.complex64 : scalars.complex128;
}

export function promote(a: Scalar | undefined, b: Scalar): Scalar {
  const later = a && a.rank > b.rank ? a : b;
  const hasDouble = a === scalars.double || b === scalars.double;
  return hasDouble && later.kind === 'complex' ? scalars.complex128 : later;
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
  if (!isInteger(type)) {
    const number = Number(value);
    const rounded = realOf(type).size === 8 ? number : Math.fround(number);
    if (Number.isFinite(rounded) || !Number.isFinite(number)) return rounded;
  } else if (typeof value === 'bigint' || Number.isSafeInteger(value)) {
    if (value >= type.least && value <= type.greatest) return value;
  }
  const limits = !isInteger(type) ? '' : ` (integers from ${type.least} to ${type.greatest})`;
  const unsafe = type.size === 8 && Number.isInteger(value) && !Number.isSafeInteger(value);
  throw new RangeError(
    `${subject} is ${value}, which does not fit ${type.name}${limits}.` +
      (unsafe ? ' Past 2 ** 53, pass a bigint.' : advice),
  );
}

/** A value of `type` as OpenCL C, exactly. */
export function literal(value: number | bigint, type: Scalar): string {
  const { computed, kind } = type;
  if (isInteger(type)) return `(${computed})${BigInt.asUintN(64, BigInt(value))}UL`;
  const real = realLiteral(Number(value), realOf(type).name as 'float' | 'double');
  return kind === 'complex' ? `(${computed})(${real}, 0)` : real;
}

/** OpenCL C for an element of the pointer `name`, as the type that it is computed in. */
export function load(type: Scalar, name: string, index: string): string {
  return type.name === 'half' ? `vload_half(${index}, ${name})` : `${name}[${index}]`;
}

export function store(type: Scalar, name: string, index: string, value: string): string {
  return type.name === 'half'
    ? `vstore_half(${value}, ${index}, ${name})`
    : `${name}[${index}] = ${value}`;
}
