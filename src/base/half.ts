/** The bits of the IEEE half nearest to `value`, with ties going to the even one. */
export function toHalfBits(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const magnitude = Math.abs(value);
  if (magnitude >= 65520) return sign | 0x7c00;
  let exponent = -14;
  while (magnitude >= 2 ** (exponent + 1)) exponent++;
  // In units of the last place. Rounding up to 2048 carries into the exponent, as it should.
  const exact = magnitude * 2 ** (10 - exponent);
  const units = Math.round(exact) - (exact % 2 === 0.5 ? 1 : 0);
  return sign | (((exponent + 14) << 10) + units);
}

export function fromHalfBits(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 0x1f, bits & 0x3ff];
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 0x1f) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 0x400 + fraction : 2 * fraction) * 2 ** (exponent - 25);
}
