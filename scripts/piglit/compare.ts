/** Whether a result is near enough to the expected one. */
import type { FloatFormat, Lane } from './data-type.js';

export type Tolerance = { readonly ulps: number } | { readonly absolute: Lane };

/** The distance from `value` to the next number away from zero. */
function ulpOf(value: number, { precision, minExponent }: FloatFormat): number {
  const bits = new DataView(new ArrayBuffer(8));
  bits.setFloat64(0, Math.abs(value));
  const exponent = Math.max((bits.getUint16(0) >> 4) - 1023, minExponent);
  return 2 ** exponent * 2 ** (1 - precision);
}

/**
 * piglit's tester takes any number where NaN or infinity is expected, and some headers rely on it:
 * one expects NaN of 4 / 0. Such a result passes here too, and is reported.
 */
export function isWaived(actual: Lane, expected: Lane): boolean {
  return typeof expected === 'number' && !Number.isFinite(expected) && !Number.isNaN(actual);
}

/** Zeros of either sign are equal, and so are all NaNs. */
export function isNear(
  actual: Lane,
  expected: Lane,
  tolerance: Tolerance,
  format?: FloatFormat,
): boolean {
  if (actual === expected || Object.is(actual, expected)) return true;
  if (!format) {
    const distance = BigInt(actual) - BigInt(expected);
    return 'absolute' in tolerance && (distance < 0n ? -distance : distance) <= tolerance.absolute;
  }
  // A header's way to say that OpenCL leaves the result open.
  if ('ulps' in tolerance && tolerance.ulps >= 2 ** format.precision) return true;
  const distance = Math.abs(Number(actual) - Number(expected));
  const limit =
    'ulps' in tolerance ? tolerance.ulps * ulpOf(Number(expected), format) : tolerance.absolute;
  return Number.isFinite(distance) && distance <= limit;
}
