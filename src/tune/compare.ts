/** Whether a candidate's results are right. */
import { Float16Array } from '@petamoriken/float16';
import type { TypedArray } from '../index.js';
import { DeviceImage } from '../runtime/image/image.js';
import { DeviceBuffer } from '../runtime/memory/buffer.js';

export type Output = DeviceBuffer | DeviceImage;

/** What each output should read as, or a function that gets what they do read as and says if that is right. */
export type Reference =
  | TypedArray
  | readonly TypedArray[]
  | { judge(...results: TypedArray[]): boolean | PromiseLike<boolean> }['judge'];

/** What an output held after a run. */
export interface Result {
  readonly name: string;
  readonly data: TypedArray;
  /** Halves are read as their bits. */
  readonly isHalf: boolean;
}

export function isOutput(value: unknown): value is Output {
  return value instanceof DeviceBuffer || value instanceof DeviceImage;
}

export function holdsHalves(output: Output): boolean {
  return output instanceof DeviceBuffer
    ? /^half\d*$/.test(output.type)
    : output.format.endsWith('16float');
}

export function haveSameBytes(a: TypedArray, b: TypedArray): boolean {
  const bytes = ({ buffer, byteOffset, byteLength }: TypedArray): Buffer =>
    Buffer.from(buffer, byteOffset, byteLength);
  return bytes(a).equals(bytes(b));
}

type Numbers = ArrayLike<number | bigint>;

/** By the bytes of an element. */
const tolerances: Readonly<Record<number, number>> = { 2: 1e-2, 4: 1e-4, 8: 1e-10 };

/** A sum that comes out near zero still has the rounding error of its terms, which are about this large. */
function typicalSize(values: Numbers): number {
  const count = Math.min(values.length, 1001);
  const sample = Array.from({ length: count }, (_, index) =>
    Math.abs(Number(values[Math.floor((index * values.length) / count)])),
  );
  return Float64Array.from(sample.filter(Number.isFinite)).sort()[count >> 2] ?? 0;
}

function difference(
  { name, data, isHalf }: Result,
  expected: TypedArray,
  tolerance?: number,
): string | undefined {
  if (data.length !== expected.length)
    return `${name} has ${data.length} values, but the reference has ${expected.length}`;
  if (data.constructor === expected.constructor && haveSameBytes(data, expected)) return undefined;
  const numbers = (array: TypedArray): Numbers =>
    isHalf && array instanceof Uint16Array
      ? new Float16Array(array.buffer, array.byteOffset, array.length)
      : array;
  const [actual, wanted] = [numbers(data), numbers(expected)];
  const isExact = !(isHalf || data instanceof Float32Array || data instanceof Float64Array);
  const share = tolerance ?? tolerances[data.BYTES_PER_ELEMENT] ?? 0;
  const floor = typicalSize(wanted);
  for (let index = 0; index < data.length; index++) {
    const [a, b] = [actual[index] as number, wanted[index] as number];
    // A bigint equals a number only loosely.
    if (a == b || Object.is(a, b)) continue;
    if (isExact || !Number.isFinite(b) || !(Math.abs(a - b) <= share * (Math.abs(b) + floor)))
      return `${name}[${index}] is ${a}, but should be ${b}`;
  }
  return undefined;
}

/** What is wrong with the results, if anything is. */
export async function findFault(
  results: readonly Result[],
  reference: Reference,
  tolerance?: number,
): Promise<string | undefined> {
  if (typeof reference === 'function')
    return (await reference(...results.map(({ data }) => data)))
      ? undefined
      : "'reference' refused it";
  const arrays = [reference].flat();
  if (arrays.length !== results.length) {
    const names = results.map(({ name }) => name).join(', ');
    return `there are ${results.length} outputs (${names}) for ${arrays.length} in the reference. Name them in 'outputs'`;
  }
  return results
    .map((result, index) => difference(result, arrays[index] as TypedArray, tolerance))
    .find(Boolean);
}
