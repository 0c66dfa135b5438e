import type { Completion, DeviceBuffer } from 'clhost';

export type Matrix = DeviceBuffer<Float32Array>;

/** Enqueues `c = a × b`, for square matrices of `n` rows. */
export type Multiply = (n: number, a: Matrix, b: Matrix, c: Matrix) => Completion;
