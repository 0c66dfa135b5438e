/**
 * `clhost/ref-napi`: for programs that hold their pointers in ref-napi and their structs in
 * ref-struct. Nothing else of clhost loads ref-napi, which changes `Buffer.prototype`.
 */
import ref from 'ref-napi';
import { bytesOf } from '../../base/host-array.js';
import { describe, isCount, isRecord, mismatch } from '../../base/input.js';
import type { StructType } from '../../language/element.js';
import { checkHandle } from './handle.js';

/** A type that ref-struct-di or ref-struct-napi made. */
export interface RefStruct<Value extends object = object> {
  new (bytes: Buffer): Value;
  readonly size: number;
  readonly fields: object;
}

/** Any of ref's types. That of an array has the type of its elements. */
interface RefType {
  readonly indirection: number;
  readonly name?: string;
  readonly fields?: Readonly<Record<string, { readonly type: RefType }>>;
  readonly type?: RefType;
  readonly fixedLength?: number;
}

/**
 * The address that a ref-napi pointer points to, as `adoptContext` and its like take it. For a
 * `cl_context *` that a C function has filled in, pass `pointer.deref()`.
 */
export function toHandle(pointer: Buffer): bigint {
  if (!Buffer.isBuffer(pointer)) throw mismatch('toHandle', 'a ref-napi pointer', pointer);
  const slot = Buffer.alloc(8);
  ref.writePointer(slot, 0, pointer);
  return slot.readBigUInt64LE();
}

/** A handle as a ref-napi pointer to no bytes, as ffi-napi takes it. `null` gives a null pointer. */
export function toPointer(handle: bigint | null): Buffer {
  const slot = Buffer.alloc(8);
  if (handle !== null && handle !== 0n) slot.writeBigUInt64LE(checkHandle(handle, 'toPointer'));
  return ref.readPointer(slot, 0, 0);
}

/** The paths of the fields that hold an address on the host. */
function pointersIn(type: RefType, path: readonly string[]): string[] {
  if (type.indirection > 1) return [path.join('.')];
  if (type.fields) {
    return Object.entries(type.fields).flatMap(([name, { type }]) =>
      pointersIn(type, [...path, name]),
    );
  }
  if (type.type && type.fixedLength) return pointersIn(type.type, path);
  return type.type || type.name === 'CString' || type.name === 'Object' ? [path.join('.')] : [];
}

function sizeOf(struct: unknown, caller: string): number {
  const { size, fields } = Object(struct) as Partial<RefStruct>;
  if (typeof struct !== 'function' || !isCount(size) || size === 0 || !fields) {
    throw mismatch(caller, 'a ref-struct type with at least one field', struct);
  }
  const [pointer] = pointersIn(struct as RefType & RefStruct, []);
  if (pointer === undefined) return size;
  throw new TypeError(
    `${caller}: the field '${pointer}' is a pointer, which a device cannot follow. ` +
      'Put what it points to in a buffer, and keep an index in the struct.',
  );
}

/** ref-struct would drop a misspelt field in silence, at any depth. */
function assertKnownFields(
  { fields, type }: Partial<RefType>,
  value: unknown,
  subject: string,
): void {
  if (type && Array.isArray(value)) {
    for (const [index, item] of value.entries())
      assertKnownFields(type, item, `${subject}[${index}]`);
  }
  if (!fields || !isRecord(value) || 'ref.buffer' in value) return;
  for (const [key, item] of Object.entries(value)) {
    const field = Object.hasOwn(fields, key) && fields[key];
    if (!field) {
      const known = Object.keys(fields).join(', ');
      throw new TypeError(`${subject} has ${describe(key)}, but the fields are ${known}.`);
    }
    assertKnownFields(field.type, item, `${subject}.${key}`);
  }
}

/** The element type for buffers of a ref-struct type. `name` is what messages call it. */
export function structType(struct: RefStruct, name = 'struct'): StructType {
  if (typeof name !== 'string') throw mismatch('structType: the name', 'a string', name);
  return { name, size: sizeOf(struct, 'structType') };
}

/**
 * A copy of the bytes of one value, for a kernel's argument, or of many, for a buffer. A value is an
 * instance of `struct`, or an object with some of its fields.
 */
export function fromStructs<Value extends object>(
  struct: RefStruct<Value>,
  values: Partial<Value> | readonly Partial<Value>[],
): Uint8Array {
  const size = sizeOf(struct, 'fromStructs');
  const list: readonly unknown[] = Array.isArray(values) ? values : [values];
  const bytes = Buffer.alloc(list.length * size);
  for (const [index, value] of list.entries()) {
    const place = bytes.subarray(index * size, (index + 1) * size);
    const subject = `fromStructs: value ${index}`;
    if (value instanceof struct) {
      (value as { ref(): Buffer }).ref().copy(place);
    } else if (isRecord(value) && !('ref.buffer' in value)) {
      assertKnownFields(struct as Partial<RefType>, value, subject);
      Object.assign(new struct(place), value);
    } else {
      throw mismatch(subject, 'an instance of this struct type, or an object of its fields', value);
    }
  }
  return new Uint8Array(bytes.buffer, 0, bytes.length);
}

/** The values in what a buffer's `read` gave. They share its memory, and copy nothing. */
export function toStructs<Value extends object>(
  struct: RefStruct<Value>,
  data: ArrayBufferView,
): Value[] {
  const size = sizeOf(struct, 'toStructs');
  if (!ArrayBuffer.isView(data)) throw mismatch('toStructs', 'a typed array', data);
  const { buffer, byteOffset, length } = bytesOf(data, 'toStructs');
  if (length % size !== 0) {
    throw new RangeError(`toStructs: ${length} bytes are no whole number of ${size}-byte structs.`);
  }
  return Array.from(
    { length: length / size },
    (_, index) => new struct(Buffer.from(buffer, byteOffset + index * size, size)),
  );
}
