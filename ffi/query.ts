/** The `clGet...Info` calling pattern, and the forms that its answers take. */
import type { Pointer } from './types.js';

/** The last three parameters of every `clGet...Info` function. */
export type Query<Result = void> = (size: number, value: Pointer, sizeOut: Pointer) => Result;

export function queryBytes(query: Query): Buffer {
  const size = new BigUint64Array(1);
  query(0, null, size);
  const bytes = Buffer.alloc(Number(size[0]));
  if (bytes.length > 0) query(bytes.length, bytes, null);
  return bytes;
}

export function queryText(query: Query): string {
  return queryBytes(query).toString().replace(/\0.*/s, '');
}

/** Unsigned integers of `width` bytes each. */
export function queryIntegers(query: Query, width: 4 | 8): number[] {
  const bytes = queryBytes(query);
  const length = Math.floor(bytes.length / width);
  return Array.from(
    new (width === 4 ? Uint32Array : BigUint64Array)(bytes.buffer as ArrayBuffer, 0, length),
    Number,
  );
}

export function queryInteger(query: Query, width: 4 | 8): number {
  const value = new (width === 4 ? Uint32Array : BigUint64Array)(1);
  query(width, value, null);
  return Number(value[0]);
}

/** The pattern of `clGetDeviceIDs` and its like: ask for the count, then for the handles. */
export async function listHandles<Item extends bigint>(
  list: Query<Promise<void>>,
): Promise<Item[]> {
  const count = new Uint32Array(1);
  await list(0, null, count);
  const handles = new BigUint64Array(count[0] ?? 0);
  if (handles.length > 0) await list(handles.length, handles, null);
  return [...handles] as Item[];
}
