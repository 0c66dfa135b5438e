/** `context.createImage`, `context.uploadImage` and `context.imageFormats`. */
import { types } from 'node:util';
import type { Parent } from '../lifetime/index.js';
import { DeviceBuffer, type MemoryOwner } from '../memory/index.js';
import { checkBoolean, checkChoice, checkCount, checkOptions, mismatch } from '../../base/input.js';
import type { ImageAccess, ImageKind } from '../../language/signature.js';
import { internal } from '../../base/internal.js';
import type { AllocateOptions, Upload } from '../memory/allocation.js';
import { typeOfArray, type ScalarName, type TypedArray } from '../../language/element.js';
import type { BorrowOption } from '../memory/host-transfer.js';
import type { Given } from '../memory/region.js';
import type { CommandOptions } from '../queue/index.js';
import { formatNamed, type Format, type ImageFormat } from './format.js';
import { DeviceImage, isPicture, shapeOf, type Picture } from './image.js';
import { accessFlags, formatsFor, ImageMemory, kinds } from './memory.js';

interface FormatOptions {
  /** By default `'rgba8unorm'`, or for a picture of floats, `'rgba32float'`. */
  readonly format?: ImageFormat;
  /** What kernels may do with the image. By default `'read_write'`, which allows all. */
  readonly access?: ImageAccess;
}

/** The dimensions that are given decide the image's kind. */
export interface ImageOptions extends FormatOptions, Pick<AllocateOptions, 'zero' | 'queue'> {
  readonly width: number;
  readonly height?: number;
  readonly depth?: number;
  /** Makes it an array of images of one or two dimensions. */
  readonly layers?: number;
  /**
   * Makes it a view of this buffer's first bytes, with no copy: an `image1d_buffer_t`, or with
   * `height` a 2D image.
   */
  readonly buffer?: DeviceBuffer;
}

export interface UploadImageOptions extends FormatOptions, CommandOptions, BorrowOption {}

export interface ImageFormatQuery extends Pick<FormatOptions, 'access'> {
  /** By default `'2d'`. */
  readonly kind?: ImageKind;
}

type Has<Options, Key extends string, Yes, No> = Key extends keyof Options
  ? undefined extends Options[Key]
    ? Yes | No
    : Yes
  : No;

type OwnKindOf<Options> = Has<
  Options,
  'depth',
  '3d',
  `${Has<Options, 'height', '2d', '1d'>}${Has<Options, 'layers', '-array', ''>}`
>;

export type KindOf<Options> = Has<
  Options,
  'buffer',
  Has<Options, 'height', '2d', '1d-buffer'>,
  OwnKindOf<Options>
>;

export type FormatOf<Options extends FormatOptions> = Has<
  Options,
  'format',
  NonNullable<Options['format']>,
  'rgba8unorm'
>;

const dimensions = ['width', 'height', 'depth', 'layers'] as const;

const defaultFormat = 'rgba8unorm';

const pictureFormats: Partial<Record<ScalarName, ImageFormat>> = {
  ushort: 'rgba16unorm',
  half: 'rgba16float',
  float: 'rgba32float',
};

const checkAccess = (access: unknown = 'read_write', caller: string): ImageAccess =>
  checkChoice(access, accessFlags, `${caller}: 'access'`);

function create(context: Parent<MemoryOwner>, caller: string, options: Given): DeviceImage {
  const format = formatNamed(options.format ?? defaultFormat, caller);
  const access = checkAccess(options.access, caller);
  const given = dimensions.filter((name) => name === 'width' || options[name] !== undefined);
  const extents = Object.fromEntries(
    given.map((name) => [name, checkCount(options[name], `${caller}: '${name}'`)]),
  );
  const kind = (Object.keys(kinds) as ImageKind[]).find(
    (name) => Object.keys(kinds[name].limits).join() === given.join(),
  );
  if (!kind) throw new TypeError(`${caller}: an image with 'depth' has 'height', and no 'layers'.`);
  const owner = context[internal];
  owner.assertOpen(caller);
  const layout = { kind, format, access, extents };
  const { buffer } = options;
  if (buffer === undefined)
    return new DeviceImage(context, ImageMemory.create(owner, layout, caller));
  if (!(buffer instanceof DeviceBuffer)) throw mismatch(`${caller}: 'buffer'`, 'a buffer', buffer);
  if (kind !== '1d' && kind !== '2d') {
    throw new TypeError(`${caller}: an image on a buffer has no 'depth' and no 'layers'.`);
  }
  buffer[internal].assertUsable(caller, owner);
  if (kind === '1d') layout.kind = '1d-buffer';
  return new DeviceImage(context, ImageMemory.create(owner, layout, caller, buffer[internal]));
}

export function createImage(context: Parent<MemoryOwner>, options: unknown): DeviceImage {
  const keys = [...dimensions, 'format', 'access', 'buffer', 'zero', 'queue'] as const;
  const checked = checkOptions(options, keys, 'createImage');
  const zero = checkBoolean(checked.zero, "createImage: 'zero'") ?? !checked.buffer;
  const image = create(context, 'createImage', checked);
  try {
    if (zero) void image.fill(0, { queue: checked.queue } as CommandOptions);
  } catch (error) {
    image.dispose();
    throw error;
  }
  return image;
}

/** Decoders also give pictures of one channel, or of three. */
function assertChannels({ length }: TypedArray, pixels: number, { name, pixel }: Format): void {
  const channels = length / pixels;
  if (pixels === 0 || channels === pixel.lanes) return;
  const advice =
    channels === 3
      ? 'OpenCL has no images of three channels, so add an alpha channel, or upload a buffer'
      : Number.isInteger(channels)
        ? "Give the 'format' that fits, such as 'r8unorm' for one channel or 'rgba8unorm' for four"
        : 'Check the width and the height';
  const given = Number.isInteger(channels) ? `${channels} for each pixel` : `for ${pixels} pixels`;
  throw new RangeError(
    `uploadImage: a pixel of ${name} takes ${pixel.lanes} of the array's items, one for each channel, ` +
      `but it has ${length}: ${given}. ${advice}.`,
  );
}

export function startImageUpload(
  context: Parent<MemoryOwner>,
  picture: unknown,
  options: unknown,
): Upload<DeviceImage> {
  const name = 'uploadImage';
  const { format, access, ...writing } = checkOptions(
    options,
    ['format', 'access', 'borrow', 'queue', 'after'],
    name,
  );
  if (!isPicture(picture)) throw mismatch(name, '{ width, height, data }', picture);
  const { data } = picture;
  if (!types.isTypedArray(data)) throw mismatch(`${name}: 'data'`, 'a typed array', data);
  const [width, height] = shapeOf(picture, name);
  const usual = pictureFormats[typeOfArray(data).name as ScalarName];
  const chosen = formatNamed(format ?? usual ?? defaultFormat, name);
  assertChannels(data, width * height, chosen);
  const image = create(context, name, { width, height, format: chosen.name, access });
  try {
    return [image, image.write(picture as Picture, writing as CommandOptions)];
  } catch (error) {
    image.dispose();
    throw error;
  }
}

export function imageFormats(context: Parent<MemoryOwner>, query: unknown): readonly ImageFormat[] {
  const name = 'imageFormats';
  const { kind = '2d', access } = checkOptions(query, ['kind', 'access'], name);
  const wanted = {
    kind: checkChoice(kind, kinds, `${name}: 'kind'`),
    access: checkAccess(access, name),
  };
  context[internal].assertOpen(name);
  return formatsFor(context[internal], wanted);
}
