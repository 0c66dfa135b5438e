/** A case's data, on the host and on the device. Evenly spaced words of it are checked. */
import type { DeviceBuffer } from 'clhost';
import { width, type Fixture } from '../cases.js';

export interface Payload {
  readonly input: Uint32Array;
  readonly output: Uint32Array;
  readonly data: DeviceBuffer<Uint32Array>;
  readonly sums: Uint32Array;
}

let current: Payload | undefined;

export const payload = (): Payload => current as Payload;
const sampleAt = (array: Uint32Array, i: number): number => (i + 1) * (array.length / width) - 1;

export function addSamples(sums: Uint32Array, array: Uint32Array): Uint32Array {
  for (let i = 0; i < width; i++) sums[i] = (sums[i] ?? 0) + (array[sampleAt(array, i)] ?? 0);
  return sums;
}

/** The samples of `input` count up from 1, and everything that could hold a result is zero. */
export async function clearPayload({ context }: Fixture, bytes: number): Promise<Payload> {
  if (current?.data.byteLength !== bytes || current.data.disposed) {
    current?.data.dispose();
    const array = (): Uint32Array => new Uint32Array(bytes / 4).fill(1);
    const data = context.allocate(Uint32Array, bytes / 4);
    current = { input: array(), output: array(), data, sums: new Uint32Array(width) };
  }
  const { input, output, data, sums } = current;
  for (let i = 0; i < width; i++) {
    input[sampleAt(input, i)] = i + 1;
    output[sampleAt(output, i)] = sums[i] = 0;
  }
  await data.fill(0);
  return current;
}
