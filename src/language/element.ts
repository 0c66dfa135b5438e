/** OpenCL's scalar and vector types, and the typed arrays that hold them. */
import { describe, isCount } from '../base/input.js';

interface ScalarArrays {
  char: Int8Array;
  uchar: Uint8Array;
  short: Int16Array;
  ushort: Uint16Array;
  int: Int32Array;
  uint: Uint32Array;
  long: BigInt64Array;
  ulong: BigUint64Array;
  /** On the host, a half is its 16 bits. */
  half: Uint16Array;
  float: Float32Array;
  double: Float64Array;
}

/** An array of real and imaginary parts in turn. The mark is for the compiler only. */
export type Interleaved<Parts> = Parts & { readonly '~complex'?: true };

interface ComplexArrays {
  complex64: Interleaved<Float32Array>;
  complex128: Interleaved<Float64Array>;
}

export type ScalarName = keyof ScalarArrays;
export type TypeName = `${ScalarName}${'' | 2 | 3 | 4 | 8 | 16}`;
/** A real and an imaginary part, side by side. A kernel takes them as `float2` and `double2`. */
export type ComplexName = keyof ComplexArrays;
export type TypedArray = ScalarArrays[ScalarName] | Uint8ClampedArray;

/** A struct, which the host sees as bytes. `size` is its `sizeof`, padding included. */
export interface StructType {
  readonly name: string;
  readonly size: number;
}

/** What the elements of a buffer or of local memory are. */
export type ElementSpec =
  TypeName | ComplexName | StructType | (new (length: number) => TypedArray);

/** The array that reading gives: `Buffer` and `Uint8ClampedArray` count as `Uint8Array`. */
export type Plain<Data> = Data extends Uint8ClampedArray
  ? Uint8Array
  : {
      [Name in ScalarName]: Data extends ScalarArrays[Name] ? ScalarArrays[Name] : never;
    }[ScalarName];

export type ArrayOf<Spec extends ElementSpec> = Spec extends new (length: number) => infer Data
  ? Plain<Data>
  : Spec extends StructType
    ? Uint8Array
    : Spec extends ComplexName
      ? ComplexArrays[Spec]
      : {
          [Name in ScalarName]: Spec extends `${Name}${'' | number}` ? ScalarArrays[Name] : never;
        }[ScalarName];

export interface ArrayClass {
  new (source: number | ArrayBuffer): TypedArray;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

export interface Scalar {
  readonly name: ScalarName;
  readonly array: ArrayClass;
  /** For an integer type, its least and greatest values. */
  readonly range?: readonly [number, number] | readonly [bigint, bigint];
}

/** A described type, in the terms in which a compiler's is known: see `Field`. */
export interface Shape {
  readonly size: number;
  readonly type?: string;
  readonly fields?: readonly (readonly [name: string, offset: number, shape: Shape])[];
}

export interface ElementType {
  readonly name: string;
  /** None for a struct. */
  readonly scalar: Scalar | undefined;
  readonly lanes: number;
  /** Whether its two lanes are the parts of a complex number. */
  readonly complex?: boolean;
  /** In bytes. A vector of three takes the room of four. */
  readonly size: number;
  /** For a struct whose fields are known: the bytes of an object. */
  readonly encode?: (value: unknown, subject: string) => Uint8Array;
  readonly shape?: Shape;
}

/** The types of the structs that `struct` has described, and of the bytes that those have encoded. */
export const structTypes = new WeakMap<object, ElementType>();

export const scalars: readonly Scalar[] = [
  { name: 'char', array: Int8Array, range: [-0x80, 0x7f] },
  { name: 'uchar', array: Uint8Array, range: [0, 0xff] },
  { name: 'short', array: Int16Array, range: [-0x8000, 0x7fff] },
  { name: 'ushort', array: Uint16Array, range: [0, 0xffff] },
  { name: 'int', array: Int32Array, range: [-0x8000_0000, 0x7fff_ffff] },
  { name: 'uint', array: Uint32Array, range: [0, 0xffff_ffff] },
  { name: 'long', array: BigInt64Array, range: [-(2n ** 63n), 2n ** 63n - 1n] },
  { name: 'ulong', array: BigUint64Array, range: [0n, 2n ** 64n - 1n] },
  { name: 'half', array: Uint16Array },
  { name: 'float', array: Float32Array },
  { name: 'double', array: Float64Array },
];

export const builtInTypes: ReadonlyMap<string, ElementType> = new Map(
  scalars.flatMap((scalar) =>
    [1, 2, 3, 4, 8, 16].map((lanes): [string, ElementType] => {
      const name = scalar.name + (lanes > 1 ? String(lanes) : '');
      const size = scalar.array.BYTES_PER_ELEMENT * (lanes === 3 ? 4 : lanes);
      return [name, { name, scalar, lanes, size }];
    }),
  ),
);

/** OpenCL C has no such names, so they are not among the built-in types. */
const complexTypes = new Map<unknown, ElementType>(
  Object.entries({ complex64: 'float2', complex128: 'double2' }).map(([name, vector]) => [
    name,
    { ...(builtInTypes.get(vector) as ElementType), name, complex: true },
  ]),
);

/** By the name of the array's class, which is the same in every realm. */
const typeNamesByArray = new Map<string, ScalarName>([
  ...scalars.filter(({ name }) => name !== 'half').map((s) => [s.array.name, s.name] as const),
  ['Uint8ClampedArray', 'uchar'],
  ['Buffer', 'uchar'],
  ['Float16Array', 'half'],
]);

export function typeOfArray(array: TypedArray): ElementType {
  return elementType(typeNamesByArray.get(array[Symbol.toStringTag]), 'The array');
}

/** The elements of a buffer that is made from an array. */
export function elementsIn(array: TypedArray): ElementType {
  return structTypes.get(array) ?? typeOfArray(array);
}

export function elementType(spec: unknown, caller: string): ElementType {
  let kind = spec;
  while (typeof kind === 'function' && !typeNamesByArray.has(kind.name))
    kind = Object.getPrototypeOf(kind);
  const name = typeof kind === 'function' ? typeNamesByArray.get(kind.name) : spec;
  const known =
    builtInTypes.get(name as string) ?? complexTypes.get(name) ?? structTypes.get(spec as object);
  if (known) return known;
  const struct = { ...(spec as Partial<StructType>) };
  if (typeof struct.name === 'string' && isCount(struct.size) && struct.size > 0) {
    return { name: struct.name, scalar: undefined, lanes: 1, size: struct.size };
  }
  throw new TypeError(
    `${caller}: the element type must be a typed array class, an OpenCL type such as 'float4', ` +
      `a \`struct\`, or a struct's { name, size }, but got ${describe(spec)}.`,
  );
}

/** Whether data of one type is held in the same kind of array as data of another. */
export function sharesArray(a: ElementType, b: ElementType): boolean {
  return a.scalar?.array === b.scalar?.array;
}

/** `Float32Array`, `float4` or a struct's name: what one would write to allocate it. */
export function spelling({ name, scalar, lanes }: ElementType): string {
  return scalar && lanes === 1 && name !== 'half' ? scalar.array.name : name;
}
