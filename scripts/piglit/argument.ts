/** The text of one `arg_in` or `arg_out`. */
import type { TypedArray } from 'clhost';
import type { Tolerance } from './compare.js';
import { dataType, encode, type DataType } from './data-type.js';
import { parseInteger, parseReal } from './literal.js';

export interface DataArgument {
  readonly kind: 'value' | 'buffer';
  readonly index: number;
  readonly type: DataType;
  /** In elements of `type`. */
  readonly length: number;
  /** `null` is a null pointer, or local memory. `'random'` is for contents that do not matter. */
  readonly data: TypedArray | null | 'random';
  readonly tolerance: Tolerance;
}

export type HeaderArgument = DataArgument | { readonly kind: 'image' | 'sampler' };

function parseData(text: string, type: DataType, length: number): DataArgument['data'] {
  const words = text.split(' ');
  if (/^null$/i.test(text)) return null;
  if (/^random$/i.test(text)) return 'random';
  if (/^repeat /i.test(text)) return encode(type, length, words.slice(1));
  if (words.length === length * type.lanes) return encode(type, length, words);
  const needed = length * type.lanes;
  throw new SyntaxError(`${type.name}[${length}] takes ${needed} values, but has ${words.length}.`);
}

function parseTolerance(amount: string, inUlps: boolean, type: DataType): Tolerance {
  if (!inUlps) return { absolute: type.format ? parseReal(amount) : parseInteger(amount) };
  if (type.format) return { ulps: Number(parseInteger(amount)) };
  throw new SyntaxError(`A tolerance in ulps means nothing for ${type.name}.`);
}

export function parseArgument(line: string): HeaderArgument {
  const text = line.replace(/\s+/g, ' ');
  const opaque = /^\d+ (image|sampler) /.exec(text)?.[1];
  if (opaque) return { kind: opaque as 'image' | 'sampler' };
  const match = /^(\d+) (?:buffer (\w+)\[(\d+)\]|(\w+)) (.+?)(?: tolerance (\S+)( ulp)?)?$/.exec(
    text,
  );
  if (!match) throw new SyntaxError(`'${text}' is no argument.`);
  const [, index, elementName, count = '1', valueName = '', values = '', amount = '0', ulp] = match;
  const type = dataType(elementName ?? valueName);
  const length = Number(count);
  return {
    kind: elementName ? 'buffer' : 'value',
    index: Number(index),
    type,
    length,
    data: parseData(values, type, length),
    tolerance: parseTolerance(amount, ulp !== undefined, type),
  };
}
