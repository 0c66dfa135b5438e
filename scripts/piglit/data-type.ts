/** The types that a header can name, and their values in memory. */
import type { TypedArray, TypeName } from 'clhost';
import { halfBits, halfValue } from './half.js';
import { parseInteger, parseReal } from './literal.js';

/** An integer of any width is a bigint, and any floating-point value is a number. */
export type Lane = bigint | number;

export interface FloatFormat {
  /** Bits of precision, the hidden one included. */
  readonly precision: number;
  /** The exponent of the least normal number. */
  readonly minExponent: number;
}

interface Scalar {
  readonly array: {
    new (source: number | ArrayBuffer): TypedArray;
    readonly BYTES_PER_ELEMENT: number;
  };
  readonly format?: FloatFormat;
  /** From a literal to what the array stores. Integers wrap, as in a C cast. */
  readonly store: (text: string) => Lane;
  readonly load: (stored: Lane) => Lane;
}

export interface DataType extends Scalar {
  readonly name: TypeName;
  readonly lanes: number;
  /** A vector of three takes the room of four. */
  readonly stride: number;
}

const narrow = { store: (text: string) => Number(parseInteger(text) % 2n ** 32n), load: BigInt };
const wide = { store: parseInteger, load: BigInt };
const real = { store: parseReal, load: Number };

const scalars: Readonly<Record<string, Scalar>> = {
  char: { array: Int8Array, ...narrow },
  uchar: { array: Uint8Array, ...narrow },
  short: { array: Int16Array, ...narrow },
  ushort: { array: Uint16Array, ...narrow },
  int: { array: Int32Array, ...narrow },
  uint: { array: Uint32Array, ...narrow },
  long: { array: BigInt64Array, ...wide },
  ulong: { array: BigUint64Array, ...wide },
  half: {
    array: Uint16Array,
    format: { precision: 11, minExponent: -14 },
    store: (text) => halfBits(parseReal(text)),
    load: (bits) => halfValue(Number(bits)),
  },
  float: { array: Float32Array, format: { precision: 24, minExponent: -126 }, ...real },
  double: { array: Float64Array, format: { precision: 53, minExponent: -1022 }, ...real },
};

export function dataType(name: string): DataType {
  const [, scalarName = '', width = '1'] = /^([a-z]+)(2|3|4|8|16)?$/.exec(name) ?? [];
  const scalar = scalars[scalarName];
  if (!scalar) throw new SyntaxError(`'${name}' is no type.`);
  const lanes = Number(width);
  return { ...scalar, name: name as TypeName, lanes, stride: lanes === 3 ? 4 : lanes };
}

/** `length` elements, whose lanes take the literals in turn, starting over when those run out. */
export function encode(type: DataType, length: number, literals: readonly string[]): TypedArray {
  const stored = literals.map(type.store);
  const data = new type.array(length * type.stride);
  for (let lane = 0; lane < length * type.lanes; lane++) {
    const index = Math.floor(lane / type.lanes) * type.stride + (lane % type.lanes);
    (data as Record<number, unknown>)[index] = stored[lane % stored.length];
  }
  return data;
}

/** The values of all lanes, without the padding. */
export function decode(type: DataType, data: TypedArray): Lane[] {
  return [...data].filter((_, index) => index % type.stride < type.lanes).map(type.load);
}
