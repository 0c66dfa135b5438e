import { types } from 'node:util';

/**
 * A view's bytes, at a length that is fixed from now on. If the memory is later detached or shrunk,
 * that length drops to zero, which is how a command finds out.
 */
export function bytesOf(view: ArrayBufferView, subject: string): Uint8Array {
  try {
    // Unlike `length`, an iterator tells a view that has lost its memory from an empty one.
    if (types.isTypedArray(view)) Uint8Array.prototype.keys.call(view);
    return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  } catch (cause) {
    throw lostMemory(subject, cause);
  }
}

export function lostMemory(subject: string, cause?: unknown): TypeError {
  const message = `${subject}: the array's memory was detached (transferred) or shrunk. Keep an array whole until its command has settled.`;
  return new TypeError(message, { cause });
}

export function isResizable({ buffer }: Uint8Array): boolean {
  return types.isArrayBuffer(buffer) && buffer.resizable;
}
