/** Pixel formats, each named by its channel order and then its channel type: `rgba8unorm`. */
import { CL } from '../../../ffi/index.js';
import type { Owner } from '../lifetime/index.js';
import { describe, mismatch } from '../../base/input.js';
import { entryOf } from '../../base/maps.js';
import {
  elementType,
  type ArrayOf,
  type ElementType,
  type Scalar,
  type ScalarName,
} from '../../language/element.js';
import { scalarChecker } from '../../language/value.js';

/** OpenCL's code, and the number of channels. */
const orders = {
  r: [CL.R, 1],
  a: [CL.A, 1],
  intensity: [CL.INTENSITY, 1],
  luminance: [CL.LUMINANCE, 1],
  depth: [CL.DEPTH, 1],
  rg: [CL.RG, 2],
  ra: [CL.RA, 2],
  rgba: [CL.RGBA, 4],
  bgra: [CL.BGRA, 4],
  argb: [CL.ARGB, 4],
  abgr: [CL.ABGR, 4],
  srgba: [CL.sRGBA, 4],
  sbgra: [CL.sBGRA, 4],
} as const;

/** OpenCL's code, and what holds a channel. */
const channelTypes = {
  '8unorm': [CL.UNORM_INT8, 'uchar'],
  '16unorm': [CL.UNORM_INT16, 'ushort'],
  '8snorm': [CL.SNORM_INT8, 'char'],
  '16snorm': [CL.SNORM_INT16, 'short'],
  '8uint': [CL.UNSIGNED_INT8, 'uchar'],
  '16uint': [CL.UNSIGNED_INT16, 'ushort'],
  '32uint': [CL.UNSIGNED_INT32, 'uint'],
  '8sint': [CL.SIGNED_INT8, 'char'],
  '16sint': [CL.SIGNED_INT16, 'short'],
  '32sint': [CL.SIGNED_INT32, 'int'],
  '16float': [CL.HALF_FLOAT, 'half'],
  '32float': [CL.FLOAT, 'float'],
} as const;

/** The codes of order and type, and the one number that holds a whole pixel. */
const packedFormats = {
  rgb565unorm: [CL.RGB, CL.UNORM_SHORT_565, 'ushort'],
  rgb555unorm: [CL.RGB, CL.UNORM_SHORT_555, 'ushort'],
  rgb101010unorm: [CL.RGB, CL.UNORM_INT_101010, 'uint'],
  rgba1010102unorm: [CL.RGBA, CL.UNORM_INT_101010_2, 'uint'],
} as const;

type ChannelTypes = typeof channelTypes;
type PackedFormats = typeof packedFormats;

/** A channel order and a channel type, such as `'rgba8unorm'` or `'r32float'`. */
export type ImageFormat = `${keyof typeof orders}${keyof ChannelTypes}` | keyof PackedFormats;

/** The array that holds pixels of a format. */
export type PixelsOf<Name extends ImageFormat> = ArrayOf<
  Name extends keyof PackedFormats
    ? PackedFormats[Name][2]
    : {
        [Type in keyof ChannelTypes]: Name extends `${string}${Type}`
          ? ChannelTypes[Type][1]
          : never;
      }[keyof ChannelTypes]
>;

export interface Format {
  readonly name: ImageFormat;
  /** A `cl_image_format`. */
  readonly codes: Uint32Array;
  /** A pixel on the host, such as `uchar4`. */
  readonly pixel: ElementType;
}

let table: ReadonlyMap<unknown, Format> | undefined;

function formats(): ReadonlyMap<unknown, Format> {
  if (table) return table;
  const row = (
    name: string,
    order: number,
    type: number,
    scalar: ScalarName,
    lanes = 1,
  ): Format => ({
    name: name as ImageFormat,
    codes: Uint32Array.of(order, type),
    pixel: elementType(scalar + (lanes > 1 ? String(lanes) : ''), name),
  });
  const rows = [
    ...Object.entries(orders).flatMap(([prefix, [order, lanes]]) =>
      Object.entries(channelTypes).map(([suffix, [type, scalar]]) =>
        row(prefix + suffix, order, type, scalar, lanes),
      ),
    ),
    ...Object.entries(packedFormats).map(([name, [order, type, scalar]]) =>
      row(name, order, type, scalar),
    ),
  ];
  return (table = new Map(rows.map((format) => [format.name, format])));
}

export function formatNamed(name: unknown, caller: string): Format {
  const format = formats().get(name);
  if (format) return format;
  const advice = ' `context.imageFormats()` lists them.';
  throw mismatch(`${caller}: 'format'`, "a name such as 'rgba8unorm' or 'r32float'", name, advice);
}

const answersSoFar = (): Map<string, readonly ImageFormat[]> => new Map();

function ask({ cl, handle, devices }: Owner, type: number, flags: number): ImageFormat[] {
  if (!devices.every(({ info }) => info.imageSupport)) return [];
  const count = new Uint32Array(1);
  cl.clGetSupportedImageFormats(handle, flags, type, 0, null, count);
  const codes = new Uint32Array(2 * (count[0] as number));
  if (codes.length > 0)
    cl.clGetSupportedImageFormats(handle, flags, type, codes.length / 2, codes, null);
  const pairs = new Set(new BigUint64Array(codes.buffer));
  return [...formats().values()]
    .filter((format) => pairs.has(new BigUint64Array(format.codes.buffer)[0] as bigint))
    .map(({ name }) => name);
}

/** Those of the driver's formats that have a name here. */
export function supportedFormats(
  owner: Owner,
  type: number,
  flags: number,
): readonly ImageFormat[] {
  const answers = owner.slot(answersSoFar);
  return entryOf(answers, `${type} ${flags}`, () => Object.freeze(ask(owner, type, flags)));
}

/** A colour as a kernel would write it: four floats, or for an integer format, four integers. */
export function encodeColor({ name, pixel }: Format, color: unknown): ArrayBufferView {
  const subject = `fill: an image of ${name}`;
  const channels: unknown = typeof color === 'number' ? [color, color, color, color] : color;
  if (!Array.isArray(channels) || channels.length !== 4) {
    throw mismatch(subject, 'a number, or [red, green, blue, alpha]', color);
  }
  const integer = name.endsWith('int');
  const check = scalarChecker(
    (integer ? pixel : elementType('float', subject)).scalar as Scalar,
    subject,
  );
  const values = Array.from(channels, (channel) => check(channel) as number);
  const least = name.endsWith('snorm') ? -1 : 0;
  const stray = values.find((value) => !(value >= least && value <= 1));
  if (name.endsWith('norm') && stray !== undefined) {
    throw new RangeError(
      `${subject} needs numbers from ${least} to 1, but got ${describe(stray)}.`,
    );
  }
  return integer ? Int32Array.from(values) : Float32Array.from(values);
}
