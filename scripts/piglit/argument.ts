/** The text of one `arg_in` or `arg_out`. */
import type { ImageFormat, ImageOptions, SamplerOptions, TypedArray } from 'clhost';
import type { Tolerance } from './compare.js';
import { dataType, encode, type DataType } from './data-type.js';
import { parseInteger, parseReal } from './literal.js';

export interface DataArgument {
  readonly kind: 'value' | 'buffer' | 'image';
  readonly index: number;
  readonly type: DataType;
  /** In elements of `type`. */
  readonly length: number;
  /** `null` is a null pointer, or local memory. `'random'` is for contents that do not matter. */
  readonly data: TypedArray | null | 'random';
  readonly tolerance: Tolerance;
  /** For an image, whose elements are its pixels. */
  readonly image?: ImageOptions;
}

export interface SamplerArgument {
  readonly kind: 'sampler';
  readonly index: number;
  readonly options: SamplerOptions;
}

export type HeaderArgument = DataArgument | SamplerArgument;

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

/** Takes the `name value` pairs whose names match out of an argument's text. */
function takeSettings(text: string, names: string): [rest: string, get: (name: string) => string] {
  const pattern = new RegExp(` (${names}) (\\S+)`, 'g');
  const found = new Map([...text.matchAll(pattern)].map(([, name, value]) => [name, value]));
  const get = (name: string): string => {
    const value = found.get(name);
    if (value) return value.toLowerCase();
    throw new SyntaxError(`'${text}' has no ${name}.`);
  };
  return [text.replace(pattern, ''), get];
}

function parseSampler(text: string): SamplerArgument {
  const [, get] = takeSettings(text, 'normalized_coords|\\w+_mode');
  const options = {
    normalized: /^(1|true)$/.test(get('normalized_coords')),
    addressing: get('addressing_mode').replaceAll('_', '-'),
    filter: get('filter_mode'),
  };
  return { kind: 'sampler', index: parseInt(text), options: options as SamplerOptions };
}

const channelTypes: readonly (readonly [RegExp, string])[] = [
  [/^([us]norm)_int(\d+)$/, '$2$1'],
  [/^(u|s)\w*_int(\d+)$/, '$2$1int'],
  [/^half_float$/, '16float'],
  [/^float$/, '32float'],
];

/** piglit's headers have 2D images only. The pixels are written as a buffer's elements are. */
function parseImage(text: string): DataArgument {
  const [rest, get] = takeSettings(text, 'image_\\w+');
  if (get('image_type') !== '2d') throw new SyntaxError(`'${text}' is no 2D image.`);
  const [width, height] = [Number(get('image_width')), Number(get('image_height'))];
  const channel = channelTypes.reduce(
    (name, [pattern, replacement]) => name.replace(pattern, replacement),
    get('image_channel_data_type'),
  );
  const format = (get('image_channel_order') + channel) as ImageFormat;
  const pixels = parseValues(rest.replace(/image (\w+)/, `buffer $1[${width * height}]`));
  return { ...pixels, kind: 'image', image: { width, height, format } };
}

function parseValues(text: string): DataArgument {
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

export function parseArgument(line: string): HeaderArgument {
  const text = line.replace(/\s+/g, ' ');
  if (/^\d+ sampler /.test(text)) return parseSampler(text);
  return /^\d+ image /.test(text) ? parseImage(text) : parseValues(text);
}
