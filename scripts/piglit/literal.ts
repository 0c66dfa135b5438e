/** Numbers as C's `strtoll` and `strtod` read them. */

export function parseInteger(text: string): bigint {
  const [, sign, digits] = /^([+-]?)(0x[\da-f]+|0[0-7]*|[1-9]\d*)$/i.exec(text) ?? [];
  if (!digits) throw new SyntaxError(`'${text}' is no integer.`);
  const magnitude = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  return sign === '-' ? -magnitude : magnitude;
}

function parseMagnitude(text: string): number | undefined {
  if (text === 'nan') return NaN;
  if (text === 'inf' || text === 'infinity') return Infinity;
  if (/^\d+(\.\d*)?(e[+-]?\d+)?$/.test(text)) return Number(text);
  const hex = /^0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?$/.exec(text);
  if (!hex) return undefined;
  const [, whole = '', fraction = '', power = '0'] = hex;
  const exponent = Number(power) - 4 * fraction.length;
  // In two steps, since the whole factor can be out of range when the product is not.
  const half = Math.trunc(exponent / 2);
  return Number(BigInt(`0x${whole}${fraction}`)) * 2 ** half * 2 ** (exponent - half);
}

export function parseReal(text: string): number {
  const magnitude = parseMagnitude(text.replace(/^[+-]/, '').toLowerCase());
  if (magnitude === undefined) throw new SyntaxError(`'${text}' is no number.`);
  return text.startsWith('-') ? -magnitude : magnitude;
}
