/** OpenCL's `printf` on the host: what a format asks for, and the text that it gives. */
import { builtInTypes, type ElementType } from './element.js';
import type { Format } from './signature.js';

export interface Conversion {
  readonly flags: string;
  readonly width: number;
  readonly precision: number | undefined;
  readonly lanes: number;
  /** `hh`, `h`, `hl`, `l`, or empty. */
  readonly length: string;
  readonly letter: string;
}

const conversion =
  /%(?:%|([-+ #0]*)(\d{0,4})(?:\.(\d{0,4}))?(?:v(2|3|4|8|16))?(hh|hl|h|ll?|z)?([diouxXfFeEgGaAcsp]))|%/g;

/** Undefined if it has a `%` that is not understood. */
export function parseFormat(text: string): (string | Conversion)[] | undefined {
  const pieces: (string | Conversion)[] = [];
  let end = 0;
  for (const match of text.matchAll(conversion)) {
    const [whole, flags = '', width, precision, lanes = 1, length = '', letter] = match;
    if (whole === '%') return undefined;
    pieces.push(text.slice(end, match.index));
    end = match.index + whole.length;
    if (!letter) pieces.push('%');
    else {
      const digits = precision === undefined ? undefined : Number(precision);
      pieces.push({
        flags,
        width: Number(width),
        precision: digits,
        lanes: Number(lanes),
        length: length.replace(/ll|z/, 'l'),
        letter,
      });
    }
  }
  return [...pieces, text.slice(end)];
}

export const isReal = ({ letter }: Conversion): boolean => /[fega]/i.test(letter);

/** The bits of one integer that a conversion shows. */
export const bitsShown = ({ length, letter }: Conversion): number =>
  letter === 'p' ? 64 : ({ hh: 8, h: 16, l: 64 }[length] ?? 32);

/** The words of 8 bytes that a value of this type takes in the buffer. */
export const wordsOf = (type: string): number => Math.ceil((builtInTypes.get(type)?.size ?? 8) / 8);

/** A finite number that is not negative, as `mantissa * 2 ** exponent`. */
function split(value: number): [mantissa: bigint, exponent: number] {
  const [bits = 0n] = new BigUint64Array(Float64Array.of(value).buffer);
  const [biased, fraction] = [Number(bits >> 52n), bits & (2n ** 52n - 1n)];
  return biased ? [fraction + 2n ** 52n, biased - 1075] : [fraction, -1074];
}

/** A tie goes to the even neighbour, as in C and unlike `toFixed`. */
function rounded(numerator: bigint, denominator: bigint): bigint {
  const [quotient, twice] = [numerator / denominator, 2n * (numerator % denominator)];
  return quotient + BigInt(twice > denominator || (twice === denominator && quotient % 2n === 1n));
}

/** The digits of `value * 10 ** places`. */
function scaled(value: number, places: number): string {
  const [mantissa, exponent] = split(value);
  const power = (base: bigint, count: number): bigint => base ** BigInt(Math.max(count, 0));
  const numerator = mantissa * power(2n, exponent) * power(10n, places);
  return String(rounded(numerator, power(2n, -exponent) * power(10n, -places)));
}

function withPoint(digits: string, places: number, always: boolean): string {
  const all = digits.padStart(places + 1, '0');
  const at = all.length - places;
  return `${all.slice(0, at)}${places > 0 || always ? '.' : ''}${all.slice(at)}`;
}

function scientific(value: number, places: number): [digits: string, exponent: number] {
  const exponent = Number(value.toExponential(100).split('e')[1]);
  const digits = scaled(value, places - exponent);
  return digits.length > places + 1 ? [digits.slice(0, -1), exponent + 1] : [digits, exponent];
}

const signed = (exponent: number, digits: number): string =>
  (exponent < 0 ? '-' : '+') + String(Math.abs(exponent)).padStart(digits, '0');

function realText(value: number, { letter, precision, flags }: Conversion): string {
  const [kind, always] = [letter.toLowerCase(), flags.includes('#')];
  if (kind === 'f') return withPoint(scaled(value, precision ?? 6), precision ?? 6, always);
  if (kind === 'a') {
    const [mantissa, exponent] = split(value);
    const places = precision ?? 13;
    const digits = rounded(mantissa * 16n ** BigInt(places), 16n ** 13n).toString(16);
    const text = withPoint(digits, places, always);
    const short = precision === undefined ? text.replace(always ? /0*$/ : /\.?0*$/, '') : text;
    return `${short}p${signed(value ? exponent + 52 : 0, 1)}`;
  }
  const places = kind === 'e' ? (precision ?? 6) : Math.max(precision ?? 6, 1) - 1;
  const [digits, exponent] = scientific(value, places);
  const isFixed = kind === 'g' && exponent >= -4 && exponent <= places;
  const text = withPoint(digits, isFixed ? places - exponent : places, always);
  const short = kind === 'g' && !always && text.includes('.') ? text.replace(/\.?0*$/, '') : text;
  return isFixed ? short : `${short}e${signed(exponent, 2)}`;
}

function textOf(value: number | bigint | string, item: Conversion): string {
  const { flags, width, precision, letter } = item;
  const plus = flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : '';
  let [lead, takesZeros] = ['', false];
  let body: string;
  if (typeof value === 'string') body = value.slice(0, precision);
  else if (letter === 'c') body = String.fromCharCode(Number(BigInt.asUintN(8, BigInt(value))));
  else if (isReal(item)) {
    const number = Number(value);
    takesZeros = Number.isFinite(number);
    lead =
      (number < 0 || Object.is(number, -0) ? '-' : plus) +
      (takesZeros && /a/i.test(letter) ? '0x' : '');
    body = takesZeros ? realText(Math.abs(number), item) : Number.isNaN(number) ? 'nan' : 'inf';
  } else {
    const isSigned = /[di]/.test(letter);
    const number = BigInt[isSigned ? 'asIntN' : 'asUintN'](bitsShown(item), BigInt(value));
    const digits = (number < 0n ? -number : number).toString(
      letter === 'o' ? 8 : /[xp]/i.test(letter) ? 16 : 10,
    );
    body = precision === 0 && !number ? '' : digits.padStart(precision ?? 0, '0');
    if (letter === 'o' && flags.includes('#') && !body.startsWith('0')) body = `0${body}`;
    const isMarked = letter === 'p' || (/x/i.test(letter) && flags.includes('#') && number > 0n);
    lead = number < 0n ? '-' : isSigned ? plus : isMarked ? '0x' : '';
    takesZeros = precision === undefined;
  }
  const isLeft = flags.includes('-');
  const filled =
    takesZeros && flags.includes('0') && !isLeft ? body.padStart(width - lead.length, '0') : body;
  const text = /[A-Z]/.test(letter) ? (lead + filled).toUpperCase() : lead + filled;
  return isLeft ? text.padEnd(width) : text.padStart(width);
}

/** Gives the text of the call whose values start at a byte of `buffer`, and the words that they take. */
export type Printer = { readonly words: number; text(buffer: ArrayBuffer, at: number): string };

export function printerOf({ text, args }: Format): Printer {
  let [words, next] = [0, 0];
  const parts = (parseFormat(text) ?? []).map((piece): Printer['text'] => {
    if (typeof piece === 'string') return () => piece;
    const argument = args[next++] as Format['args'][number];
    if ('text' in argument) return () => textOf(argument.text, piece);
    const { scalar, lanes } = builtInTypes.get(argument.type) as ElementType;
    const Lanes = scalar?.array as unknown as new (
      buffer: ArrayBuffer,
      at: number,
      length: number,
    ) => Iterable<number | bigint>;
    const offset = 8 * words;
    words += wordsOf(argument.type);
    return (buffer, at) =>
      Array.from(new Lanes(buffer, at + offset, lanes), (value) => textOf(value, piece)).join();
  });
  return { words, text: (buffer, at) => parts.reduce((all, part) => all + part(buffer, at), '') };
}
