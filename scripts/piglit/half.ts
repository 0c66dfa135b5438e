/** Halves as their 16 bits. Written apart from the runtime's conversion, which it helps to check. */

export function halfValue(bits: number): number {
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 0x1f) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (0x400 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

/** As piglit's tester reads a header: rounded toward zero, and not finite from 2^16 on. */
export function halfBits(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const magnitude = Math.abs(value) >= 2 ** 16 ? Infinity : Math.abs(value);
  // Bit patterns are in the order of their values, so the largest that fits is found bit by bit.
  let bits = 0;
  for (let bit = 0x4000; bit > 0; bit >>= 1) {
    if (halfValue(bits | bit) <= magnitude) bits |= bit;
  }
  return value < 0 || Object.is(value, -0) ? 0x8000 | bits : bits;
}
