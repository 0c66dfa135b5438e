/** JavaScript values as OpenCL scalars, vectors and structs, with nothing truncated or wrapped. */
import { types } from 'node:util';
import { isRecord, mismatch, withArticle } from '../base/input.js';
import { sharesArray, structTypes, typeOfArray, type ElementType, type Scalar } from './element.js';
import { toHalfBits } from '../base/half.js';
import { bytesOf } from '../base/host-array.js';

/** The fields of a struct, by name: any object but a promise, a collection, a resource or a function. */
export interface StructObject {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Only `any` admits interfaces and classes.
  readonly [field: string]: any;
  readonly then?: never;
  readonly [Symbol.iterator]?: never;
  readonly [Symbol.dispose]?: never;
  readonly [Symbol.hasInstance]?: never;
}

/** A scalar, a vector as an array of its lanes, a struct's fields, or the bytes of a typed array. */
export type Value = number | bigint | readonly (number | bigint)[] | StructObject | ArrayBufferView;

/** Makes the check for one scalar type. It returns what that type's typed array stores. */
export function scalarChecker(
  { name, range }: Scalar,
  subject: string,
): (value: unknown) => number | bigint {
  if (!range) {
    return (value) => {
      if (typeof value !== 'number') throw mismatch(subject, 'a number', value);
      return name === 'half' ? toHalfBits(value) : value;
    };
  }
  const [least, greatest] = range;
  const wide = typeof least === 'bigint';
  return (value) => {
    const whole = Number.isSafeInteger(value) || typeof value === 'bigint';
    if (whole && (value as number) >= least && (value as number) <= greatest) {
      return wide ? BigInt(value as number) : Number(value);
    }
    const needs = `${wide ? 'a bigint or a safe integer' : 'an integer'} from ${least} to ${greatest}`;
    const error = mismatch(subject, needs, value);
    throw whole || typeof value === 'number' ? new RangeError(error.message) : error;
  };
}

/** OpenCL C for exactly this value, in this type. */
export function realLiteral(value: number, type: 'float' | 'double'): string {
  const magnitude = Math.abs(value);
  const special = `((${type})${Number.isNaN(value) ? 'NAN' : 'INFINITY'})`;
  const text = Number.isFinite(value)
    ? `${magnitude.toExponential()}${type === 'float' ? 'f' : ''}`
    : special;
  return value < 0 || Object.is(value, -0) ? `(-${text})` : text;
}

/** A copy of the bytes of a struct, or of any value whose type is unknown. */
export function encodeBytes(value: unknown, size: number | undefined, subject: string): Uint8Array {
  const needs = `${size ?? 'its'} bytes, as a typed array or a DataView`;
  if (!ArrayBuffer.isView(value)) {
    const advice = isRecord(value)
      ? " To pass an object, describe it with `struct`, and list that in the build's `structs`."
      : size
        ? ''
        : " Its type is unknown, so say it: `Int32Array.of(7)`. Images and samplers need 'signatures'.";
    throw mismatch(subject, needs, value, advice);
  }
  const bytes = bytesOf(value, subject);
  if (bytes.length === (size ?? bytes.length) && bytes.length > 0) return bytes.slice();
  throw new RangeError(`${subject} needs ${needs}, but got ${bytes.length}. Count any padding.`);
}

/** Any bytes can stand for a described struct, but for those that another one has encoded. */
function assertSameStruct(type: ElementType, value: unknown, subject: string): void {
  const source = type.encode && structTypes.get(value as object);
  if (!source || source.name === type.name) return;
  throw new TypeError(
    `${subject} needs ${type.name}, but got ${source.name}. Pass \`${type.name}.encode(...)\`.`,
  );
}

/** A copy of one element's bytes. */
export function encodeElement(type: ElementType, value: unknown, subject: string): Uint8Array {
  const { scalar, lanes, size } = type;
  if (type.encode && !ArrayBuffer.isView(value)) return type.encode(value, subject);
  if (!scalar) {
    assertSameStruct(type, value, subject);
    return encodeBytes(value, size, subject);
  }
  const bytes = new Uint8Array(size);
  const array = withArticle(scalar.array.name);
  if (types.isTypedArray(value) && sharesArray(typeOfArray(value), type)) {
    const given = bytesOf(value, subject);
    const count = given.length / scalar.array.BYTES_PER_ELEMENT;
    if (count !== lanes && given.length !== size) {
      throw new TypeError(`${subject} needs ${array} of length ${lanes}, but got one of ${count}.`);
    }
    bytes.set(given);
    return bytes;
  }
  const items: unknown = lanes === 1 ? [value] : value;
  if (!Array.isArray(items) || items.length !== lanes) {
    throw mismatch(subject, `an array of ${lanes} numbers`, value);
  }
  const check = scalarChecker(scalar, subject);
  const stored: Record<number, number | bigint> = new scalar.array(bytes.buffer);
  for (let lane = 0; lane < lanes; lane++) stored[lane] = check(items[lane]);
  return bytes;
}

/** The bytes of an array of `type`. `holder` is what has that type, as in "a buffer of float4". */
export function checkArray(
  array: unknown,
  type: ElementType,
  caller: string,
  holder: string,
  retyping = ' `as` gives a buffer another type.',
): Uint8Array {
  const typed = types.isTypedArray(array);
  let fits;
  if (type.scalar) fits = typed && sharesArray(typeOfArray(array), type);
  else {
    assertSameStruct(type, array, `${caller}: ${holder}`);
    fits = ArrayBuffer.isView(array);
  }
  if (fits) return bytesOf(array as ArrayBufferView, caller);
  const needs = withArticle(type.scalar?.array.name ?? 'typed array');
  const advice = type.encode ? ` Pass \`${type.name}.encode(objects)\`.` : typed ? retyping : '';
  throw mismatch(`${caller}: ${holder}`, needs, array, advice);
}
