/** The user's arrays, whose memory can be detached or shrunk at any time. */
import { constants } from 'node:buffer';
import { types } from 'node:util';

/**
 * In optimized code, Node 20 can misread `view.byteLength` when the memory is resizable: it reports
 * bytes that a resize has taken away. `Reflect.get` is never compiled that way.
 */
function byteLengthOf(view: ArrayBufferView): number {
  return Reflect.get(view, 'byteLength');
}

function lostMemory(subject: string, cause?: unknown): TypeError {
  const message = `${subject}: the array's memory was detached (transferred) or shrunk. Keep an array whole until its command has settled.`;
  return new TypeError(message, { cause });
}

/** Node 20 has no array of over 4 GiB of bytes. */
export function checkTransferSize(size: number, subject: string): number {
  if (size <= constants.MAX_LENGTH) return size;
  throw new RangeError(
    `${subject}: this Node can move ${constants.MAX_LENGTH} bytes at a time. Move parts, by offset and length.`,
  );
}

/** A view's bytes, at a length that no longer follows its memory's. */
export function bytesOf(view: ArrayBufferView, subject: string): Uint8Array {
  const typed = types.isTypedArray(view);
  const size = typed ? checkTransferSize(byteLengthOf(view), subject) : undefined;
  try {
    // Unlike a length, `includes` tells a view that has lost its memory from an empty one.
    if (size === 0) Uint8Array.prototype.includes.call(view, 0, Infinity);
    return new Uint8Array(view.buffer, view.byteOffset, size ?? byteLengthOf(view));
  } catch (cause) {
    throw lostMemory(subject, cause);
  }
}

/** Returns `bytes` if `size` of them are still there. Call it just before each native use. */
export function intact(bytes: Uint8Array, size: number, subject: string): Uint8Array {
  if (byteLengthOf(bytes) < size) throw lostMemory(subject);
  return bytes;
}

/** The same memory, with `Buffer`'s methods. */
export function bufferOf(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, byteLengthOf(view));
}
