/** `context.createImage`, `context.uploadImage` and `context.imageFormats`. */
import { types } from 'node:util';
import type { Parent } from '../lifetime/owner.js';
import type { MemoryOwner } from '../memory/owner.js';
import { checkBoolean, checkChoice, checkCount, checkOptions, mismatch } from '../../base/input.js';
import type { ImageAccess, ImageKind } from '../../language/signature.js';
import { internal } from '../../base/internal.js';
import type { AllocateOptions } from '../memory/allocation.js';
import { typeOfArray, type ScalarName } from '../../language/element.js';
import type { Given } from '../memory/region.js';
import type { CommandOptions } from '../queue/queue.js';
import { formatNamed, type ImageFormat } from './format.js';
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
}

export interface UploadImageOptions extends FormatOptions, CommandOptions {}

export interface ImageFormatQuery extends Pick<FormatOptions, 'access'> {
  /** By default `'2d'`. */
  readonly kind?: ImageKind;
}

type Has<Options, Key extends string, Yes, No> = Key extends keyof Options
  ? undefined extends Options[Key]
    ? Yes | No
    : Yes
  : No;

export type KindOf<Options> = Has<
  Options,
  'depth',
  '3d',
  `${Has<Options, 'height', '2d', '1d'>}${Has<Options, 'layers', '-array', ''>}`
>;

export type FormatOf<Options extends FormatOptions> = Has<
  Options,
  'format',
  NonNullable<Options['format']>,
  'rgba8unorm'
>;

const dimensions = ['width', 'height', 'depth', 'layers'] as const;

const pictureFormats: Partial<Record<ScalarName, ImageFormat>> = {
  ushort: 'rgba16unorm',
  half: 'rgba16float',
  float: 'rgba32float',
};

const checkAccess = (access: unknown = 'read_write', caller: string): ImageAccess =>
  checkChoice(access, accessFlags, `${caller}: 'access'`);

function create(context: Parent<MemoryOwner>, caller: string, options: Given): DeviceImage {
  const format = formatNamed(options.format ?? 'rgba8unorm', caller);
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
  return new DeviceImage(
    context,
    ImageMemory.create(owner, { kind, format, access, extents }, caller),
  );
}

export function createImage(context: Parent<MemoryOwner>, options: unknown): DeviceImage {
  const keys = [...dimensions, 'format', 'access', 'zero', 'queue'] as const;
  const checked = checkOptions(options, keys, 'createImage');
  const zero = checkBoolean(checked.zero, "createImage: 'zero'") ?? true;
  const image = create(context, 'createImage', checked);
  try {
    if (zero) void image.fill(0, { queue: checked.queue } as CommandOptions);
  } catch (error) {
    image.dispose();
    throw error;
  }
  return image;
}

export async function uploadImage(
  context: Parent<MemoryOwner>,
  picture: unknown,
  options: unknown,
): Promise<DeviceImage> {
  const name = 'uploadImage';
  const { format, access, queue, after } = checkOptions(
    options,
    ['format', 'access', 'queue', 'after'],
    name,
  );
  if (!isPicture(picture)) throw mismatch(name, '{ width, height, data }', picture);
  const { data } = picture;
  if (!types.isTypedArray(data)) throw mismatch(`${name}: 'data'`, 'a typed array', data);
  const [width, height] = shapeOf(picture, name);
  const usual = pictureFormats[typeOfArray(data).name as ScalarName];
  const image = create(context, name, { width, height, format: format ?? usual, access });
  try {
    await image.write(picture as Picture, { queue, after } as CommandOptions);
  } catch (error) {
    image.dispose();
    throw error;
  }
  return image;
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
