/** What a stream takes and gives for a frame: an array or a picture, or several of them. */
import { types } from 'node:util';
import type { Context } from './context.js';
import { isRecord, mismatch } from '../base/input.js';
import { internal } from '../base/internal.js';
import type { Plain, TypedArray } from '../language/element.js';
import { formatNamed, type ImageFormat } from '../runtime/image/format.js';
import { DeviceImage, isPicture, type Picture } from '../runtime/image/image.js';
import { startImageUpload } from '../runtime/image/index.js';
import { smallTransfer } from '../runtime/memory/host-copy.js';
import { DeviceBuffer, element, startUpload } from '../runtime/memory/index.js';
import type { Completion } from '../runtime/queue/index.js';
import type { FrameQueues } from './frame-queues.js';

type OneOrSeveral<Part> =
  // eslint-disable-next-line @typescript-eslint/no-redundant-type-constituents -- it makes a literal array a tuple
  Part | readonly [Part, ...Part[]] | readonly Part[] | Readonly<Record<string, Part>>;

export type Frame = OneOrSeveral<TypedArray | Picture<TypedArray>>;
export type FrameFormats = OneOrSeveral<ImageFormat | undefined>;
export type FrameResult = OneOrSeveral<DeviceBuffer | DeviceImage>;

/** A frame on the device: each array is a buffer, and each picture an image. */
export type Uploaded<Input> = Input extends TypedArray
  ? DeviceBuffer<Plain<Input>>
  : Input extends Picture<infer Data extends TypedArray>
    ? DeviceImage<'2d', Plain<Data>>
    : { [Key in keyof Input]: Uploaded<Input[Key]> };

/** A result on the host: each 2D image is a picture, and anything else an array. */
export type Downloaded<Output> =
  Output extends DeviceBuffer<infer Data>
    ? Data
    : Output extends DeviceImage<infer Kind, infer Data>
      ? Kind extends '2d'
        ? Picture<Data extends Uint8Array ? Uint8ClampedArray<ArrayBuffer> : Data>
        : Data
      : { [Key in keyof Output]: Downloaded<Output[Key]> };

/** A frame or a result, taken apart. */
interface Parts<Part> {
  readonly parts: readonly Part[];
  /** The name or index of each, if there are several. */
  readonly keys: readonly string[];
  /** Puts other values in their places. */
  readonly assemble: (values: readonly unknown[]) => unknown;
}

function partsOf<Part>(
  whole: unknown,
  isPart: (value: unknown) => value is Part,
  subject: string,
  needs: string,
): Parts<Part> {
  if (isPart(whole)) return { parts: [whole], keys: [], assemble: ([value]) => value };
  const isList = Array.isArray(whole);
  const entries = isList ? [...whole.entries()] : isRecord(whole) ? Object.entries(whole) : [];
  if (entries.length === 0)
    throw mismatch(subject, `${needs}, or several in an array or object`, whole);
  const parts = entries.map(([key, part]: [unknown, unknown]) => {
    if (isPart(part)) return part;
    throw mismatch(`${subject}'s item ${JSON.stringify(key)}`, needs, part);
  });
  const named = (values: readonly unknown[]): unknown =>
    Object.fromEntries(entries.map(([key], at) => [key, values[at]]));
  const keys = entries.map(([key]) => String(key));
  return { parts, keys, assemble: isList ? (values) => values : named };
}

const isOnHost = (value: unknown): value is TypedArray | Picture<TypedArray> =>
  types.isTypedArray(value) || (isPicture(value) && 'width' in value);

const isOnDevice = (value: unknown): value is DeviceBuffer | DeviceImage =>
  value instanceof DeviceBuffer || value instanceof DeviceImage;

export function checkFormats(formats: unknown): FrameFormats {
  const names = typeof formats === 'object' && formats ? Object.values(formats) : [formats];
  for (const name of names) if (name !== undefined) formatNamed(name, 'stream');
  return formats as FrameFormats;
}

/** The format for each part, by its index. */
function formatsByPart(formats: FrameFormats, keys: readonly string[]): (at: number) => unknown {
  if (typeof formats !== 'object') return () => formats;
  const stray = Object.keys(formats).find((key) => !keys.includes(key));
  if (stray !== undefined)
    throw new TypeError(
      `stream: 'format' has an item "${stray}", but the frame has none. Give one format, or one for each picture in the shape of the frame.`,
    );
  return (at): unknown => Reflect.get(formats, keys[at] ?? '');
}

/**
 * Gives the frame on the device, where later commands wait for its bytes. Small parts are copied at once.
 * Large ones are borrowed, until the writes in `borrowed` have settled.
 */
export function uploadFrame(
  context: Context,
  frame: unknown,
  queues: FrameQueues,
  formats: FrameFormats,
): { readonly input: unknown; readonly borrowed: readonly Completion[] } {
  const { parts, keys, assemble } = partsOf(
    frame,
    isOnHost,
    'stream: a frame',
    'a typed array or a picture',
  );
  const formatOf = formatsByPart(formats, keys);
  const borrowed: Completion[] = [];
  const made = parts.map((part, at) => {
    const isArray = types.isTypedArray(part);
    const data: unknown = isArray ? part : part.data;
    const size = types.isTypedArray(data) ? data.byteLength : 0;
    const options = { queue: queues.forUpload(size), borrow: size > smallTransfer };
    const [onDevice, written] = isArray
      ? startUpload(context, part, options)
      : startImageUpload(context, part, { ...options, format: formatOf(at) });
    if (options.borrow) borrowed.push(written);
    return onDevice;
  });
  return { input: assemble(made), borrowed };
}

/** A result on its way to the host. */
export interface Download {
  /** One for each part. */
  readonly reads: readonly Completion<TypedArray>[];
  /** What the consumer gets, given the arrays of those reads. */
  readonly present: (arrays: readonly TypedArray[]) => unknown;
}

function read(
  part: DeviceBuffer | DeviceImage,
  spare: TypedArray | undefined,
  queues: FrameQueues,
): Completion<TypedArray> {
  const type = part instanceof DeviceBuffer ? part[element] : part[internal].layout.format.pixel;
  const fits =
    spare instanceof (type.scalar?.array ?? Uint8Array) && spare.byteLength === part.byteLength;
  const source = part as DeviceBuffer;
  const queue = queues.forDownload(part[internal]);
  return fits ? source.read(spare, { queue }) : source.read({ queue });
}

/** Bytes are clamped, as `ImageData` takes them. */
function pictureOf([width, height]: readonly number[], array: TypedArray): unknown {
  const { buffer, byteOffset, length } = array;
  const data =
    array instanceof Uint8Array ? new Uint8ClampedArray(buffer, byteOffset, length) : array;
  return { width, height, data };
}

/** Reads each part, into the array of the same index among `spares` if that fits. */
export function downloadResult(
  result: unknown,
  spares: readonly TypedArray[],
  queues: FrameQueues,
): Download {
  const { parts, assemble } = partsOf(
    result,
    isOnDevice,
    "stream: the function's result",
    'to be a buffer or an image',
  );
  const shapes = parts.map(
    (part) => part instanceof DeviceImage && part.kind === '2d' && part.shape,
  );
  return {
    reads: parts.map((part, at) => read(part, spares[at], queues)),
    present: (arrays) =>
      assemble(arrays.map((array, at) => (shapes[at] ? pictureOf(shapes[at], array) : array))),
  };
}
