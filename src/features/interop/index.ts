/**
 * `clhost/interop`: native handles, out and in. clhost holds one reference to whatever it wraps, and
 * gives back only that one. A wrong handle crashes here as it does in C.
 */
export { adoptBuffer, adoptContext, adoptQueue } from './adopt.js';
export { enqueueNative, type NativeOptions } from './enqueue.js';
export { nativeHandle } from './native-handle.js';
