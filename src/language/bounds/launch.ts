/** What a launch gives the terms and the proofs of a kernel: its sizes, its integers, and the sizes of its memory. */
import type { Sizes } from './evaluation.js';
import { huge, Ranges, type Claim, type Proof } from './ranges.js';
import { bitsOf, type Input, type IntegerType, type WorkItemFunction } from './terms.js';

/** NaN if it is not known, or too large to be exact. A `ulong` from 2^63 up is kept as a negative number. */
export function numberOf(value: unknown, offset = 0, type?: IntegerType): number {
  if (typeof value === 'number') return value;
  if (value instanceof Uint8Array) {
    const bytes = type ? bitsOf[type] / 8 : Infinity;
    if (offset + bytes > value.length) return NaN;
    const view = Buffer.from(value.buffer, value.byteOffset + offset, bytes);
    if (bytes === 8) return numberOf(view.readBigInt64LE());
    return type?.startsWith('u') ? view.readUIntLE(0, bytes) : view.readIntLE(0, bytes);
  }
  if (typeof value !== 'bigint')
    return value === null ? 0 : ((value as { size?: number }).size ?? NaN);
  const number = Number(BigInt.asIntN(64, value));
  return Number.isSafeInteger(number) ? number : NaN;
}

/** `largest` bounds a group that the driver chooses. */
function rangeOf(
  name: WorkItemFunction,
  axis: number,
  sizes: Sizes,
  largest: number,
): [number, number] {
  const [global, offset] = [sizes.global[axis] ?? 1, sizes.offset?.[axis] ?? 0];
  const local = axis < sizes.global.length ? sizes.local?.[axis] : 1;
  const [least, most] = local ? [global % local || local, local] : [1, Math.min(global, largest)];
  const groups = Math.ceil(global / (local ?? 1));
  const ranges: Record<WorkItemFunction, [number, number]> = {
    global_id: [offset, offset + global - 1],
    local_id: [0, Math.min(most, global) - 1],
    group_id: [0, groups - 1],
    global_size: [global, global],
    local_size: [least, most],
    num_groups: [Math.ceil(global / most), groups],
    global_offset: [offset, offset],
  };
  return ranges[name];
}

/**
 * Gives the places of the claims that a launch does not fulfil, so none if it is safe. It takes each argument
 * in its checked form, and evaluates the proof only when one of its inputs has changed.
 */
export type SafetyCheck = (sizes: Sizes, args: readonly unknown[]) => readonly number[];

export function safetyCheck({ inputs, steps, claims }: Proof, largestGroup: number): SafetyCheck {
  const values = new Float64Array(2 * inputs.length);
  let ranges: Ranges | undefined;
  let known: Sizes | undefined;
  let doubts: number[] = [];
  return (sizes, args) => {
    let isSame = sizes === known;
    for (let at = 0; at < inputs.length; at++) {
      const input = inputs[at] as Input;
      if (input[0] === 'get') {
        if (sizes !== known) values.set(rangeOf(input[1], input[2], sizes, largestGroup), 2 * at);
        continue;
      }
      const value = numberOf(args[input[1]], input[2], input[3]);
      const least = Number.isNaN(value) ? -huge : value;
      if (values[2 * at] === least && known) continue;
      values[2 * at] = least;
      values[2 * at + 1] = least === value ? value : huge;
      isSame = false;
    }
    known = sizes;
    if (isSame) return doubts;
    ranges ??= new Ranges(steps);
    ranges.evaluate(values);
    doubts = [];
    for (let at = 0; at < claims.length; at++)
      if (!ranges.holds(claims[at] as Claim)) doubts.push(at);
    return doubts;
  };
}
